package kernel

// Complex views complex rows that start stride values apart as a real matrix of
// twice as many columns. With a right factor from ComplexFactor, it makes Gemm a complex product:
//
//	Gemm(Complex(c, m, n, n), Complex(a, m, k, k), ComplexFactor(scratch, Complex(b, k, n, n)))
func Complex(data []complex64, rows, cols, stride int) Matrix {
	return Strided(Floats(data), rows, 2*cols, 2*stride)
}

// ComplexFactor prepares a view made by Complex as the right factor of any number
// of products. The result lives in dst, which needs four values for each complex one.
func ComplexFactor(dst []float32, b Matrix) Matrix {
	b.check(b.Rows, b.Cols&^1, true)
	need(2*b.Rows*b.Cols, len(dst))
	for i := range b.Rows {
		// The left factor's real part meets b's row, and its imaginary part that row times i.
		from, pair := b.Data[i*b.RowStride:][:b.Cols], dst[2*i*b.Cols:][:2*b.Cols]
		turned := pair[copy(pair, from):]
		for j := turnSIMD(len(from), turned, from); j < len(from); j += 2 {
			turned[j], turned[j+1] = -from[j+1], from[j]
		}
	}
	return Dense(dst, 2*b.Rows, b.Cols)
}
