package kernel

import (
	"encoding/binary"
	"slices"
)

// A Plan is a matrix product whose left factor is gathered from a slice, row by
// row and in spans. A convolution planned so needs neither a copy of its input
// nor any arithmetic on padding. Once built, a Plan is safe for concurrent use.
type Plan struct {
	step   int
	blocks []block
	empty  []int // rows of c that have no terms

	aSize, bRows, cRows int
}

// A block is a set of rows with the same spans.
type block struct {
	rows  []row
	spans []Span
}

// NewPlan plans a product with the given number of rows. For each, spans appends
// that row's terms to its first argument; within a span, a advances by step.
func NewPlan(rows, step int, spans func(dst []Span, row int) []Span) *Plan {
	need(0, step)
	p := &Plan{step: step, cRows: rows}
	var (
		groups []block
		index  = map[string]int{}
		list   []Span
		key    []byte
	)
	for c := range rows {
		if list = p.join(spans(list[:0], c)); len(list) == 0 {
			p.empty = append(p.empty, c)
			continue
		}
		start := list[0].A
		key = key[:0]
		for i := range list {
			list[i].A -= start
			for _, field := range [...]int{list[i].A, list[i].B, list[i].Len} {
				key = binary.AppendVarint(key, int64(field))
			}
		}
		group, seen := index[string(key)]
		if !seen {
			group = len(groups)
			index[string(key)] = group
			groups = append(groups, block{spans: slices.Clone(list)})
		}
		groups[group].rows = append(groups[group].rows, row{a: start, c: c})
	}
	for _, group := range groups {
		for rows := range slices.Chunk(group.rows, blockRows) {
			p.blocks = append(p.blocks, block{rows: rows, spans: group.spans})
		}
	}
	return p
}

// join merges spans that continue one another, and notes how far they reach.
func (p *Plan) join(spans []Span) []Span {
	joined := spans[:0]
	for _, s := range spans {
		need(0, s.A, s.B, s.Len-1)
		p.aSize, p.bRows = max(p.aSize, s.A+(s.Len-1)*p.step+1), max(p.bRows, s.B+s.Len)
		if n := len(joined); n > 0 {
			if last := &joined[n-1]; s.A == last.A+last.Len*p.step && s.B == last.B+last.Len {
				last.Len += s.Len
				continue
			}
		}
		joined = append(joined, s)
	}
	return joined
}

// Operands are what a Plan is run on. Rows of C and B have Columns values and
// start a stride apart. Rows of Half values must be padded to a multiple of 16.
type Operands[T Weight] struct {
	C, A             []float32
	B                []T
	CStride, BStride int
	Columns          int
	Add              bool // to C, rather than replace it
}

// Run computes the product.
func (o *Operands[T]) Run(p *Plan) {
	bColumns := o.Columns
	if isHalf[T]() {
		bColumns = (bColumns + 15) &^ 15
	}
	need(0, o.CStride, o.BStride, len(o.A)-p.aSize,
		len(o.C)-(p.cRows-1)*o.CStride-o.Columns, len(o.B)-(p.bRows-1)*o.BStride-bColumns)
	if !o.Add {
		for _, c := range p.empty {
			clear(o.C[c*o.CStride:][:o.Columns])
		}
	}
	product := product[T]{
		c: o.C, a: o.A, b: o.B,
		cStride: o.CStride, aStep: p.step, bStride: o.BStride, columns: o.Columns, add: o.Add,
	}
	for i := range p.blocks {
		product.run(p.blocks[i].rows, p.blocks[i].spans)
	}
}
