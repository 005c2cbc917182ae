package kernel

import (
	"sync"
	"unsafe"
)

// halfTable holds the value of every Half: in plain Go a look-up beats decoding.
type halfTable [1 << 16]float32

var halfValues = sync.OnceValue(func() *halfTable {
	table := new(halfTable)
	for h := range table {
		table[h] = Half(h).Float32()
	}
	return table
})

func tableFor[T Weight]() *halfTable {
	if isHalf[T]() {
		return halfValues()
	}
	return nil
}

func widen[T Weight](w T, table *halfTable) float32 {
	if unsafe.Sizeof(w) == 2 {
		return table[Half(w)]
	}
	return float32(w)
}

// tile is the portable kernel, for one row or two. It keeps eight sums at a time, which fit in registers.
func (p *product[T]) tile(rows []row, spans []Span) {
	table, j := tableFor[T](), 0
	for ; len(rows) == 2 && j+4 <= p.columns; j += 4 {
		sums := p.twoByFour(j, rows[0].a, rows[1].a, spans, table)
		p.store(rows[0], j, sums[:4])
		p.store(rows[1], j, sums[4:])
	}
	for ; j+8 <= p.columns; j += 8 {
		sums := p.oneByEight(j, rows[0].a, spans, table)
		p.store(rows[0], j, sums[:])
	}
	p.columnByColumn(j, p.columns, rows, spans)
}

func (p *product[T]) columnByColumn(first, end int, rows []row, spans []Span) {
	for j := first; j < end; j++ {
		for _, r := range rows {
			p.store(r, j, []float32{p.oneByOne(j, r.a, spans, tableFor[T]())})
		}
	}
}

func (p *product[T]) store(r row, j int, sums []float32) {
	c := p.c[r.c*p.cStride+j:][:len(sums)]
	for i, sum := range sums {
		if p.add {
			sum += c[i]
		}
		c[i] = sum
	}
}

func (p *product[T]) twoByFour(j, upper, lower int, spans []Span, table *halfTable) [8]float32 {
	var u0, u1, u2, u3, l0, l1, l2, l3 float32
	a, b, aStep, bStride, apart := p.a, p.b, p.aStep, p.bStride, lower-upper
	for _, span := range spans {
		i, k := upper+span.A, span.B*bStride+j
		for range span.Len {
			u, l, w := a[i], a[i+apart], b[k:k+4:k+4]
			v0, v1, v2, v3 := widen(w[0], table), widen(w[1], table), widen(w[2], table), widen(w[3], table)
			u0, u1, u2, u3 = u0+u*v0, u1+u*v1, u2+u*v2, u3+u*v3
			l0, l1, l2, l3 = l0+l*v0, l1+l*v1, l2+l*v2, l3+l*v3
			i, k = i+aStep, k+bStride
		}
	}
	return [8]float32{u0, u1, u2, u3, l0, l1, l2, l3}
}

func (p *product[T]) oneByEight(j, start int, spans []Span, table *halfTable) [8]float32 {
	var s0, s1, s2, s3, s4, s5, s6, s7 float32
	a, b, aStep, bStride := p.a, p.b, p.aStep, p.bStride
	for _, span := range spans {
		i, k := start+span.A, span.B*bStride+j
		for range span.Len {
			x, w := a[i], b[k:k+8:k+8]
			s0, s1 = s0+x*widen(w[0], table), s1+x*widen(w[1], table)
			s2, s3 = s2+x*widen(w[2], table), s3+x*widen(w[3], table)
			s4, s5 = s4+x*widen(w[4], table), s5+x*widen(w[5], table)
			s6, s7 = s6+x*widen(w[6], table), s7+x*widen(w[7], table)
			i, k = i+aStep, k+bStride
		}
	}
	return [8]float32{s0, s1, s2, s3, s4, s5, s6, s7}
}

func (p *product[T]) oneByOne(j, start int, spans []Span, table *halfTable) (sum float32) {
	for _, span := range spans {
		for k := range span.Len {
			sum += p.a[start+span.A+k*p.aStep] * widen(p.b[(span.B+k)*p.bStride+j], table)
		}
	}
	return sum
}
