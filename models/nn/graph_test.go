package nn

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"
	"gorgonia.org/gorgonia"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func fill(random *rand.Rand, x []float32) {
	for i := range x {
		x[i] = float32(random.NormFloat64())
	}
}

func checkNear(t *testing.T, what string, got, want []float32, tolerance float64) {
	t.Helper()
	if !cmp.Equal(got, want, cmpopts.EquateApprox(tolerance, tolerance)) {
		t.Fatalf("%s:\n got %.5g\nwant %.5g", what, got[:min(40, len(got))], want[:min(40, len(want))])
	}
}

// randomGraph has random inputs, and random weights that 16 bits hold exactly.
func randomGraph(t *testing.T, random *rand.Rand, a *Architecture, c Config) (*graph, *Network) {
	t.Helper()
	c.Seed = random.Uint64()
	weights := c.startingWeights(a)
	for i, p := range a.parameters {
		if p.panels == nil {
			for j := range weights[i] {
				weights[i][j] += random.Float32() - 0.4
			}
		}
	}
	network, err := freeze(a, weights)
	if err != nil {
		t.Fatal(err)
	}
	g, err := newGraph(a, network.thaw(), &c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(g.close)
	fill(random, g.inputs)
	fill(random, g.targets)
	if c.Loss == (CrossEntropy{}) {
		for target := range slices.Chunk(g.targets, a.output().Size()) {
			Softmax(target, target)
		}
	}
	return g, network
}

func mustRun(t *testing.T, g *graph) float64 {
	t.Helper()
	loss, err := g.run()
	if err != nil {
		t.Fatal(err)
	}
	return loss
}

// everyLayer has each kind of layer, and a value with two readers.
func everyLayer(input Shape, width, classes int) *Architecture {
	a := NewArchitecture(input)
	x := a.Dense("adapter", Input, 3, Linear)
	x = a.MaxPool(a.BatchNorm("stem", a.Conv("stem", x, width, 5, 2), ReLU), 3, 2)
	shortcut := a.BatchNorm("shortcut", a.Conv("shortcut", x, width+1, 1, 2), Linear)
	x = a.BatchNorm("block", a.Conv("block", x, width+1, 3, 2), ReLU, shortcut)
	x = a.BatchNorm("identity", a.Conv("identity", x, width+1, 3, 1), ReLU, x)
	a.Dense("output", a.Dense("hidden", a.MeanPool(x), 7, ReLU), classes, Linear)
	return a
}

func perceptron(widths ...int) *Architecture {
	a := NewArchitecture(Shape{1, 1, widths[0]})
	a.Dense("output", a.Dense("hidden", Input, widths[1], ReLU), widths[2], Linear)
	return a
}

var graphCases = map[string]struct {
	architecture *Architecture
	config       Config
}{
	"one value":     {perceptron(1, 5, 1), Config{Loss: MeanSquaredError{}, Batch: 1}},
	"dense":         {perceptron(75, 130, 67), Config{Loss: MeanSquaredError{}, Batch: 53}},
	"one pixel":     {everyLayer(Shape{1, 1, 2}, 3, 2), Config{Loss: CrossEntropy{}, Batch: 7}},
	"odd image":     {everyLayer(Shape{13, 7, 3}, 9, 3), Config{Loss: CrossEntropy{}, Batch: 5}},
	"frozen":        {everyLayer(Shape{13, 7, 3}, 9, 3), Config{Loss: CrossEntropy{}, Batch: 5, FreezeStatistics: true}},
	"many channels": {everyLayer(Shape{6, 10, 1}, 70, 2), Config{Loss: CrossEntropy{}, Batch: 4}},
	"many pixels":   {everyLayer(Shape{32, 26, 2}, 16, 2), Config{Loss: CrossEntropy{}, Batch: 6}},
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	for name, c := range graphCases {
		t.Run(name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 2))
			g, _ := randomGraph(t, random, c.architecture, c.config)
			r := newReference(c.architecture, g)
			loss := func() float64 { return r.loss(c.config.Loss, g.inputs, g.targets) }
			mustRun(t, g) // nothing may carry over from one run to the next
			if got, want := mustRun(t, g), loss(); math.Abs(got-want) > 1e-5*want {
				t.Fatalf("the loss is %g, want %g", got, want)
			}
			// An error in any weight's gradient shows in the slope along a random direction.
			for _, l := range slices.Repeat(g.learnt, 2) {
				const step = 1e-8
				before, original := loss(), slices.Clone(r.weights[l.index])
				var got, norm float64
				for i, gradient := range widened(l.plain(l.gradient())) {
					direction := random.NormFloat64()
					r.weights[l.index][i] += step * direction
					got, norm = got+gradient*direction, math.Hypot(norm, gradient)
				}
				if want := (loss() - before) / step; !(math.Abs(got-want) <= 1e-3*norm+2e-6) {
					t.Errorf("%s: the slope is %g, want %g", l.name, got, want)
				}
				r.weights[l.index] = original
			}
		})
	}
}

func TestServedLossesMatchTheTrainingGraph(t *testing.T) {
	for name, c := range graphCases {
		t.Run(name, func(t *testing.T) {
			c.config.FreezeStatistics = true
			g, network := randomGraph(t, rand.New(rand.NewPCG(3, 4)), c.architecture, c.config)
			mustRun(t, g)
			served := make([]float32, g.batch)
			for i := range served {
				served[i] = network.Loss(c.config.Loss, share(g.inputs, i, g.batch), share(g.targets, i, g.batch))
			}
			checkNear(t, "losses", served, floats(g.losses.Value()), 1e-5)
		})
	}
}

func TestRunningStatisticsApproachTheData(t *testing.T) {
	a := NewArchitecture(Shape{1, 1, 2})
	a.BatchNorm("norm", Input, Linear)
	random := rand.New(rand.NewPCG(5, 6))
	g, _ := randomGraph(t, random, a, Config{Loss: MeanSquaredError{}, Batch: 512})
	for range 60 {
		fill(random, g.inputs)
		for i := 0; i < len(g.inputs); i += 2 {
			g.inputs[i] = 1e4 + 2*g.inputs[i] // so far off centre that a plain sum of squares fails
		}
		mustRun(t, g)
	}
	checkNear(t, "means and variances", g.weights[1], []float32{1e4, 0, 4, 1}, 0.04)
}

func TestPanicInAnOpBecomesAnError(t *testing.T) {
	g := &graph{expression: gorgonia.NewGraph()}
	g.op("faulty", 1, func([]float32, [][]float32) {
		panic("out of range")
	}).apply(g.input("x", make([]float32, 2)))
	g.machine = gorgonia.NewTapeMachine(g.expression)
	defer g.close()
	if _, err := g.run(); err == nil || !strings.Contains(err.Error(), "out of range") {
		t.Errorf("got %v", err)
	}
}
