// Package parallel shares work among the cores. A task's panic is raised again in the goroutine that waits for it.
package parallel

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// A Group is tasks that run beside their caller. Its zero value is ready, and it can be used again after Wait.
type Group struct {
	tasks    sync.WaitGroup
	panicked atomic.Pointer[string]
}

// Go starts a task.
func (g *Group) Go(task func()) {
	g.tasks.Go(func() {
		defer func() {
			if cause := recover(); cause != nil {
				g.panicked.CompareAndSwap(nil, new(fmt.Sprintf("%v\n%s", cause, debug.Stack())))
			}
		}()
		task()
	})
}

// Wait returns once all tasks have.
func (g *Group) Wait() {
	g.tasks.Wait()
	if cause := g.panicked.Swap(nil); cause != nil {
		panic(*cause)
	}
}

// Map returns a result for each number below n, and works out one on each core at a time.
func Map[R any](n int, work func(i int) R) []R {
	var (
		group   Group
		taken   atomic.Int64
		results = make([]R, n)
	)
	for range min(n, runtime.GOMAXPROCS(0)) {
		group.Go(func() {
			for i := int(taken.Add(1)) - 1; i < n; i = int(taken.Add(1)) - 1 {
				results[i] = work(i)
			}
		})
	}
	group.Wait()
	return results
}
