package kernel

import (
	"math"
	"unsafe"
)

// Floats views complex values as pairs of real and imaginary parts, without a copy.
func Floats(x []complex64) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(x))), 2*len(x))
}

// Aligned makes a slice that starts on a cache line, where vectors load fastest.
func Aligned[T Weight](n int) []T {
	const line = 64
	size := int(unsafe.Sizeof(T(0)))
	s := make([]T, n+line/size)
	skip := int(-uintptr(unsafe.Pointer(&s[0]))%line) / size
	return s[skip : skip+n : skip+n]
}

// need panics unless each length is at least n.
func need(n int, lengths ...int) {
	for _, length := range lengths {
		if length < n {
			panic("kernel: a slice is too short")
		}
	}
}

// Dot returns Σ x[i]·y[i] over x.
func Dot(x, y []float32) float32 {
	need(len(x), len(y))
	var sums [2]float32
	done := dotSIMD(len(x), &sums, x, y)
	sum := sums[0] + sums[1]
	for i := done; i < len(x); i++ {
		sum += x[i] * y[i]
	}
	return sum
}

// SquaredDistance returns Σ (x[i] - y[i])² over x.
func SquaredDistance(x, y []float32) float32 {
	need(len(x), len(y))
	var sums [2]float32
	done := distanceSIMD(len(x), &sums, x, y)
	sum := sums[0] + sums[1]
	for i := done; i < len(x); i++ {
		sum += (x[i] - y[i]) * (x[i] - y[i])
	}
	return sum
}

// Axpy sets y += a·x.
func Axpy(y []float32, a float32, x []float32) {
	need(len(y), len(x))
	for i := axpySIMD(len(y), y, a, x); i < len(y); i++ {
		y[i] += a * x[i]
	}
}

// Log sets dst to the natural logarithm of x, to within 3e-7, relatively where
// that exceeds 1. Values under 2^-126, zero and negative ones included, count as
// 2^-126. A value that is not finite gives NaN.
func Log(dst, x []float32) {
	need(len(dst), len(x))
	for i := logSIMD(len(dst), dst, x); i < len(dst); i++ {
		dst[i] = LogOf(x[i])
	}
}

// LogOf is [Log] of one value. It writes x as m·2^exponent with m near 1, and sums the series of 2·artanh((m-1)/(m+1)).
func LogOf(x float32) float32 {
	bits := int32(math.Float32bits(max(x, 0x1p-126)))
	exponent := (bits - int32(math.Float32bits(math.Sqrt2/2))) >> 23
	m := math.Float32frombits(uint32(bits - exponent<<23))
	s := (m - 1) / (m + 1)
	t := s * s
	return s*(2+t*(2./3+t*(2./5+t*(2./7)))) + float32(exponent)*math.Ln2 + 0*x
}

// ConjDot returns Σ conj(x[i])·y[i] over x.
func ConjDot(x, y []complex64) complex64 {
	need(len(x), len(y))
	var sums [4]float32
	done := conjDotSIMD(2*len(x), &sums, x, y) / 2
	re, im := sums[0]+sums[1], sums[2]-sums[3]
	for i := done; i < len(x); i++ {
		re += real(x[i])*real(y[i]) + imag(x[i])*imag(y[i])
		im += real(x[i])*imag(y[i]) - imag(x[i])*real(y[i])
	}
	return complex(re, im)
}

// Blend sets y = a·y + b·x.
func Blend(y []complex64, a float32, b complex64, x []complex64) { Mix(y, a, y, b, x) }

// Mix sets dst = a·y + b·x.
func Mix(dst []complex64, a float32, y []complex64, b complex64, x []complex64) {
	need(len(dst), len(y), len(x))
	for i := mixSIMD(2*len(dst), dst, y, x, a, real(b), imag(b)) / 2; i < len(dst); i++ {
		dst[i] = complex(a*real(y[i]), a*imag(y[i])) + times(b, x[i])
	}
}

// Mul sets dst[i] = x[i]·y[i].
func Mul(dst, x, y []complex64) {
	need(len(dst), len(x), len(y))
	for i := mulSIMD(2*len(dst), dst, x, y) / 2; i < len(dst); i++ {
		dst[i] = times(x[i], y[i])
	}
}

// times is x*y, which Go would compute in double precision.
func times(x, y complex64) complex64 {
	return complex(real(x)*real(y)-imag(x)*imag(y), real(x)*imag(y)+imag(x)*real(y))
}
