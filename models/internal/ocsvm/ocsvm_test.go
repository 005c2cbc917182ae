package ocsvm

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func cloud(seed uint64, n, width int) [][]float32 {
	random := rand.New(rand.NewPCG(seed, 0))
	rows := make([][]float32, n)
	for i := range rows {
		for range width {
			rows[i] = append(rows[i], float32(random.NormFloat64())+float32(i%2*8)) // two clusters
		}
	}
	return rows
}

// The problem is convex, so these conditions prove that the solution is the optimum.
func TestSolutionIsOptimal(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		rows := cloud(rapid.Uint64().Draw(r, "seed"), rapid.IntRange(1, 80).Draw(r, "n"), rapid.IntRange(1, 20).Draw(r, "width"))
		nu, gamma := rapid.Float64Range(0.01, 0.99).Draw(r, "nu"), rapid.Float64Range(0.001, 2).Draw(r, "gamma")
		s := newSolver(rows, gamma)
		if err := s.solve(t.Context(), nu); err != nil {
			r.Fatal(err)
		}
		var total float64
		for i, alpha := range s.alpha {
			total += alpha
			var density float64
			for j, row := range rows {
				var distance float64
				for k := range row {
					distance += math.Pow(float64(row[k]-rows[i][k]), 2)
				}
				density += s.alpha[j] * math.Exp(-gamma*distance)
			}
			if margin := density/s.offset() - 1; alpha < 0 || alpha > 1 || alpha > 0 && margin > 1e-3 || alpha < 1 && margin < -1e-3 {
				r.Fatalf("row %d has α = %g at a margin of %g", i, alpha, margin)
			}
		}
		if want := nu * float64(len(rows)); math.Abs(total-want) > 1e-9 {
			r.Fatalf("Σα = %g, want %g", total, want)
		}
	})
}

func TestNuIsTheShareOutside(t *testing.T) {
	for _, nu := range []float64{0.05, 0.2, 0.5} {
		m, err := Train(t.Context(), cloud(1, 1000, 3), nu)
		if err != nil {
			t.Fatal(err)
		}
		var outside float64
		for _, row := range cloud(2, 2000, 3) {
			if m.Score(row) > 0 {
				outside += 1. / 2000
			}
		}
		if math.Abs(outside-nu) > 0.04 {
			t.Errorf("nu %g left %.3f of new rows outside", nu, outside)
		}
	}
}

func TestScoreGrowsWithDistance(t *testing.T) {
	for name, rows := range map[string][][]float32{"cloud": cloud(1, 200, 2), "one point": slices.Repeat([][]float32{{1, 1}}, 20)} {
		m, err := Train(t.Context(), rows, 0.1)
		if err != nil {
			t.Fatal(err)
		}
		var last float64
		for _, x := range []float32{15, 100, 1e4, 1e6} {
			score := m.Score([]float32{x, x})
			if !(score > last) || math.IsInf(score, 0) {
				t.Errorf("%s: the score at %g is %g, after %g", name, x, score, last)
			}
			last = score
		}
		for _, x := range []float64{math.NaN(), math.Inf(1)} {
			if score := m.Score([]float32{0, float32(x)}); !math.IsNaN(score) {
				t.Errorf("%s: the score of %g is %g", name, x, score)
			}
		}
	}
}

func TestBadInputIsRefused(t *testing.T) {
	for _, rows := range [][][]float32{nil, {{1}, {1, 2}}, {{1e30}, {-1e30}}} {
		if _, err := Train(t.Context(), rows, 0.1); err == nil {
			t.Errorf("trained on %v", rows)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Train(ctx, cloud(1, 5, 2), 0.1); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after cancelling", err)
	}
}
