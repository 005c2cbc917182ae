// Package periodic repeats a task.
package periodic

import (
	"context"
	"time"
)

// Run does the task after each interval, until ctx ends.
func Run(ctx context.Context, interval time.Duration, task func()) {
	for ticks := time.Tick(interval); ; {
		select {
		case <-ticks:
			task()
		case <-ctx.Done():
			return
		}
	}
}
