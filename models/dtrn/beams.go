package dtrn

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/kernel"
)

// sharedCovariance is how much of all the groups' covariance each one gets. It puts in order the
// beams that a short or still enrolment has shown nothing of in that group.
const sharedCovariance = 0.03

// covariances returns that of the antennas in each group of taps, in real form: the rows for z, then
// those for jz.
func (t *delayTransform) covariances(w *work, frames []csi.Frame) []*mat.SymDense {
	n, size := 2*t.antennas, t.antennas*taps
	sums := make([]float32, len(tapGroups)*n*n)
	stacked, transposed := make([]complex64, 2*size), make([]float32, 2*taps*n)
	for i := range frames {
		for look := range slices.Chunk(t.looks(w, &frames[i]), size) {
			copy(stacked, look)
			kernel.Blend(stacked[size:], 0, 1i, look)
			kernel.Transpose(kernel.Dense(transposed, 2*taps, n), kernel.Complex(stacked, n, taps, taps))
			for g, group := range tapGroups {
				rows := group.columns(stacked, n)
				kernel.GemmAdd(kernel.Dense(sums[g*n*n:], n, n), rows, kernel.Dense(transposed[2*group.from*n:], rows.Cols, n))
			}
		}
	}
	shared := make([]float32, n*n)
	for sum := range slices.Chunk(sums, n*n) {
		kernel.Axpy(shared, sharedCovariance, sum)
	}
	var covariances []*mat.SymDense
	for sum := range slices.Chunk(sums, n*n) {
		covariance := make([]float64, n*n)
		for i := range covariance {
			covariance[i] = float64(sum[i] + shared[i])
		}
		covariances = append(covariances, mat.NewSymDense(n, covariance))
	}
	return covariances
}

// eigenbeams returns the combining weights that gather the most power, strongest first.
func eigenbeams(covariance *mat.SymDense) ([]complex64, error) {
	var eigen mat.EigenSym
	if !eigen.Factorize(covariance, true) {
		return nil, errors.New("the search for eigenbeams did not converge")
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	antennas := covariance.SymmetricDim() / 2
	beams := make([]complex64, 0, min(antennas, beamRows)*antennas)
	beam := make([]complex64, antennas)
	// The real form has every beam twice, as w and jw, and mixes beams of equal power.
	for column := 2*antennas - 1; len(beams) < cap(beams); column-- {
		for a := range beam {
			beam[a] = complex64(complex(vectors.At(a, column), vectors.At(antennas+a, column)))
		}
		for earlier := range slices.Chunk(beams, antennas) {
			kernel.Blend(beam, 1, -kernel.ConjDot(earlier, beam), earlier)
		}
		if left := real(kernel.ConjDot(beam, beam)); left > 0.5/float32(antennas) {
			kernel.Blend(beam, float32(1/math.Sqrt(float64(left))), 0, beam)
			beams = append(beams, beam...)
		}
	}
	return beams, nil
}
