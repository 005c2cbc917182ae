package nn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
)

// ErrDiverged means that a loss or a weight stopped being a finite number.
var ErrDiverged = errors.New("training diverged: scale the inputs or lower the learning rate")

// Config says what to train on, and for how long.
type Config struct {
	Loss  Loss
	Batch int
	// Next fills in the next batch: Batch inputs, and as many targets of the output's size.
	Next func(inputs, targets []float32) error

	Steps      int // batches in all
	EpochSteps int // batches between validations; 0 means Steps
	// Rate gives the learning rate of a step, which counts from zero.
	Rate        func(step int) float64
	WeightDecay float64 // of the filters, decoupled as in AdamW

	// Validate, if set, scores the weights after each epoch, and the lowest score wins.
	Validate func(*Network) float64
	Patience int            // epochs without a new lowest score that end training; 0 means no limit
	Progress func(Progress) // if set, is called after each epoch

	Seed             uint64   // of the starting weights
	Start            *Network // weights of the same architecture to start from instead
	FreezeStatistics bool     // keeps the statistics in Start's BatchNorm layers
}

// Progress describes an epoch that has ended.
type Progress struct {
	Epoch, MaxEpochs int // the first epoch is 1
	TrainingLoss     float64
	ValidationLoss   float64 // 0 without Config.Validate
}

func (c *Config) check(a *Architecture) error {
	switch {
	case c.Loss == nil || c.Next == nil || c.Rate == nil:
		return errors.New("training needs a loss, a source of batches and a learning rate")
	case c.Batch < 1 || c.Steps < 1:
		return fmt.Errorf("the batch size (%d) and the number of steps (%d) must be positive", c.Batch, c.Steps)
	case c.EpochSteps < 0 || c.Patience < 0 || !(c.WeightDecay >= 0):
		return errors.New("the epoch's length, patience and weight decay must not be negative")
	case c.Start == nil && c.FreezeStatistics:
		return errors.New("only the statistics of a trained network can be frozen")
	case c.Start != nil && c.Start.architecture != a:
		return errors.New("the starting network has another architecture")
	}
	return nil
}

func (c *Config) startingWeights(a *Architecture) [][]float32 {
	if c.Start != nil {
		return c.Start.thaw()
	}
	random := rand.New(rand.NewPCG(c.Seed, 0))
	weights := make([][]float32, len(a.parameters))
	for i, p := range a.parameters {
		weights[i] = p.initial(random)
	}
	return weights
}

// Train fits an architecture with Adam. On one instruction set, the same
// configuration and batches give the same network, bit for bit, on any number of cores.
func Train(ctx context.Context, a *Architecture, c Config) (*Network, error) {
	if err := c.check(a); err != nil {
		return nil, err
	}
	g, err := newGraph(a, c.startingWeights(a), &c)
	if err != nil {
		return nil, err
	}
	defer g.close()

	var (
		solver     = newAdam(g, c.WeightDecay)
		epochSteps = cmp.Or(c.EpochSteps, c.Steps)
		progress   = Progress{MaxEpochs: (c.Steps-1)/epochSteps + 1}
		best       *Network
		bestAt     = Progress{ValidationLoss: math.Inf(1)}
	)
	for first := 0; first < c.Steps; first += epochSteps {
		progress.Epoch++
		if progress.TrainingLoss, err = c.epoch(ctx, solver, first, min(epochSteps, c.Steps-first)); err != nil {
			return nil, err
		}
		if c.Validate != nil {
			network, err := freeze(a, g.weights)
			if err != nil {
				return nil, err
			}
			if progress.ValidationLoss = c.Validate(network); !finite(progress.ValidationLoss) {
				return nil, ErrDiverged
			}
			if progress.ValidationLoss < bestAt.ValidationLoss {
				best, bestAt = network, progress
			}
		}
		if c.Progress != nil {
			c.Progress(progress)
		}
		if best != nil && c.Patience > 0 && progress.Epoch-bestAt.Epoch >= c.Patience {
			break
		}
	}
	if best != nil {
		return best, nil
	}
	return freeze(a, g.weights)
}

// epoch takes so many steps, and returns their mean loss.
func (c *Config) epoch(ctx context.Context, solver *adam, first, steps int) (float64, error) {
	g := solver.graph
	var sum float64
	for step := first; step < first+steps; step++ {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		rate := c.Rate(step)
		if !finite(rate) || rate < 0 {
			return 0, fmt.Errorf("the learning rate is %g, but must be finite and not negative", rate)
		}
		if err := c.Next(g.inputs, g.targets); err != nil {
			return 0, err
		}
		loss, err := solver.step(rate)
		if err != nil {
			return 0, err
		}
		if !finite(loss) {
			return 0, ErrDiverged
		}
		sum += loss
	}
	return sum / float64(steps), nil
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
