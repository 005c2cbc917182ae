package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// sweep emits a routine's pass over its values with one instruction set.
type sweep struct {
	file
	isa
	done, n reg.Register // in float32 values
	used    *int         // vector registers
	// masked is set for the last vector, whose lanes are those in K2.
	masked bool
}

// routine takes the widest vectors first.
func (f file) routine(r routine) {
	f.function(r.name, r.signature())
	done, n := f.GP64(), f.Load(f.Param("n"), f.GP64())
	f.XORQ(done, done)
	for _, s := range []isa{avx512, avx2} {
		w := sweep{file: f, isa: s, done: done, n: n, used: new(int)}
		f.CMPB(operand.NewDataAddr(operand.Symbol{Name: "·level"}, 0), operand.U8(s.level))
		f.JLT(w.label("end"))
		if s != avx512 {
			w.unlessRoom(1, "end")
		}
		r.x86(w)
		f.VZEROUPPER()
		w.mark("end")
	}
	f.Store(done, f.Return("done"))
	f.RET()
}

func (w sweep) label(name string) operand.LabelRef {
	if w.masked {
		name += "_masked"
	}
	return operand.LabelRef(name + "_" + w.name)
}

func (w sweep) mark(name string) { w.Label(string(w.label(name))) }

// unlessRoom jumps to the label if fewer than that many vectors are left.
func (w sweep) unlessRoom(vectors int, label string) {
	end := w.GP64()
	w.LEAQ(operand.Mem{Base: w.done, Disp: vectors * w.lanes}, end)
	w.CMPQ(end, w.n)
	w.JGT(w.label(label))
}

// loop repeats a body that covers the given number of vectors.
func (w sweep) loop(name string, vectors int, body func()) {
	w.mark(name)
	w.unlessRoom(vectors, name+"_done")
	body()
	w.ADDQ(operand.U32(vectors*w.lanes), w.done)
	w.JMP(w.label(name))
	w.mark(name + "_done")
}

func (w sweep) each(body func()) { w.loop("each", 1, body) }

// all is each for a body that uses memory only through load and store. With AVX-512 it leaves no values over.
func (w sweep) all(body func(sweep)) {
	used := *w.used
	w.each(func() { body(w) })
	if w.isa != avx512 {
		return
	}
	left, mask := w.GP64(), w.GP64()
	w.MOVQ(w.n, left)
	w.SUBQ(w.done, left)
	w.JZ(w.label("covered"))
	w.MOVQ(operand.I32(-1), mask)
	w.BZHIQ(left, mask, mask)
	w.KMOVW(mask.As32(), reg.K2)
	last := w
	*w.used, last.masked = used, true
	body(last)
	w.MOVQ(w.n, w.done)
	w.mark("covered")
}

// values addresses the current vector of a slice parameter.
func (w sweep) values(name string) operand.Mem {
	base := w.GP64()
	w.MOVQ(w.argument(name), base)
	return operand.Mem{Base: base, Index: w.done, Scale: 4}
}

func (w sweep) vector() reg.Register {
	*w.used++
	return w.register(*w.used - 1)
}

func (w sweep) zero() reg.Register {
	v := w.vector()
	w.VXORPS(v, v, v)
	return v
}

func (w sweep) load(from operand.Mem) reg.Register {
	v := w.vector()
	if w.masked {
		w.VMOVUPS_Z(from, reg.K2, v)
	} else {
		w.VMOVUPS(from, v)
	}
	return v
}

func (w sweep) store(v reg.Register, to operand.Mem) {
	if w.masked {
		w.VMOVUPS(v, reg.K2, to)
	} else {
		w.VMOVUPS(v, to)
	}
}

func (w sweep) broadcast(name string) reg.Register {
	v := w.vector()
	w.VBROADCASTSS(w.argument(name), v)
	return v
}

func (w sweep) bits(pattern uint32) reg.Register {
	v, scalar := w.vector(), w.GP32()
	w.MOVL(operand.U32(pattern), scalar)
	w.VMOVD(scalar, asX(v))
	w.VPBROADCASTD(asX(v), v)
	return v
}

func (w sweep) constant(value float32) reg.Register { return w.bits(math.Float32bits(value)) }

func asX(v reg.Register) reg.Register { return v.(reg.Vec).AsX() }
func asY(v reg.Register) reg.Register { return v.(reg.Vec).AsY() }

// addPairs adds the sums of v's even and odd lanes to the two values at a pointer parameter.
func (w sweep) addPairs(v reg.Register, name string, offset int) {
	t, to := w.vector(), operand.Mem{Base: w.values(name).Base, Disp: offset}
	if w.isa == avx512 {
		w.VEXTRACTF64X4(operand.U8(1), v, asY(t))
		w.VADDPS(asY(t), asY(v), asY(v))
	}
	w.VEXTRACTF128(operand.U8(1), asY(v), asX(t))
	w.VADDPS(asX(t), asX(v), asX(v))
	w.VMOVHLPS(asX(v), asX(v), asX(t))
	w.VADDPS(asX(t), asX(v), asX(v))
	w.VMOVSD(to, asX(t))
	w.VADDPS(asX(t), asX(v), asX(v))
	w.VMOVSD(asX(v), to)
}

// Predicates of VCMPPS.
const (
	equal = 0x00
	less  = 0x11
)

// keepWhere sets to = v in the lanes where the predicate holds of left and right, and 0 elsewhere.
func (w sweep) keepWhere(left reg.Register, predicate uint8, right operand.Op, v, to reg.Register) {
	if w.isa == avx512 {
		w.VCMPPS(operand.U8(predicate), right, left, reg.K1)
		w.VMOVAPS_Z(v, reg.K1, to)
		return
	}
	w.VCMPPS(operand.U8(predicate), right, left, to)
	w.VANDPS(v, to, to)
}
