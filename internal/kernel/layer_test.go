package kernel

import (
	"math"
	"slices"
	"testing"
)

// matchPortable calls f on random slices of the given sizes, and on copies of
// them at the portable level, and compares every slice afterwards.
func (a *arena) matchPortable(f func(s [][]float32), sizes ...int) {
	var got, want [][]float32
	for i, size := range sizes {
		got = append(got, a.floats(size))
		want = append(want, slices.Clone(got[i]))
	}
	f(got)
	defer func(l uint8) { level = l }(level)
	level = portable
	f(want)
	a.near(slices.Concat(got...), slices.Concat(want...), 1e-4)
}

func TestLayerRoutinesMatchPortable(t *testing.T) {
	property(t, func(a *arena) {
		c := 1 + a.random.IntN(70)
		n := c * (3 + a.random.IntN(50))
		a.matchPortable(func(s [][]float32) { Affine(s[0], s[1], s[2], s[3], s[4], 0) }, n, n, c, c, n)
		a.matchPortable(func(s [][]float32) { Affine(s[0], s[0], s[1], s[2], nil, -1) }, n, c, c)
		a.matchPortable(func(s [][]float32) { Moments(s[0], s[1], s[2], s[3], s[4], s[5]) }, c, c, n, c, n, c)
		a.matchPortable(func(s [][]float32) { Gate(s[0], s[1], s[2]) }, c, c, c)
		a.matchPortable(func(s [][]float32) {
			dx, dy, x, y, window := s[0], s[1], s[2], s[3], []int{c, 0, n - c}
			copy(x[:c/2], x[c:]) // ties
			Max(y, x, window)
			Route(dx, dy, x, y, window)
		}, n, c, n, c)
		a.matchPortable(func(s [][]float32) {
			Gate(s[3], s[3], s[3])
			AdamStep{Beta1: 0.9, Beta2: 0.99, Rate: 0.1, Epsilon: 0.01, Keep: 0.95}.Apply(s[0], s[1], s[2], s[3])
		}, c, c, c, c)
	})
}

func TestAdamMomentsStayNormal(t *testing.T) {
	atEachLevel(t, func(t *testing.T) {
		const n = 27
		weights, gradient, moments := make([]float32, n), make([]float32, n), slices.Repeat([]float32{1}, 2*n)
		for range 2000 {
			AdamStep{Beta1: 0.9, Beta2: 0.9, Epsilon: 1e-8, Keep: 1}.Apply(weights, gradient, moments[:n], moments[n:])
		}
		if least := slices.Min(moments); math.Abs(float64(least)) < 0x1p-126 {
			t.Errorf("a moment decayed to %g", least)
		}
	})
}
