// Calls with known arguments and results. The first argument chooses what it does.
package main

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"
)

type Point struct{ X, Y int32 }

type Order struct {
	Item   string
	Notify func()
	Tags   []string
	Next   *Order
	Price  float64
	Count  int16
}

type Shop struct{}

var sink any

//go:noinline
func mixed(small int8, ratio float64, path string, z complex128, data []byte, ok bool) {
	sink = []any{small, ratio, path, z, data, ok}
}

//go:noinline
func records(at Point, pair [2]int, one [1]int, order *Order, last uint16) {
	sink = []any{at, pair, one, order, last}
}

// The third slice does not fit in x86-64's registers, but the number after it does.
//
//go:noinline
func many(a, b []int, c int, d []int, e int, f string) { sink = []any{a, b, c, d, e, f} }

//go:noinline
func (order Order) total(extra int) int { sink = order; return int(order.Count) + extra }

//go:noinline
func results(n int) (_ int, ratio float32, name string, pair [2]int, err error) {
	defer func() { sink = n }()
	return -n, 1.5, "seven", [2]int{n, n + 1}, errors.New("no")
}

//go:noinline
func words(a, b, c, d, e, f, g, h, i, j int) (int, int) { return a + j, b + i }

//go:noinline
func blank(_ int, n int, path string) { sink = []any{n, path} }

//go:noinline
func padded(_ bool, small int8) { sink = small }

//go:noinline
func (Shop) open(hour int) { sink = hour }

type BigOrder Order

//go:noinline
func (order *Order) cancel() { sink = order }

//go:noinline
func (order *BigOrder) cancel() { sink = order }

//go:noinline
func generic[T any](value T, n int) { sink = []any{value, n} }

func values() {
	order := &Order{Item: "tea", Tags: []string{"", "green"}, Next: &Order{Item: "cup"}, Count: -3}

	mixed(-5, 0.5, "/index.html"[:6], 1i, []byte("abcdef")[:3:4], true)
	records(Point{-1, 2}, [2]int{3, 4}, [1]int{5}, order, 65535)
	many([]int{1}, []int{2, 2}, 3, []int{4, 5, 6}, 7, "eight")
	order.total(10)
	results(7)
	words(1, 2, 3, 4, 5, 6, 7, 8, 9, 10)
	blank(1, 2, "three")
	padded(true, 9)
	Shop{}.open(8)
	generic("text", 6)
	order.cancel()
	(&BigOrder{Item: "urn"}).cancel()
}

//go:noinline
func deep(n int) int {
	var frame [200]int

	frame[n%200] = n
	if n == 0 {
		return huge(0)
	}
	return deep(n-1) + frame[7]
}

//go:noinline
func huge(n int) int {
	var frame [100000]int

	frame[n] = 1
	runtime.GC()
	return frame[3]
}

// The number in "goroutine 18 [running]".
func ownID() (id int) {
	text := make([]byte, 64)
	for _, digit := range text[len("goroutine "):runtime.Stack(text, false)] {
		if digit == ' ' {
			break
		}
		id = 10*id + int(digit-'0')
	}
	return id
}

//go:noinline
func handle(number int) int { time.Sleep(70 * time.Millisecond); return number }

func together(count int, work func()) {
	var group sync.WaitGroup

	for i := 0; i < count; i++ {
		group.Add(1)
		go func() { work(); group.Done() }()
	}
	group.Wait()
}

// Keeps main on the first thread.
func init() { runtime.LockOSThread() }

func main() {
	switch os.Args[1] {
	case "values":
		values()
	case "grow":
		together(4, func() { deep(99) })
	case "sleep":
		together(20, func() { handle(ownID()) })
		together(20, func() { handle(ownID()) })
	case "exec":
		handle(ownID())
		syscall.Exec(os.Args[0], []string{os.Args[0], "once"}, nil)
	case "once":
		handle(ownID())
	}
}
