package pretrain

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/phyauth/phyauth/internal/kernel"
	"github.com/phyauth/phyauth/models/nn"
	"github.com/phyauth/phyauth/models/track"
)

// standardise returns the scale and shift that give each feature no mean and unit variance.
func standardise(e *examples, width int) (scale, shift []float32) {
	sums, squares, count := make([]float64, width), make([]float64, width), float64(e.count)
	for i := range e.count {
		input, _ := e.row(i)
		for j, x := range input {
			sums[j], squares[j] = sums[j]+float64(x), squares[j]+float64(x*x)
		}
	}
	const leastDeviation = 0.3
	for j := range sums {
		mean := sums[j] / count
		deviation := max(math.Sqrt(max(squares[j]/count-mean*mean, 0)), leastDeviation)
		scale, shift = append(scale, float32(1/deviation)), append(shift, float32(-mean/deviation))
	}
	return scale, shift
}

// fit trains a classifier on from where it is, on the examples of two rounds.
func (a Association) fit(ctx context.Context, network *track.Classifier, layers *nn.Architecture, fresh, earlier *examples, passes int) error {
	const (
		batch, fewestSteps    = 512, 100
		peakRate, weightDecay = 3e-3, 0.03
		// Noise on the inputs keeps it from learning the recordings by heart.
		inputNoise = 0.14
	)
	total, width := fresh.count+earlier.count, layers.Shape(nn.Input).Size()
	if network.Layers == nil {
		network.Scale, network.Shift = standardise(fresh, width)
	}
	rng := rand.New(rand.NewPCG(a.Seed, uint64(total)))
	noise := make([]float32, 1<<16)
	for i := range noise {
		noise[i] = float32(inputNoise * rng.NormFloat64())
	}
	config := nn.Config{Loss: nn.Logistic{}, Batch: batch, WeightDecay: weightDecay, Seed: a.Seed, Start: network.Layers, Steps: max(passes*total/batch, fewestSteps)}
	config.Rate = func(step int) float64 {
		done := float64(step) / float64(config.Steps)
		return peakRate * min(0.05+20*done, 1-done)
	}
	config.Next = func(inputs, targets []float32) error {
		for i := range batch {
			set, at := fresh, rng.IntN(total)
			if at >= set.count {
				set, at = earlier, at-set.count
			}
			input, target := set.row(at)
			kernel.Affine(inputs[i*width:][:width], input, network.Scale, network.Shift, noise[rng.IntN(len(noise)-width):], float32(math.Inf(-1)))
			copy(targets[i*len(target):], target)
		}
		return nil
	}
	var err error
	network.Layers, err = nn.Train(ctx, layers, config)
	return err
}
