// Computes for ever.
use std::ptr::read_volatile;

#[inline(never)]
fn fibonacci(n: u64) -> u64 {
    for _ in 0..100 {
        unsafe { read_volatile(&n) };
    }
    if n < 2 { n } else { fibonacci(n - 1) ^ fibonacci(n - 2) }
}

fn main() {
    loop {
        fibonacci(25);
    }
}
