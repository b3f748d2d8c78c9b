// The workloads of one_worker.cpp and skynet, in Go. Prints the nanoseconds taken.
// Usage: peer WORKLOAD FIBERS OPERATIONS
package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"
)

// Times work(index) in every goroutine, from when all have started until all have done.
func timeFibers(count int, work func(index int)) time.Duration {
	var started, done, ended sync.WaitGroup
	var start, end sync.Once
	var began time.Time
	var cost time.Duration
	started.Add(count)
	done.Add(count)
	ended.Add(count)
	for i := 0; i < count; i++ {
		go func(index int) {
			started.Done()
			started.Wait()
			start.Do(func() { began = time.Now() })
			work(index)
			done.Done()
			done.Wait()
			end.Do(func() { cost = time.Since(began) })
			ended.Done()
		}(i)
	}
	ended.Wait()
	return cost
}

func spawn(count, operations int) time.Duration {
	var group sync.WaitGroup
	body := func() { group.Done() }
	began := time.Now()
	for batches := operations / count; batches > 0; batches-- {
		group.Add(count)
		for i := 0; i < count; i++ {
			go body()
		}
		group.Wait()
	}
	return time.Since(began)
}

func channel(count, operations int) time.Duration {
	channels := make([]chan int, count/2)
	for i := range channels {
		channels[i] = make(chan int)
	}
	return timeFibers(count, func(index int) {
		for lap := 0; lap < operations/len(channels); lap++ {
			if index%2 == 0 {
				channels[index/2] <- lap
			} else if <-channels[index/2] != lap {
				log.Fatal("a message is out of order")
			}
		}
	})
}

func mutex(count, operations int) time.Duration {
	mutexes := make([]sync.Mutex, count/2)
	return timeFibers(count, func(index int) {
		for lap := operations / count; lap > 0; lap-- {
			mutexes[index/2].Lock()
			runtime.Gosched()
			mutexes[index/2].Unlock()
			runtime.Gosched()
		}
	})
}

func skynet(parent chan int, first, size int) {
	sum := first
	if size > 1 {
		children := make(chan int)
		for i := 0; i < 10; i++ {
			go skynet(children, first+i*size/10, size/10)
		}
		sum = 0
		for i := 0; i < 10; i++ {
			sum += <-children
		}
	}
	parent <- sum
}

func timeSkynet() time.Duration {
	runtime.GOMAXPROCS(2)
	began := time.Now()
	root := make(chan int)
	go skynet(root, 0, 1000000)
	if <-root != 499999500000 {
		log.Fatal("the sum is wrong")
	}
	return time.Since(began)
}

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: peer WORKLOAD FIBERS OPERATIONS")
	}
	count, _ := strconv.Atoi(os.Args[2])
	operations, _ := strconv.Atoi(os.Args[3])
	runtime.GOMAXPROCS(1)
	var cost time.Duration
	switch os.Args[1] {
	case "yield":
		cost = timeFibers(count, func(int) {
			for lap := operations / count; lap > 0; lap-- {
				runtime.Gosched()
			}
		})
	case "spawn":
		cost = spawn(count, operations)
	case "channel":
		cost = channel(count, operations)
	case "mutex":
		cost = mutex(count, operations)
	case "skynet":
		cost = timeSkynet()
	default:
		log.Fatal("no such workload")
	}
	fmt.Println(cost.Nanoseconds())
	os.Stdin.Read(make([]byte, 1)) // The caller reads our peak memory first.
}
