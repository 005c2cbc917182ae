package periodic

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestWhenTasksRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 2500*time.Millisecond)
		defer cancel()
		start := time.Now()
		var ticks, runs []time.Duration
		go Run(ctx, time.Second, func() { runs = append(runs, time.Since(start)) })
		for now := range Ticks(ctx, time.Second) {
			ticks = append(ticks, now.Sub(start))
		}
		Sleep(ctx, time.Hour)
		synctest.Wait()
		if want := []time.Duration{0, time.Second, 2 * time.Second}; !slices.Equal(ticks, want) || !slices.Equal(runs, want[1:]) {
			t.Errorf("ticks at %v, runs at %v", ticks, runs)
		}
		if took := time.Since(start); took != 2500*time.Millisecond {
			t.Errorf("it ended after %v", took)
		}
	})
}
