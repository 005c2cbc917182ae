package kernel

import (
	"math"
	"math/cmplx"
	"slices"
	"testing"
	"unsafe"
)

func (a *arena) complexes(n int) []complex64 {
	return unsafe.Slice((*complex64)(unsafe.Pointer(unsafe.SliceData(a.floats(2*n)))), n)
}

func TestRealVectors(t *testing.T) {
	property(t, func(a *arena) {
		n := a.random.IntN(200)
		x, y := a.floats(n), a.floats(n)
		var dot, distance float32
		sum := make([]float32, n)
		for i := range x {
			dot += x[i] * y[i]
			distance += (x[i] - y[i]) * (x[i] - y[i])
			sum[i] = y[i] + 0.3*x[i]
		}
		a.near([]float32{Dot(x, y), SquaredDistance(x, y)}, []float32{dot, distance}, 1e-4)
		Axpy(y, 0.3, x)
		a.near(y, sum, 1e-6)
	})
}

func TestComplexVectors(t *testing.T) {
	property(t, func(a *arena) {
		n := a.random.IntN(120)
		x, y, dst := a.complexes(n), a.complexes(n), a.complexes(n)
		var dot complex64
		product, blend := make([]complex64, n), make([]complex64, n)
		for i := range x {
			dot += complex64(cmplx.Conj(complex128(x[i]))) * y[i]
			product[i], blend[i] = x[i]*y[i], 0.9*y[i]+(0.2-0.7i)*x[i]
		}
		a.near(Floats([]complex64{ConjDot(x, y)}), Floats([]complex64{dot}), 1e-4)
		Mul(dst, x, y)
		a.near(Floats(dst), Floats(product), 1e-5)
		Mix(dst, 0.9, y, 0.2-0.7i, x)
		a.near(Floats(dst), Floats(blend), 1e-5)
		Blend(y, 0.9, 0.2-0.7i, x)
		a.near(Floats(y), Floats(blend), 1e-5)
	})
}

func TestLog(t *testing.T) {
	property(t, func(a *arena) {
		x := a.floats(a.random.IntN(200))
		want := make([]float32, len(x))
		for i, v := range x {
			if i%7 != 0 { // the rest include negative values
				x[i] = float32(math.Exp(float64(v * v * v / 2)))
			}
			x[i] = min(x[i], math.MaxFloat32)
			want[i] = float32(math.Log(max(float64(x[i]), 0x1p-126)))
		}
		Log(x, x)
		a.near(x, want, 3e-7)
	})
}

func TestNaNIsNeverLost(t *testing.T) {
	atEachLevel(t, func(t *testing.T) {
		const n = 27
		nan, ones := slices.Repeat([]float32{float32(math.NaN())}, n), slices.Repeat([]float32{1}, n)
		for name, call := range map[string]func(dst []float32){
			"Log":        func(dst []float32) { Log(dst, nan) },
			"Log of Inf": func(dst []float32) { Log(dst, slices.Repeat([]float32{float32(math.Inf(1))}, n)) },
			"Affine":     func(dst []float32) { Affine(dst, nan, ones, ones, nil, 0) },
			"Max":        func(dst []float32) { Max(dst, slices.Concat(ones, nan), []int{0, n, 0}) },
		} {
			dst := make([]float32, n)
			call(dst)
			if slices.ContainsFunc(dst, func(v float32) bool { return !math.IsNaN(float64(v)) }) {
				t.Errorf("%s gave %v", name, dst)
			}
		}
	})
}
