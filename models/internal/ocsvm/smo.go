package ocsvm

import (
	"context"
	"errors"
	"math"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/phyauth/phyauth/internal/kernel"
)

const (
	cacheBytes = 128 << 20
	tolerance  = 1e-4 // of the optimality conditions, relative to the gradient
)

// A solver minimises ½·αᵀKα under 0 ≤ α ≤ 1 and Σα = ν·n, by sequential minimal
// optimisation with the second-order choice of pairs of Fan, Chen and Lin (2005).
type solver struct {
	rows     [][]float32
	gamma    float64
	alpha    []float64
	gradient []float64 // Kα
	cache    *simplelru.LRU[int, []float32]
}

func newSolver(rows [][]float32, gamma float64) *solver {
	n := len(rows)
	cache, _ := simplelru.NewLRU[int, []float32](max(2, cacheBytes/4/n), nil) // it fails only for a size under 1
	return &solver{rows: rows, gamma: gamma, alpha: make([]float64, n), gradient: make([]float64, n), cache: cache}
}

// column returns a column of K.
func (s *solver) column(i int) []float32 {
	column, ok := s.cache.Get(i)
	if !ok {
		column = make([]float32, len(s.rows))
		for j, row := range s.rows {
			column[j] = float32(math.Exp(-s.gamma * float64(kernel.SquaredDistance(s.rows[i], row))))
		}
		s.cache.Add(i, column)
	}
	return column
}

func (s *solver) set(i int, alpha float64) {
	change := alpha - s.alpha[i]
	s.alpha[i] = alpha
	for j, k := range s.column(i) {
		s.gradient[j] += change * float64(k)
	}
}

func (s *solver) solve(ctx context.Context, nu float64) error {
	total := nu * float64(len(s.rows))
	for i := 0; float64(i) < total && ctx.Err() == nil; i++ {
		s.set(i, min(1, total-float64(i)))
	}
	for range 1000 * len(s.rows) {
		if err := ctx.Err(); err != nil {
			return err
		}
		up, down, step := s.choosePair()
		if step == 0 {
			return nil
		}
		step = min(step, 1-s.alpha[up], s.alpha[down])
		s.set(up, min(1, s.alpha[up]+step))
		s.set(down, s.alpha[down]-step)
	}
	return errors.New("the one-class SVM did not converge")
}

// choosePair returns which α to raise, which to lower, and the best step if there
// were no bounds. The step is zero at the optimum.
func (s *solver) choosePair() (up, down int, step float64) {
	least := math.Inf(1)
	for i, g := range s.gradient {
		if s.alpha[i] < 1 && g < least {
			up, least = i, g
		}
	}
	var bestGain float64
	for i, k := range s.column(up) {
		if gap := s.gradient[i] - least; s.alpha[i] > 0 && gap > tolerance*s.gradient[i] {
			curvature := max(2-2*float64(k), 1e-12)
			if gain := gap * gap / curvature; gain > bestGain {
				down, step, bestGain = i, gap/curvature, gain
			}
		}
	}
	return up, down, step
}

// offset returns ρ, the gradient that parts the rows with weight from those with room for more.
func (s *solver) offset() float64 {
	below, above := 0.0, math.Inf(1)
	for i, g := range s.gradient {
		if s.alpha[i] > 0 {
			below = max(below, g)
		}
		if s.alpha[i] < 1 {
			above = min(above, g)
		}
	}
	return (below + above) / 2
}
