// Package reproduce runs both papers' experiments on the simulators, beside their published figures.
package reproduce

import (
	"context"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/phyauth/phyauth/models/eval"
)

// Table is one comparison. Its columns hold the rows' labels and then their values.
type Table struct {
	Title   string   `json:"title"`
	Notes   []string `json:"notes"`
	Columns []string `json:"columns"`
	Rows    []Row    `json:"rows"`
}

// Row is one setting's figures, each a share from 0 to 1. One that the paper's text lacks is nil.
type Row struct {
	Labels []string   `json:"labels"`
	Values []*float64 `json:"values"`
}

// Plan is the size of the experiments.
type Plan struct {
	Seed uint64
	// Rooms is how many Wi-Fi rooms each figure averages. In each, a sender sends for RoomSeconds.
	Rooms       int
	RoomSeconds float64
	// Width is the number of channels in the 5G networks' first block, and Soundings that of each UE.
	Width, Soundings int
	// Epochs is how long those networks train.
	Epochs int
	// Progress, if set, is called at the start and after each step, never twice at once.
	Progress func(done, steps int)
}

// Full has the papers' sizes.
func Full() Plan {
	return Plan{Rooms: 5, RoomSeconds: 50, Width: paperWidth, Soundings: 300, Epochs: 40}
}

// Quick has shorter Wi-Fi recordings and narrower 5G networks that train for half as long.
func Quick() Plan { return Plan{Rooms: 3, RoomSeconds: 20, Width: 8, Soundings: 300, Epochs: 20} }

// inParallel runs the steps, as many at once as there are cores.
func (p Plan) inParallel(ctx context.Context, steps int, step func(ctx context.Context, i int) error) error {
	var mu sync.Mutex
	done := 0
	advance := func(by int) {
		mu.Lock()
		defer mu.Unlock()
		if done += by; p.Progress != nil {
			p.Progress(done, steps)
		}
	}
	advance(0)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range steps {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			defer advance(1)
			return step(ctx, i)
		})
	}
	return group.Wait()
}

// unaided scores a detector as the papers do, with no help from a caller.
func unaided(ctx context.Context, detector eval.Detector, c eval.Case) (eval.Summary, error) {
	result, err := eval.Run(ctx, detector, c, eval.Unaided)
	if err != nil {
		return eval.Summary{}, err
	}
	return result.Summary(), nil
}
