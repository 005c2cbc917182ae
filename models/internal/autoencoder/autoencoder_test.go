package autoencoder_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/phyauth/phyauth/models/internal/autoencoder"
	"github.com/phyauth/phyauth/models/nn"
)

// sender draws noisy rows around a shape of its own, which swells and fades.
func sender(seed uint64, n, width int) [][]float32 {
	random := rand.New(rand.NewPCG(seed, 0))
	shape := make([]float64, width)
	for i := range shape {
		shape[i] = random.NormFloat64()
	}
	rows := make([][]float32, n)
	for i := range rows {
		for _, v := range shape {
			rows[i] = append(rows[i], float32(v*(1+0.3*math.Sin(float64(i)))+0.1*random.NormFloat64()))
		}
	}
	return rows
}

func train(t testing.TB, rows [][]float32, c autoencoder.Config) *autoencoder.Model {
	t.Helper()
	model, err := autoencoder.Train(t.Context(), rows, c)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func scores(m *autoencoder.Model, rows [][]float32) (s []float32) {
	for _, row := range rows {
		s = append(s, m.Score(row))
	}
	return s
}

func reload(t testing.TB, m *autoencoder.Model) *autoencoder.Model {
	t.Helper()
	b := nn.NewBundle()
	m.Store(b.Sub("profile"))
	file, err := b.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	if b, err = nn.UnmarshalBundle(file); err != nil {
		t.Fatal(err)
	}
	if m, err = autoencoder.Load(b.Sub("profile")); err != nil {
		t.Fatal(err)
	}
	return m
}

func TestPaperSettingsLearnOneSender(t *testing.T) {
	rows := sender(1, 400, 52)
	var last nn.Progress
	model := train(t, rows[:280], autoencoder.Config{Progress: func(p nn.Progress) { last = p }})
	own, other := slices.Max(scores(model, rows[280:])), slices.Min(scores(model, sender(2, 100, 52)))
	if own > 0.03 || other < 0.5 || last.MaxEpochs != 100 { // the noise alone scores 0.01
		t.Errorf("own rows score up to %g and others from %g, after %+v", own, other, last)
	}
}

func TestScoreIsTheErrorOfTheReconstruction(t *testing.T) {
	for _, width := range []int{1, 30, 242, 1001} {
		rows := sender(1, 3, width)
		model := train(t, rows[:2], autoencoder.Config{Epochs: 1})
		x, y := rows[2], slices.Clone(rows[2])
		model.Reconstruct(y, y)
		var want float64
		for i := range x {
			want += math.Pow(float64(x[i]-y[i]), 2) / float64(width)
		}
		if got := model.Score(x); math.Abs(float64(got)-want) > 1e-5*want || got != reload(t, model).Score(x) {
			t.Errorf("width %d: the score is %g, want %g, also once stored", width, got, want)
		}
	}
}

func TestLatestRowsOnlyValidate(t *testing.T) {
	rows := sender(1, 100, 20)
	changed := slices.Concat(rows[:90], sender(2, 10, 20))
	run := func(rows [][]float32, seed uint64) (p nn.Progress) {
		train(t, rows, autoencoder.Config{MaxSteps: 5, Seed: seed, Progress: func(latest nn.Progress) { p = latest }})
		return p
	}
	first, second := run(rows, 1), run(changed, 1)
	if first.TrainingLoss != second.TrainingLoss || first.ValidationLoss == second.ValidationLoss || first.Epoch != 3 {
		t.Errorf("got %+v and %+v", first, second)
	}
	if first != run(rows, 1) || first == run(rows, 2) {
		t.Error("the seed alone should decide the result")
	}
}

func TestModelsTrainAndServeConcurrently(t *testing.T) {
	rows := sender(1, 50, 40)
	model := train(t, rows, autoencoder.Config{Epochs: 2})
	want := scores(model, rows)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			again, err := autoencoder.Train(t.Context(), rows, autoencoder.Config{Epochs: 2})
			if err != nil || !slices.Equal(scores(again, rows), want) || !slices.Equal(scores(model, rows), want) {
				t.Errorf("the scores differ: %v", err)
			}
		})
	}
	group.Wait()
}

func TestScoreDoesNotAllocate(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector makes pools forget")
	}
	rows := sender(1, 2, 242)
	model := train(t, rows, autoencoder.Config{Epochs: 1})
	if n := testing.AllocsPerRun(100, func() { model.Score(rows[0]) }); n > 0 {
		t.Errorf("%g allocations", n)
	}
}

func TestBadInputIsRefused(t *testing.T) {
	for cause, rows := range map[string][][]float32{
		"at least 2 rows":   {{1}},
		"no values":         {{}, {}},
		"row 1 has 1 value": {{1, 2}, {1}},
		"not finite":        {{1}, {float32(math.Inf(1))}},
		"at most":           slices.Repeat([][]float32{make([]float32, autoencoder.MaxInputs+1)}, 2),
		"diverged":          {{1e30}, {1e30}},
	} {
		if _, err := autoencoder.Train(t.Context(), rows, autoencoder.Config{}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error about %q", err, cause)
		}
	}
}
