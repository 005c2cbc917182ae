package main

// A routine covers at least as many of its n values as fill whole vectors, and returns that count. Go code does the rest.
type routine struct {
	name, parameters string
	x86              func(sweep)
	neon             func(*neonSweep)
}

func (r routine) signature() string { return "func(n int, " + r.parameters + ") (done int)" }

var routines = []routine{
	{"dotSIMD", "sums *[2]float32, x, y []float32", dot, (*neonSweep).dot},
	{"distanceSIMD", "sums *[2]float32, x, y []float32", squaredDistance, (*neonSweep).squaredDistance},
	{"roundSIMD", "dst *uint16, x []float32", round, (*neonSweep).round},
	{"axpySIMD", "y []float32, a float32, x []float32", axpy, (*neonSweep).axpy},
	{"logSIMD", "dst, x []float32", logarithm, (*neonSweep).logarithm},
	{"conjDotSIMD", "sums *[4]float32, x, y []complex64", conjDot, (*neonSweep).conjDot},
	{"mixSIMD", "dst, y, x []complex64, a, bReal, bImag float32", mix, (*neonSweep).mix},
	{"mulSIMD", "dst, x, y []complex64", mul, (*neonSweep).mul},
	{"turnSIMD", "dst, x []float32", turn, (*neonSweep).turn},
	{"affineSIMD", "size int, dst, x, scale, shift, plus []float32, floor float32", affine, (*neonSweep).affine},
	{"momentsSIMD", "size int, sum, dot, x, xCentre, y, yCentre []float32", moments, (*neonSweep).moments},
	{"gateSIMD", "dst, x, by []float32", gate, (*neonSweep).gate},
	{"maxSIMD", "dst, x []float32, window []int", maximum, (*neonSweep).maximum},
	{"routeSIMD", "dx, dy, x, y []float32, window []int", route, (*neonSweep).route},
	{"adamSIMD", "weights, gradient, mean, square []float32, beta1, beta2, rate, epsilon, keep, tiny float32", adam, (*neonSweep).adam},
}

// The transposition takes 8 rows by 8·blocks columns. Strides are in bytes.
const transposeName, transposeSignature = "transposeSIMD", "func(dst *float32, dstStride int, src *float32, srcStride, blocks int)"

// tileSignature is that of the matrix kernel, whose strides are in bytes too.
func tileSignature(half bool, shape string) string {
	return "func(c *float32, cStride int, a *float32, aStep int, b *" + map[bool]string{false: "float32", true: "uint16"}[half] +
		", bStride int, rows *int, height int, spans *int, count, " + shape + " int, add bool)"
}
