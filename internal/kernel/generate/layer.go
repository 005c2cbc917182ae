package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// eachRow walks down the current columns of matrices with n columns and `size`
// values. The body's argument turns a matrix's current vector into that row's.
func (w sweep) eachRow(name string, body func(row func(operand.Mem) operand.Mem)) {
	index := w.GP64()
	w.MOVQ(w.done, index)
	w.mark(name)
	body(func(m operand.Mem) operand.Mem { return m.Idx(index, 4) })
	w.ADDQ(w.n, index)
	w.CMPQ(index, w.argument("size"))
	w.JLT(w.label(name))
}

// eachInWindow visits the offsets in the window parameter.
func (w sweep) eachInWindow(body func(at func(operand.Mem) operand.Mem)) {
	next, left, index := w.values("window").Base, w.Load(w.Param("window").Len(), w.GP64()), w.GP64()
	w.mark("window")
	w.MOVQ(operand.Mem{Base: next}, index)
	w.ADDQ(w.done, index)
	body(func(m operand.Mem) operand.Mem { return m.Idx(index, 4) })
	w.ADDQ(operand.U8(8), next)
	w.DECQ(left)
	w.JNZ(w.label("window"))
}

func affine(w sweep) {
	dst, x, plus, floor := w.values("dst"), w.values("x"), w.values("plus"), w.broadcast("floor")
	scales, shifts := w.values("scale"), w.values("shift")
	w.all(func(w sweep) {
		scale, shift := w.load(scales), w.load(shifts)
		w.eachRow("row", func(row func(operand.Mem) operand.Mem) {
			v := w.load(row(x))
			w.VFMADD213PS(shift, scale, v)
			w.TESTQ(plus.Base, plus.Base)
			w.JZ(w.label("floor"))
			w.VADDPS(w.load(row(plus)), v, v)
			w.mark("floor")
			w.VMAXPS(v, floor, v) // in this order a NaN stays one
			w.store(v, row(dst))
		})
	})
}

func moments(w sweep) {
	sums, dots, x, y := w.values("sum"), w.values("dot"), w.values("x"), w.values("y")
	xCentres, yCentres := w.values("xCentre"), w.values("yCentre")
	w.all(func(w sweep) {
		sum, dot, xCentre, yCentre := w.load(sums), w.load(dots), w.load(xCentres), w.load(yCentres)
		w.eachRow("row", func(row func(operand.Mem) operand.Mem) {
			u, v := w.load(row(x)), w.load(row(y))
			w.VSUBPS(xCentre, u, u)
			w.VSUBPS(yCentre, v, v)
			w.VADDPS(u, sum, sum)
			w.VFMADD231PS(u, v, dot)
		})
		w.store(sum, sums)
		w.store(dot, dots)
	})
}

func gate(w sweep) {
	dst, x, by, zero, kept := w.values("dst"), w.values("x"), w.values("by"), w.zero(), w.vector()
	w.each(func() {
		w.keepWhere(zero, less, by, w.load(x), kept)
		w.VMOVUPS(kept, dst)
	})
}

func maximum(w sweep) {
	dst, x, best, nan := w.values("dst"), w.values("x"), w.vector(), w.vector()
	lowest, zero := w.bits(0xff800000), w.zero()
	w.each(func() {
		w.VMOVAPS(lowest, best)
		w.VMOVAPS(zero, nan)
		w.eachInWindow(func(at func(operand.Mem) operand.Mem) {
			v := w.load(at(x))
			w.VMAXPS(v, best, best)
			w.VFMADD231PS(v, zero, nan) // VMAXPS alone would lose a NaN
		})
		w.VADDPS(nan, best, best)
		w.VMOVUPS(best, dst)
	})
}

func route(w sweep) {
	dx, dy, x, y, share := w.values("dx"), w.values("dy"), w.values("x"), w.values("y"), w.vector()
	w.each(func() {
		left, best := w.load(dy), w.load(y)
		w.eachInWindow(func(at func(operand.Mem) operand.Mem) {
			w.keepWhere(best, equal, at(x), left, share)
			w.VXORPS(share, left, left)
			w.VADDPS(at(dx), share, share)
			w.VMOVUPS(share, at(dx))
		})
	})
}

func adam(w sweep) {
	weights, gradient, means, squares := w.values("weights"), w.values("gradient"), w.values("mean"), w.values("square")
	beta1, beta2, rate := w.broadcast("beta1"), w.broadcast("beta2"), w.broadcast("rate")
	epsilon, keep, tiny := w.broadcast("epsilon"), w.broadcast("keep"), w.broadcast("tiny")
	w.each(func() {
		mean, square := w.load(gradient), w.vector()
		w.VMOVAPS(tiny, square)
		w.VFMADD231PS(mean, mean, square)
		w.VFMADD231PS(squares, beta2, square)
		w.VADDPS(tiny, mean, mean)
		w.VFMADD231PS(means, beta1, mean)
		w.VMOVUPS(mean, means)
		w.VMOVUPS(square, squares)
		w.VSQRTPS(square, square)
		w.VADDPS(epsilon, square, square)
		w.VDIVPS(square, mean, mean)
		w.VMULPS(rate, mean, mean)
		w.VFMSUB231PS(weights, keep, mean)
		w.VMOVUPS(mean, weights)
	})
}

// transpose serves AVX2 and up.
func (f file) transpose() {
	f.function(transposeName, transposeSignature)
	load := func(name string) reg.Register { return f.Load(f.Param(name), f.GP64()) }
	dst, dstStride, src, srcStride, blocks := load("dst"), load("dstStride"), load("src"), load("srcStride"), load("blocks")
	y, row := avx2.register, f.GP64()

	f.Label("block")
	// Registers i and 4+i take the left and right halves of rows i and 4+i.
	f.MOVQ(src, row)
	for i := range 8 {
		for half := range 2 {
			from, to := operand.Mem{Base: row, Disp: 16 * half}, y(4*half+i%4)
			if i < 4 {
				f.VMOVUPS(from, asX(to))
			} else {
				f.VINSERTF128(operand.U8(1), from, to, to)
			}
		}
		f.ADDQ(srcStride, row)
	}
	for _, first := range []int{0, 4} {
		for _, unpack := range []func(...operand.Op){f.VUNPCKLPS, f.VUNPCKHPS} {
			unpack(y(first+1), y(first), y(8))
			unpack(y(first+3), y(first+2), y(9))
			for _, join := range []func(...operand.Op){f.VUNPCKLPD, f.VUNPCKHPD} {
				join(y(9), y(8), y(10))
				f.VMOVUPS(y(10), operand.Mem{Base: dst})
				f.ADDQ(dstStride, dst)
			}
		}
	}
	f.ADDQ(operand.U8(32), src)
	f.DECQ(blocks)
	f.JNZ(operand.LabelRef("block"))
	f.VZEROUPPER()
	f.RET()
}
