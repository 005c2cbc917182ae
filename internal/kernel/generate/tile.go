package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	rowBytes  = 16 // kernel.row
	spanBytes = 24 // kernel.Span

	// Two FMA units with a latency of four cycles need this many independent sums.
	chains = 8
)

// tallest[i][v-1] is the most rows of v vectors that fit in the registers.
var tallest = map[isa][]int{avx512: {8, 8, 8, 6}, avx2: {8, 6}}

var (
	rowStart = []reg.Register{reg.R8, reg.R9, reg.R10, reg.R11, reg.R12, reg.R13, reg.R14, reg.R15}
	aOffset  = reg.RAX
	bRow     = reg.RBX
	terms    = reg.RCX // left in this span
	span     = reg.RDX
	aStep    = reg.RSI
	bStride  = reg.RDI
	mask256  = reg.Y15
)

// tile is one shape of the matrix kernel: rows by vectors of sums held in registers.
type tile struct {
	file
	isa
	half          bool
	rows, vectors int
	spansEnd      operand.Mem
}

// tiles emits a function that branches to the tile of the shape asked for.
// The last vector of a row has `last` lanes.
func (f file) tiles(name string, s isa, half bool) {
	f.function(name, tileSignature(half, "vectors, last"))
	spansEnd := f.AllocLocal(8)

	f.MOVQ(f.argument("last"), reg.RCX)
	if s == avx512 {
		f.MOVL(operand.U32(1), reg.EAX)
		f.SHLL(reg.CL, reg.EAX)
		f.DECL(reg.EAX)
		f.KMOVW(reg.EAX, reg.K1)
	} else {
		lanes := f.StaticGlobal(name + "Lanes")
		f.DataAttributes(attr.RODATA | attr.NOPTR)
		for i := range s.lanes {
			f.AppendDatum(operand.U32(i))
		}
		f.VMOVD(reg.ECX, reg.X15)
		f.VPBROADCASTD(reg.X15, mask256)
		f.VPCMPGTD(lanes, mask256, mask256)
	}
	f.MOVQ(f.argument("spans"), span)
	f.MOVQ(f.argument("count"), reg.RAX)
	f.IMUL3Q(operand.U32(spanBytes), reg.RAX, reg.RAX)
	f.ADDQ(span, reg.RAX)
	f.MOVQ(reg.RAX, spansEnd)
	f.MOVQ(f.argument("aStep"), aStep)
	f.MOVQ(f.argument("bStride"), bStride)
	f.MOVQ(f.argument("a"), reg.RAX)
	f.MOVQ(f.argument("rows"), reg.RBX)
	f.MOVQ(f.argument("height"), reg.RCX)

	for vectors := len(tallest[s]); vectors > 0; vectors-- {
		narrower := fmt.Sprintf("under%d", vectors)
		if vectors > 1 {
			f.CMPQ(f.argument("vectors"), operand.U8(vectors))
			f.JNE(operand.LabelRef(narrower))
		}
		for rows := tallest[s][vectors-1]; rows > 0; rows-- {
			t := tile{f, s, half, rows, vectors, spansEnd}
			if rows > 1 {
				f.CMPQ(reg.RCX, operand.U8(rows))
				f.JNE(t.label("shorter"))
			}
			t.emit()
			if rows > 1 {
				t.mark("shorter")
			}
		}
		if vectors > 1 {
			f.Label(narrower)
		}
	}
}

func (t tile) label(name string) operand.LabelRef {
	return operand.LabelRef(fmt.Sprintf("%s%dx%d", name, t.rows, t.vectors))
}

func (t tile) mark(name string) { t.Label(string(t.label(name))) }

// sets is how many copies of the sums take turns, to hide a small tile's latency.
func (t tile) sets() int { return max(1, min(4, chains/(t.rows*t.vectors))) }

func (t tile) sum(set, row, vector int) reg.Register {
	return t.register(1 + t.vectors + (set*t.rows+row)*t.vectors + vector)
}

func (t tile) eachSum(do func(row, vector int)) {
	for row := range t.rows {
		for vector := range t.vectors {
			do(row, vector)
		}
	}
}

