// Computes for ever, in C.
package main

/*
__attribute__((noinline)) long fibonacci(long n)
{
	for (volatile int i = 0; i < 100; i++) {
	}
	return n < 2 ? n : fibonacci(n - 1) ^ fibonacci(n - 2);
}
*/
import "C"

func main() {
	for {
		C.fibonacci(25)
	}
}
