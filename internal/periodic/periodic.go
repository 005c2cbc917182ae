// Package periodic waits and repeats until a context ends.
package periodic

import (
	"context"
	"iter"
	"time"
)

// Ticks yields at once and then after each interval, until ctx ends.
func Ticks(ctx context.Context, interval time.Duration) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		for now, ticks := time.Now(), time.Tick(interval); ctx.Err() == nil && yield(now); {
			select {
			case now = <-ticks:
			case <-ctx.Done():
			}
		}
	}
}

// Run does the task after each interval, until ctx ends.
func Run(ctx context.Context, interval time.Duration, task func()) {
	Sleep(ctx, interval)
	for range Ticks(ctx, interval) {
		task()
	}
}

// Sleep waits for so long, or until ctx ends.
func Sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
}
