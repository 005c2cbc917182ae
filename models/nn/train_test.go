package nn

import (
	"context"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"weak"
)

// doubling teaches a perceptron(2, n, 2) to double its input.
func doubling() Config {
	random := rand.New(rand.NewPCG(1, 1))
	return Config{
		Loss: MeanSquaredError{}, Batch: 8, Steps: 95, EpochSteps: 10,
		Rate: func(int) float64 { return 0.02 },
		Next: func(inputs, targets []float32) error {
			fill(random, inputs)
			for i, x := range inputs {
				targets[i] = 2 * x
			}
			return nil
		},
	}
}

func mustTrain(t *testing.T, c Config) *Network {
	t.Helper()
	network, err := Train(t.Context(), perceptron(2, 16, 2), c)
	if err != nil {
		t.Fatal(err)
	}
	return network
}

func TestTrainLearnsAndReportsEachEpoch(t *testing.T) {
	c := doubling()
	var reports []Progress
	c.Progress = func(p Progress) { reports = append(reports, p) }
	y := make([]float32, 2)
	mustTrain(t, c).Run(y, []float32{0.5, -1})
	checkNear(t, "output", y, []float32{1, -2}, 0.1)
	if last := reports[len(reports)-1]; len(reports) != 10 || last.Epoch != 10 || last.MaxEpochs != 10 || last.TrainingLoss > reports[0].TrainingLoss/20 {
		t.Errorf("progress: %+v", reports)
	}
}

func TestTheNumberOfCoresChangesNoBit(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, a := range []*Architecture{perceptron(200, 300, 70), everyLayer(Shape{32, 26, 2}, 80, 2)} {
		trainOn := func(cores int) [][]float32 {
			runtime.GOMAXPROCS(cores)
			random := rand.New(rand.NewPCG(1, 1))
			network, err := Train(t.Context(), a, Config{
				Loss: MeanSquaredError{}, Batch: 32, Steps: 5, Rate: func(int) float64 { return 0.01 },
				Next: func(inputs, targets []float32) error { fill(random, inputs); fill(random, targets); return nil },
			})
			if err != nil {
				t.Fatal(err)
			}
			return network.thaw()
		}
		if !slices.EqualFunc(trainOn(1), trainOn(4), slices.Equal) {
			t.Error("four cores give other weights than one")
		}
	}
}

func TestEarlyStoppingReturnsTheBestEpoch(t *testing.T) {
	c := doubling()
	var seen []*Network
	c.Patience, c.Validate = 3, func(n *Network) float64 {
		seen = append(seen, n)
		return []float64{5, 6, 3, 4, 3, 4, 1, 1, 1, 1}[len(seen)-1]
	}
	if got := mustTrain(t, c); len(seen) != 6 || got != seen[2] {
		t.Errorf("stopped after %d epochs, want 6 and the third one's network", len(seen))
	}
}

func TestWeightDecayShrinksFiltersAlone(t *testing.T) {
	c := doubling()
	c.Start = mustTrain(t, c)
	// Once the targets are the outputs there is no gradient, and only the decay is left.
	c.Steps, c.Batch, c.WeightDecay = 1, 1, 25
	c.Next = func(inputs, targets []float32) error { c.Start.Run(targets, inputs); return nil }
	decayed, err := Train(t.Context(), c.Start.architecture, c)
	if err != nil {
		t.Fatal(err)
	}
	want := c.Start.thaw()
	for i := range want[0] {
		want[0][i] /= 2
	}
	checkNear(t, "filter", decayed.thaw()[0], want[0], 1e-4)
	checkNear(t, "bias", decayed.thaw()[1], want[1], 1e-4)
}

func TestTrainEndsWithTheCause(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(c *Config, cancel func())
		want  error
	}{
		"cancelled": {func(c *Config, cancel func()) { c.Progress = func(Progress) { cancel() } }, context.Canceled},
		"source":    {func(c *Config, _ func()) { c.Next = func(_, _ []float32) error { return io.EOF } }, io.EOF},
		"loss":      {func(c *Config, _ func()) { c.Rate = func(int) float64 { return 1e30 } }, ErrDiverged},
		"last step": {func(c *Config, _ func()) { c.Steps, c.Rate = 1, func(int) float64 { return 1e300 } }, ErrDiverged},
		"validation": {
			func(c *Config, _ func()) { c.Validate = func(*Network) float64 { return math.NaN() } }, ErrDiverged,
		},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		config := doubling()
		c.spoil(&config, cancel)
		if network, err := Train(ctx, perceptron(2, 16, 2), config); network != nil || !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
		cancel()
	}
}

func TestTrainingLeavesNoMemoryBehind(t *testing.T) {
	c := doubling()
	var batch weak.Pointer[float32]
	c.Next = func(inputs, _ []float32) error { batch = weak.Make(&inputs[0]); return nil }
	network := mustTrain(t, c)
	for i := 0; batch.Value() != nil; i++ {
		if i == 100 {
			t.Fatal("the training graph is still alive")
		}
		runtime.GC()
	}
	runtime.KeepAlive(network)
}
