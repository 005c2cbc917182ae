package signature

import (
	"math"
	"math/cmplx"

	"github.com/phyauth/phyauth/internal/buffers"
	"github.com/phyauth/phyauth/internal/kernel"
)

// factor tabulates the right-hand side of a complex matrix product.
func factor(rows, cols int, at func(row, col int) complex128) kernel.Matrix {
	values := make([]complex64, rows*cols)
	for i := range values {
		values[i] = complex64(at(i/cols, i%cols))
	}
	return kernel.ComplexFactor(make([]float32, 4*len(values)), kernel.Complex(values, rows, cols, cols))
}

func rootOfUnity(exponent float64, n int) complex128 {
	return cmplx.Rect(1, -2*math.Pi*exponent/float64(n))
}

// multiply takes a left factor that has its real parts above its imaginary ones, and returns the product of each with src.
func multiply(by kernel.Matrix, src []complex64, work *[]complex64) (byReal, byImaginary []complex64) {
	width := len(src) / by.Cols
	parts := buffers.Resize(work, by.Rows*width)
	kernel.Gemm(kernel.Complex(parts, by.Rows, width, width), by, kernel.Complex(src, by.Cols, width, width))
	return parts[:len(parts)/2], parts[len(parts)/2:]
}

// A fourier is the first half of a unitary Fourier matrix, as a left factor. The other rows are conjugates of those.
type fourier struct{ half kernel.Matrix }

// newFourier goes forward for a sign of 1 and back for -1, and counts its inputs from the one at origin.
func newFourier(size, sign, origin int) fourier {
	rows := size/2 + 1
	values := make([]float32, 2*rows*size)
	for i := range rows * size {
		v := rootOfUnity(float64(sign*(i/size)*(i%size-origin)), size) / complex(math.Sqrt(float64(size)), 0)
		values[i], values[rows*size+i] = float32(real(v)), float32(imag(v))
	}
	return fourier{kernel.Dense(values, 2*rows, size)}
}

// transform sets dst to the transform of each column of src, which it may share memory with.
func (f fourier) transform(dst, src []complex64, work *[]complex64) {
	size := f.half.Cols
	byReal, byImaginary := multiply(f.half, src, work)
	kernel.Mix(dst[:len(byReal)], 1, byReal, 1i, byImaginary)
	for i, width := f.half.Rows/2, len(src)/size; i < size; i++ {
		kernel.Mix(row(dst, i, width), 1, row(byReal, size-i, width), -1i, row(byImaginary, size-i, width))
	}
}
