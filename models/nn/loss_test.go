package nn

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestTheLogisticLossAndItsGradientFollowTheirDefinition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		y, target, weight := rapid.Float32Range(-20, 20).Draw(t, "y"), rapid.Float32Range(-5, 5).Draw(t, "target"), rapid.Float32Range(0, 1).Draw(t, "weight")
		defined := func(y float64) float64 {
			if target < 0 {
				y = -y
			}
			return math.Abs(float64(target)) * math.Log(1+math.Exp(-y))
		}
		const step = 1e-4
		slope, dy := (defined(float64(y)+step)-defined(float64(y)-step))/(2*step), make([]float32, 1)
		Logistic{}.gradient(dy, []float32{y}, []float32{target}, weight)
		if loss := (Logistic{}).value([]float32{y}, []float32{target}); math.Abs(float64(loss)-defined(float64(y))) > 1e-4 || math.Abs(float64(dy[0])-float64(weight)*slope) > 1e-4 {
			t.Fatalf("the loss is %g and its gradient %g, want %g and %g", loss, dy[0], defined(float64(y)), float64(weight)*slope)
		}
	})
}

func TestEachLogisticOutputHasItsOwnLossAndNoneWithoutWeight(t *testing.T) {
	y, target, together, apart := []float32{2, -1, 3}, []float32{-4, 0.5, 0}, make([]float32, 3), make([]float32, 3)
	Logistic{}.gradient(together, y, target, 1)
	var sum float32
	for i := range 2 {
		Logistic{}.gradient(apart[i:i+1], y[i:i+1], target[i:i+1], 1)
		sum += Logistic{}.value(y[i:i+1], target[i:i+1])
	}
	if loss := (Logistic{}).value(y, target); math.Abs(float64(loss-sum)) > 1e-5 || !slices.Equal(together, apart) {
		t.Errorf("the loss is %g and its gradient %g, want %g and %g", loss, together, sum, apart)
	}
}

func TestTheLogisticLossNeitherOverflowsNorUnderflows(t *testing.T) {
	const leastNormal = 0x1p-126
	for _, y := range []float32{-1e30, -100, 100, 1e30} {
		dy := make([]float32, 1)
		Logistic{}.gradient(dy, []float32{y}, []float32{1}, 1)
		if loss := (Logistic{}).value([]float32{y}, []float32{1}); math.Abs(float64(loss-max(-y, 0))) > 1e-6 || !(dy[0] >= -1 && dy[0] < -leastNormal) {
			t.Errorf("at %g the loss is %g and its gradient %g", y, loss, dy[0])
		}
	}
}

// Between unit normals at ±1 the log odds are 2x, and a class's weight adds its log.
func TestLogisticTrainingLearnsTheLogOdds(t *testing.T) {
	const weight = 3
	random := rand.New(rand.NewPCG(1, 1))
	network, err := Train(t.Context(), perceptron(1, 16, 1), Config{
		Loss: Logistic{}, Batch: 256, Steps: 400, EpochSteps: 100,
		Rate: func(step int) float64 { return 0.03 * (1 - float64(step)/401) },
		Next: func(inputs, targets []float32) error {
			for i := range inputs {
				inputs[i], targets[i] = float32(random.NormFloat64())+[]float32{-1, 1}[i%2], []float32{-1, weight}[i%2]
			}
			return nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, x := range []float32{-1, 0, 1} {
		y := make([]float32, 1)
		if network.Run(y, []float32{x}); math.Abs(float64(y[0]-2*x)-math.Log(weight)) > 0.2 {
			t.Errorf("at %g the log odds are %g", x, y[0])
		}
	}
}
