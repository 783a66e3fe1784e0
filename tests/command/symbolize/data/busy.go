// Profiles itself with Go's runtime. cgo has the system's linker give it a build ID.
package main

import "C"

import (
	"context"
	"os"
	"runtime/pprof"
	"syscall"
)

var sum int

func usedMicroseconds() int64 {
	var usage syscall.Rusage

	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return usage.Utime.Sec*1e6 + usage.Utime.Usec
}

//go:noinline
func burn(context.Context) {
	for end := usedMicroseconds() + 200e3; usedMicroseconds() < end; {
		for i := 0; i < 1e6; i++ {
			sum += i
		}
	}
}

func main() {
	cpu, _ := os.Create("cpu.pb.gz")
	pprof.StartCPUProfile(cpu)
	for _, tenant := range []string{"one", "two"} {
		pprof.Do(context.Background(), pprof.Labels("tenant", tenant), burn)
	}
	pprof.StopCPUProfile()

	heap, _ := os.Create("heap.pb.gz")
	pprof.WriteHeapProfile(heap)
}
