package kernel

import "unsafe"

// tileSIMD computes the given columns of a few rows in registers.
func tileSIMD[T Weight](p *product[T], first, columns int, rows []row, spans []Span) {
	shift := 2 + level // of the lanes in a vector
	vectors := (columns-1)>>shift + 1
	last := columns - (vectors-1)<<shift
	c, a, b := &p.c[first], &p.a[0], unsafe.Pointer(&p.b[first])
	r, s := &rows[0].a, &spans[0].A
	switch {
	case isHalf[T]() && level == avx512:
		tile512Half(c, 4*p.cStride, a, 4*p.aStep, (*uint16)(b), 2*p.bStride, r, len(rows), s, len(spans), vectors, last, p.add)
	case isHalf[T]():
		tile256Half(c, 4*p.cStride, a, 4*p.aStep, (*uint16)(b), 2*p.bStride, r, len(rows), s, len(spans), vectors, last, p.add)
	case level == avx512:
		tile512(c, 4*p.cStride, a, 4*p.aStep, (*float32)(b), 4*p.bStride, r, len(rows), s, len(spans), vectors, last, p.add)
	default:
		tile256(c, 4*p.cStride, a, 4*p.aStep, (*float32)(b), 4*p.bStride, r, len(rows), s, len(spans), vectors, last, p.add)
	}
}
