package kernel

import "unsafe"

// tileSIMD computes the given columns of a few rows in registers, and in plain Go those that fill no vector.
func tileSIMD[T Weight](p *product[T], first, columns int, rows []row, spans []Span) {
	const lanes = 4
	c, a, b := &p.c[first], &p.a[0], unsafe.Pointer(&p.b[first])
	r, s := &rows[0].a, &spans[0].A
	switch vectors := columns / lanes; {
	case vectors == 0:
	case isHalf[T]():
		tile128Half(c, 4*p.cStride, a, 4*p.aStep, (*uint16)(b), 2*p.bStride, r, len(rows), s, len(spans), vectors, p.add)
	default:
		tile128(c, 4*p.cStride, a, 4*p.aStep, (*float32)(b), 4*p.bStride, r, len(rows), s, len(spans), vectors, p.add)
	}
	p.columnByColumn(first+columns-columns%lanes, first+columns, rows, spans)
}
