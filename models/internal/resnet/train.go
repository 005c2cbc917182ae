package resnet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/phyauth/phyauth/models/nn"
)

// A Source fills in the next batch: an image for each label, one after another, and the class of each.
type Source func(images []float32, labels []int) error

// Config says how to train. Only Steps is required.
type Config struct {
	Steps        int     // batches in all
	Batch        int     // 0 means 16
	LearningRate float64 // at its peak; 0 means 1e-3
	// Schedule gives the share of LearningRate to use when a share of the steps is done; nil means Cosine.
	Schedule    func(done float64) float64
	WeightDecay float64 // decoupled, as in AdamW
	Seed        uint64  // of the starting weights

	// FreezeStatistics makes Tune keep BatchNorm's statistics, which suits a few frames of a few senders.
	FreezeStatistics bool

	EpochSteps int // batches between calls of Validate and Progress; 0 means Steps
	// Validate, if set, scores the model after each epoch, and the lowest score wins.
	Validate func(*Model) float64
	Patience int // epochs without a new lowest score that end training; 0 means no limit
	Progress func(nn.Progress)
}

// Cosine is a schedule that warms up over the first 3% of the steps, and falls to zero along a half cosine.
func Cosine(done float64) float64 { return min(1, done/0.03) * (1 + math.Cos(math.Pi*done)) / 2 }

// Train fits a new network by cross-entropy.
func Train(ctx context.Context, spec Spec, source Source, c Config) (*Model, error) {
	if err := spec.check(); err != nil {
		return nil, err
	}
	return c.fit(ctx, spec, spec.architecture(), nil, source)
}

// Tune trains a copy of the model further.
func (m *Model) Tune(ctx context.Context, source Source, c Config) (*Model, error) {
	return c.fit(ctx, m.spec, m.network.Architecture(), m.network, source)
}

func (c Config) fit(ctx context.Context, spec Spec, a *nn.Architecture, start *nn.Network, source Source) (*Model, error) {
	if c.Batch == 1 && !c.FreezeStatistics {
		return nil, errors.New("BatchNorm needs batches of at least 2 images")
	}
	if c.Schedule == nil {
		c.Schedule = Cosine
	}
	config := nn.Config{
		Loss: nn.CrossEntropy{}, Batch: cmp.Or(c.Batch, 16), Next: source.oneHot(spec.Classes),
		Steps: c.Steps, EpochSteps: c.EpochSteps, WeightDecay: c.WeightDecay,
		Rate: func(step int) float64 {
			return cmp.Or(c.LearningRate, 1e-3) * c.Schedule((float64(step)+0.5)/float64(c.Steps))
		},
		Patience: c.Patience, Progress: c.Progress,
		Seed: c.Seed, Start: start, FreezeStatistics: c.FreezeStatistics,
	}
	if c.Validate != nil {
		config.Validate = func(n *nn.Network) float64 { return c.Validate(&Model{spec, n}) }
	}
	network, err := nn.Train(ctx, a, config)
	if err != nil {
		return nil, err
	}
	return &Model{spec, network}, nil
}

// oneHot turns the source's labels into probabilities.
func (s Source) oneHot(classes int) func(images, targets []float32) error {
	return func(images, targets []float32) error {
		labels := make([]int, len(targets)/classes)
		if err := s(images, labels); err != nil {
			return err
		}
		clear(targets)
		for i, label := range labels {
			if label < 0 || label >= classes {
				return fmt.Errorf("a label is %d, but the network has %d classes", label, classes)
			}
			targets[i*classes+label] = 1
		}
		return nil
	}
}
