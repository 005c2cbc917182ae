package kernel

import "math"

// stripe is how many values of a matrix the column-wise routines cover at once:
// they walk down each column, so the rows in hand must fit the first-level cache.
const stripe = 2048

// stripeSize rounds stripe to whole rows, of which a matrix of that size must consist.
func stripeSize(size, columns int) int {
	if size == columns {
		return size
	}
	if size%columns != 0 {
		panic("kernel: a matrix ends within a row")
	}
	return max(4, stripe/columns) * columns
}

// Affine sets dst = max(x·scale + shift + plus, floor), where dst, x and plus
// are matrices with a column for each scale and shift. plus may be nil. A NaN stays one.
func Affine(dst, x, scale, shift, plus []float32, floor float32) {
	columns := len(scale)
	need(columns, len(shift))
	need(len(dst), len(x))
	if plus != nil {
		need(len(dst), len(plus))
	}
	for step := stripeSize(len(dst), columns); len(dst) > 0; {
		size := min(step, len(dst))
		for j := affineSIMD(columns, size, dst, x, scale, shift, plus, floor); j < columns; j++ {
			for i := j; i < size; i += columns {
				v := x[i]*scale[j] + shift[j]
				if plus != nil {
					v += plus[i]
				}
				dst[i] = max(v, floor)
			}
		}
		dst, x = dst[size:], x[size:]
		if plus != nil {
			plus = plus[size:]
		}
	}
}

// Moments adds each column's Σ (x - xCentre) to sum, and its Σ (x - xCentre)·(y - yCentre)
// to dot. x and y are matrices with a column for each sum.
func Moments(sum, dot, x, xCentre, y, yCentre []float32) {
	columns := len(sum)
	need(columns, len(dot), len(xCentre), len(yCentre))
	need(len(x), len(y))
	for step := stripeSize(len(x), columns); len(x) > 0; {
		size := min(step, len(x))
		for j := momentsSIMD(columns, size, sum, dot, x, xCentre, y, yCentre); j < columns; j++ {
			s, d := sum[j], dot[j]
			for i := j; i < size; i += columns {
				u := x[i] - xCentre[j]
				s, d = s+u, d+u*(y[i]-yCentre[j])
			}
			sum[j], dot[j] = s, d
		}
		x, y = x[size:], y[size:]
	}
}

// Gate sets dst to x where by is positive, and to zero elsewhere.
func Gate(dst, x, by []float32) {
	need(len(dst), len(x), len(by))
	for i := gateSIMD(len(dst), dst, x, by); i < len(dst); i++ {
		if by[i] > 0 {
			dst[i] = x[i]
		} else {
			dst[i] = 0
		}
	}
}

// needWindow panics unless a window has offsets, and n values lie at each.
func needWindow(window []int, n, length int) {
	need(1, len(window))
	for _, offset := range window {
		need(0, offset, length-offset-n)
	}
}

// Max sets dst[i] to the largest x[offset+i] among the window's offsets, or to
// NaN if one of them is not finite.
func Max(dst, x []float32, window []int) {
	needWindow(window, len(dst), len(x))
	for i := maxSIMD(len(dst), dst, x, window); i < len(dst); i++ {
		best, nan := x[window[0]+i], float32(0)
		for _, offset := range window {
			best, nan = max(best, x[offset+i]), nan+0*x[offset+i]
		}
		dst[i] = best + nan
	}
}

// Route is the gradient of y = Max(x): it adds dy[i] to dx at the first of the
// window's offsets where x has the value y[i].
func Route(dx, dy, x, y []float32, window []int) {
	need(len(dy), len(y))
	needWindow(window, len(dy), min(len(dx), len(x)))
	for i := routeSIMD(len(dy), dx, dy, x, y, window); i < len(dy); i++ {
		for _, offset := range window {
			if x[offset+i] == y[i] {
				dx[offset+i] += dy[i]
				break
			}
		}
	}
}

// AdamStep holds the coefficients of one update by Adam:
//
//	mean   = Beta1·mean + gradient
//	square = Beta2·square + gradient²
//	weight = Keep·weight - Rate·mean / (√square + Epsilon)
//
// The caller folds the factors 1-β and the bias corrections into Rate and Epsilon.
type AdamStep struct{ Beta1, Beta2, Rate, Epsilon, Keep float32 }

// Apply updates the weights and their two moments.
func (s AdamStep) Apply(weights, gradient, mean, square []float32) {
	// Without a trickle, the moments of a dead unit decay into denormal
	// numbers, on which many processors are a hundred times slower.
	const tiny = 1e-24
	need(len(weights), len(gradient), len(mean), len(square))
	done := adamSIMD(len(weights), weights, gradient, mean, square, s.Beta1, s.Beta2, s.Rate, s.Epsilon, s.Keep, tiny)
	for i := done; i < len(weights); i++ {
		g := gradient[i]
		m, v := s.Beta1*mean[i]+(g+tiny), s.Beta2*square[i]+(g*g+tiny)
		mean[i], square[i] = m, v
		weights[i] = s.Keep*weights[i] - s.Rate*m/(float32(math.Sqrt(float64(v)))+s.Epsilon)
	}
}
