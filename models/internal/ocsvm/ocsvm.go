// Package ocsvm is the Wi-Fi paper's baseline: the one-class support vector
// machine of Schölkopf et al. (2001), with a Gaussian kernel.
package ocsvm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/phyauth/phyauth/internal/kernel"
	"github.com/phyauth/phyauth/models/nn"
)

// Model is a trained machine. It is immutable and safe for concurrent use.
type Model struct {
	gamma   float64
	vectors [][]float32
	weights []float64 // α/ρ
}

// Train fits a model to rows of one length. Nu, in (0, 1), is about the share of them that end up outside.
// The γ of the kernel exp(-γ·|x-y|²) is one over the sum of the columns' variances.
func Train(ctx context.Context, rows [][]float32, nu float64) (*Model, error) {
	if err := nn.CheckRows(rows); err != nil {
		return nil, err
	}
	variance := totalVariance(rows)
	if !(variance <= math.MaxFloat32) {
		return nil, errors.New("the rows lie too far apart to measure: scale them down")
	}
	m := &Model{gamma: 1 / cmp.Or(variance, 1)}
	s := newSolver(rows, m.gamma)
	if err := s.solve(ctx, nu); err != nil {
		return nil, err
	}
	rho := s.offset()
	for i, alpha := range s.alpha {
		if alpha > 0 {
			m.vectors, m.weights = append(m.vectors, slices.Clone(rows[i])), append(m.weights, alpha/rho)
		}
	}
	return m, nil
}

func totalVariance(rows [][]float32) float64 {
	mean := make([]float32, len(rows[0]))
	for i, row := range rows {
		for j, v := range row {
			mean[j] += (v - mean[j]) / float32(i+1)
		}
	}
	var sum float64
	for _, row := range rows {
		sum += float64(kernel.SquaredDistance(row, mean))
	}
	return sum / float64(len(rows))
}

// Score is positive outside the learnt region, and higher the less x is like the
// training rows. It is -log(Σ α·K(x, vector) / ρ), which ranks as the usual
// decision function does, but still tells far points apart where that one
// saturates. It is NaN if x is not finite, and panics if x has another length than the rows.
func (m *Model) Score(x []float32) float64 {
	if len(x) != len(m.vectors[0]) {
		panic(fmt.Sprintf("ocsvm: the input has %d values, want %d", len(x), len(m.vectors[0])))
	}
	nearest, sum := math.Inf(1), 0.0 // sum counts in units of exp(-nearest)
	for i, vector := range m.vectors {
		distance := m.gamma * float64(kernel.SquaredDistance(x, vector))
		if distance < nearest {
			nearest, sum = distance, sum*math.Exp(distance-nearest)
		}
		sum += m.weights[i] * math.Exp(nearest-distance)
	}
	return nearest - math.Log(sum)
}
