// server.c in Go, which has no priorities. latency.h describes the protocol.
// Usage: peer SLICE_STEPS REQUEST_STEPS
package main

import (
	"encoding/binary"
	"fmt"
	"log"
	"net"
	"os"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const bulkGoroutines = 8

var stepsPerSlice, stepsPerRequest int
var slices atomic.Int64

//go:noinline
func compute(steps int) uint64 {
	state := uint64(1)
	for ; steps > 0; steps-- {
		state *= 0x9e3779b97f4a7c15
	}
	return state
}

// Without the yield, Go would preempt it only after 10 ms.
func doBulkWork() {
	for {
		compute(stepsPerSlice)
		slices.Add(1)
		runtime.Gosched()
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func makeTimedRequests(connection net.Conn, count int64) {
	times := make([]int64, count)
	check(binary.Read(connection, binary.LittleEndian, times))
	var group sync.WaitGroup
	start := time.Now()
	for i := range times {
		due := start.Add(time.Duration(times[i]))
		time.Sleep(time.Until(due))
		group.Add(1)
		go func(latency *int64) {
			defer group.Done()
			compute(stepsPerRequest)
			*latency = int64(time.Since(due))
		}(&times[i])
	}
	group.Wait()
	check(binary.Write(connection, binary.LittleEndian, times))
}

func serve(connection net.Conn) {
	defer connection.Close()
	var count int64
	for binary.Read(connection, binary.LittleEndian, &count) == nil {
		if count > 0 {
			makeTimedRequests(connection, count)
		} else {
			compute(stepsPerRequest)
			check(binary.Write(connection, binary.LittleEndian, slices.Load()))
		}
	}
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: peer SLICE_STEPS REQUEST_STEPS")
	}
	stepsPerSlice, _ = strconv.Atoi(os.Args[1])
	stepsPerRequest, _ = strconv.Atoi(os.Args[2])
	runtime.GOMAXPROCS(1)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	for i := 0; i < bulkGoroutines; i++ {
		go doBulkWork()
	}
	go func() {
		for {
			connection, err := listener.Accept()
			check(err)
			go serve(connection)
		}
	}()
	os.Stdin.Read(make([]byte, 1))
}
