package kernel

// A Span is a run of terms in a sum: Len values of a, the first at offset A,
// each times a row of b, the first being row B.
type Span struct{ A, B, Len int }

// A row says where a row of c lies, and from where in a its spans count.
type row struct{ a, c int }

// product holds the operands of the matrix kernel, which sets or adds to
//
//	c[row.c][j] = Σ over spans, Σ over k < span.Len: a[row.a + span.A + k·aStep] · b[span.B + k][j]
//
// Matrix products, convolutions and their gradients all take this form.
type product[T Weight] struct {
	c, a                    []float32
	b                       []T
	cStride, aStep, bStride int
	columns                 int
	add                     bool
}

// tileShape returns the most rows and columns that the kernel takes at once,
// when so many columns are left. The generator's `tallest` and `neonTallest` must agree.
func tileShape(left int) (rows, columns int) {
	switch {
	case level == portable:
		return 2, left
	case level == avx512 && left > 48:
		return 6, min(left, 64)
	case level == narrow && left > 8:
		return 6, min(left, 16)
	default:
		return 8, left
	}
}

// run computes rows that share their spans. The caller has checked the bounds,
// and that neither the spans nor any one of them is empty.
func (p *product[T]) run(rows []row, spans []Span) {
	for first := 0; first < p.columns; {
		tallest, columns := tileShape(p.columns - first)
		for rest := rows; len(rest) > 0; {
			height := min(tallest, len(rest))
			if tallest < len(rest) && len(rest) < 2*tallest {
				height = (len(rest) + 1) / 2 // a low last tile would run slowly
			}
			if level == portable {
				p.tile(rest[:height], spans)
			} else {
				tileSIMD(p, first, columns, rest[:height], spans)
			}
			rest = rest[height:]
		}
		first += columns
	}
}