func (t tile) emit() {
	for row, start := range rowStart[:t.rows] {
		t.MOVQ(operand.Mem{Base: reg.RBX, Disp: row * rowBytes}, start)
		t.LEAQ(operand.Mem{Base: reg.RAX, Index: start, Scale: 4}, start)
	}
	for set := range t.sets() {
		t.eachSum(func(row, vector int) {
			sum := t.sum(set, row, vector)
			t.VXORPS(sum, sum, sum)
		})
	}
	t.sumSpans()
	for set := 1; set < t.sets(); set++ {
		t.eachSum(func(row, vector int) {
			t.VADDPS(t.sum(set, row, vector), t.sum(0, row, vector), t.sum(0, row, vector))
		})
	}
	t.store()
	t.VZEROUPPER()
	t.RET()
}

func (t tile) sumSpans() {
	t.mark("span")
	t.MOVQ(operand.Mem{Base: span}, aOffset)
	t.SHLQ(operand.U8(2), aOffset)
	t.MOVQ(operand.Mem{Base: span, Disp: 8}, bRow)
	t.IMULQ(bStride, bRow)
	t.ADDQ(t.argument("b"), bRow)
	t.MOVQ(operand.Mem{Base: span, Disp: 16}, terms)
	if sets := t.sets(); sets > 1 {
		t.CMPQ(terms, operand.U8(sets))
		t.JLT(t.label("term"))
		t.mark("sets")
		for set := range sets {
			t.term(set)
		}
		t.SUBQ(operand.U8(sets), terms)
		t.CMPQ(terms, operand.U8(sets))
		t.JGE(t.label("sets"))
		t.TESTQ(terms, terms)
		t.JZ(t.label("next"))
	}
	t.mark("term")
	t.term(0)
	t.DECQ(terms)
	t.JNZ(t.label("term"))
	t.mark("next")
	t.ADDQ(operand.U8(spanBytes), span)
	t.CMPQ(span, t.spansEnd)
	t.JNE(t.label("span"))
}

// term adds the outer product of a column of a and a row of b.
func (t tile) term(set int) {
	for vector := range t.vectors {
		if t.half { // rows of halves are padded, so they need no mask
			t.VCVTPH2PS(operand.Mem{Base: bRow, Disp: vector * t.bytes() / 2}, t.register(1+vector))
		} else {
			t.load(bRow, vector, t.register(1+vector))
		}
	}
	for row, start := range rowStart[:t.rows] {
		a := operand.Mem{Base: start, Index: aOffset, Scale: 1}
		if t.isa == avx512 && t.vectors == 1 {
			t.VFMADD231PS_BCST(a, t.register(1), t.sum(set, row, 0))
			continue
		}
		t.VBROADCASTSS(a, t.register(0))
		for vector := range t.vectors {
			t.VFMADD231PS(t.register(0), t.register(1+vector), t.sum(set, row, vector))
		}
	}
	t.ADDQ(aStep, aOffset)
	t.ADDQ(bStride, bRow)
}

func (t tile) load(row reg.Register, vector int, to reg.Register) {
	from := operand.Mem{Base: row, Disp: vector * t.bytes()}
	switch {
	case vector < t.vectors-1:
		t.VMOVUPS(from, to)
	case t.isa == avx512:
		t.VMOVUPS_Z(from, reg.K1, to)
	default:
		t.VMASKMOVPS(from, mask256, to)
	}
}

func (t tile) store() {
	t.MOVQ(t.argument("rows"), reg.RBX)
	for row, start := range rowStart[:t.rows] {
		t.MOVQ(operand.Mem{Base: reg.RBX, Disp: row*rowBytes + 8}, start)
		t.IMULQ(t.argument("cStride"), start)
		t.ADDQ(t.argument("c"), start)
	}
	t.CMPB(t.argument("add"), operand.U8(0))
	t.JEQ(t.label("store"))
	t.eachSum(func(row, vector int) {
		t.load(rowStart[row], vector, t.register(0))
		t.VADDPS(t.register(0), t.sum(0, row, vector), t.sum(0, row, vector))
	})
	t.mark("store")
	t.eachSum(func(row, vector int) {
		sum, to := t.sum(0, row, vector), operand.Mem{Base: rowStart[row], Disp: vector * t.bytes()}
		switch {
		case vector < t.vectors-1:
			t.VMOVUPS(sum, to)
		case t.isa == avx512:
			t.VMOVUPS(sum, reg.K1, to)
		default:
			t.VMASKMOVPS(sum, mask256, to)
		}
	})
}
