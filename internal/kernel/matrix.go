package kernel

import "fmt"

// Matrix is a view of Data: element (i, j) is Data[i*RowStride+j*ColStride].
type Matrix struct {
	Data                 []float32
	Rows, Cols           int
	RowStride, ColStride int
}

// Dense views data as rows that follow one another without gaps.
func Dense(data []float32, rows, cols int) Matrix { return Strided(data, rows, cols, cols) }

// Strided views data as rows that start stride values apart.
func Strided(data []float32, rows, cols, stride int) Matrix {
	return Matrix{Data: data, Rows: rows, Cols: cols, RowStride: stride, ColStride: 1}
}

// T returns the transposed view of the same data.
func (m Matrix) T() Matrix {
	return Matrix{Data: m.Data, Rows: m.Cols, Cols: m.Rows, RowStride: m.ColStride, ColStride: m.RowStride}
}

func (m *Matrix) check(rows, cols int, contiguous bool) {
	switch {
	case m.Rows != rows || m.Cols != cols || min(rows, cols, m.RowStride, m.ColStride) < 0:
		panic(fmt.Sprintf("kernel: a matrix is %dx%d with strides %d and %d, want %dx%d",
			m.Rows, m.Cols, m.RowStride, m.ColStride, rows, cols))
	case contiguous && cols > 1 && m.ColStride != 1:
		panic("kernel: only the left factor of a product may have a column stride")
	case rows > 0 && cols > 0 && (rows-1)*m.RowStride+(cols-1)*m.ColStride >= len(m.Data):
		panic(fmt.Sprintf("kernel: %d values are too few for a %dx%d matrix", len(m.Data), rows, cols))
	}
}

// Gemm sets c = a·b. The left factor may have any strides, so it may be a
// transposed view; b and c need a ColStride of 1. It is fastest when the number
// of columns is a multiple of 16.
func Gemm(c, a, b Matrix) { gemm(&c, &a, &b, false) }

// GemmAdd is Gemm for c += a·b.
func GemmAdd(c, a, b Matrix) { gemm(&c, &a, &b, true) }

// Blocks of this many rows and terms keep the operands in the cache.
const (
	blockRows  = 48
	blockTerms = 512
)

func gemm(c, a, b *Matrix, add bool) {
	a.check(c.Rows, b.Rows, false)
	b.check(a.Cols, c.Cols, true)
	c.check(a.Rows, b.Cols, true)
	if a.Cols == 0 && c.Cols > 0 && !add {
		for i := range c.Rows {
			clear(c.Data[i*c.RowStride:][:c.Cols])
		}
	}
	p := product[float32]{
		c: c.Data, a: a.Data, b: b.Data,
		cStride: c.RowStride, aStep: a.ColStride, bStride: b.RowStride, columns: c.Cols,
	}
	var block [blockRows]row
	for k := 0; k < a.Cols; k += blockTerms {
		p.add = add || k > 0
		spans := [1]Span{{A: k * a.ColStride, B: k, Len: min(blockTerms, a.Cols-k)}}
		for first := 0; first < c.Rows; first += blockRows {
			rows := block[:min(blockRows, c.Rows-first)]
			for i := range rows {
				rows[i] = row{a: (first + i) * a.RowStride, c: first + i}
			}
			p.run(rows, spans[:])
		}
	}
}

// Transpose copies the transpose of src to dst. Both need a ColStride of 1, and they must not overlap.
func Transpose(dst, src Matrix) {
	dst.check(src.Cols, src.Rows, true)
	src.check(dst.Cols, dst.Rows, true)
	var doneRows, doneCols int
	if level > portable && src.Cols >= 8 {
		doneRows, doneCols = src.Rows&^7, src.Cols&^7
	}
	for i := 0; i < doneRows; i += 8 {
		transposeSIMD(&dst.Data[i], 4*dst.RowStride, &src.Data[i*src.RowStride], 4*src.RowStride, doneCols/8)
	}
	for i := range src.Rows {
		if i == doneRows {
			doneCols = 0
		}
		for j := doneCols; j < src.Cols; j++ {
			dst.Data[j*dst.RowStride+i] = src.Data[i*src.RowStride+j]
		}
	}
}
