package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// swapPairs makes VPERMILPS exchange real and imaginary parts.
const swapPairs = operand.U8(0xb1)

// reduce sums `outputs` quantities over x and y, in several chains to hide latency.
func (w sweep) reduce(outputs int, add func(sums []reg.Register, x, y reg.Register)) {
	const unroll = 4
	var sums [unroll][]reg.Register
	for i := range sums {
		for range outputs {
			sums[i] = append(sums[i], w.zero())
		}
	}
	x, y, used := w.values("x"), w.values("y"), *w.used
	step := func(w sweep, chain int) {
		add(sums[chain], w.load(x.Offset(chain*w.bytes())), w.load(y.Offset(chain*w.bytes())))
		*w.used = used
	}
	w.unlessRoom(unroll, "short")
	w.loop("unrolled", unroll, func() {
		for chain := range sums {
			step(w, chain)
		}
	})
	for output, total := range sums[0] {
		for _, chain := range sums[1:] {
			w.VADDPS(chain[output], total, total)
		}
	}
	w.mark("short")
	w.all(func(w sweep) { step(w, 0) })
	for output, total := range sums[0] {
		w.addPairs(total, "sums", 8*output)
	}
}

func dot(w sweep) {
	w.reduce(1, func(sums []reg.Register, x, y reg.Register) { w.VFMADD231PS(x, y, sums[0]) })
}

func squaredDistance(w sweep) {
	w.reduce(1, func(sums []reg.Register, x, y reg.Register) {
		w.VSUBPS(y, x, x)
		w.VFMADD231PS(x, x, sums[0])
	})
}

func round(w sweep) {
	const toNearest = operand.U8(0)
	dst, x, most, least := w.values("dst"), w.values("x"), w.constant(65504), w.constant(-65504)
	w.each(func() {
		v := w.load(x)
		w.VMINPS(most, v, v)
		w.VMAXPS(least, v, v)
		w.VCVTPS2PH(toNearest, v, dst.Idx(w.done, 2))
	})
}

// conjDot leaves the sums of xr·yr, xi·yi, xr·yi and xi·yr.
func conjDot(w sweep) {
	w.reduce(2, func(sums []reg.Register, x, y reg.Register) {
		w.VFMADD231PS(x, y, sums[0])
		w.VPERMILPS(swapPairs, y, y)
		w.VFMADD231PS(x, y, sums[1])
	})
}

func axpy(w sweep) {
	y, a, x := w.values("y"), w.broadcast("a"), w.values("x")
	w.all(func(w sweep) {
		v := w.load(y)
		w.VFMADD231PS(w.load(x), a, v)
		w.store(v, y)
	})
}

// complexProduct returns x·(re + i·im).
func (w sweep) complexProduct(x, re, im reg.Register) reg.Register {
	product := w.vector()
	w.VPERMILPS(swapPairs, x, product)
	w.VMULPS(im, product, product)
	w.VFMADDSUB231PS(re, x, product)
	return product
}

func mix(w sweep) {
	dst, y, x := w.values("dst"), w.values("y"), w.values("x")
	a, re, im := w.broadcast("a"), w.broadcast("bReal"), w.broadcast("bImag")
	w.all(func(w sweep) {
		v := w.complexProduct(w.load(x), re, im)
		w.VFMADD231PS(w.load(y), a, v)
		w.store(v, dst)
	})
}

func mul(w sweep) {
	dst, x, y, re := w.values("dst"), w.values("x"), w.values("y"), w.vector()
	w.all(func(w sweep) {
		im := w.load(y)
		w.VMOVSLDUP(im, re)
		w.VMOVSHDUP(im, im)
		w.store(w.complexProduct(w.load(x), re, im), dst)
	})
}

// logarithm follows kernel.log step by step.
func logarithm(w sweep) {
	dst, x := w.values("dst"), w.values("x")
	smallest, rootHalf := w.constant(0x1p-126), w.constant(math.Sqrt2/2)
	one, ln2 := w.constant(1), w.constant(math.Ln2)
	series := []reg.Register{w.constant(2. / 7), w.constant(2. / 5), w.constant(2. / 3), w.constant(2)}
	m, exponent, s, t := w.vector(), w.vector(), w.vector(), w.vector()
	w.all(func(w sweep) {
		v := w.load(x)
		w.VMAXPS(smallest, v, m)
		w.VSUBPS(v, v, v)
		w.VPSUBD(rootHalf, m, exponent)
		w.VPSRAD(operand.U8(23), exponent, exponent)
		w.VPSLLD(operand.U8(23), exponent, t)
		w.VPSUBD(t, m, m)
		w.VCVTDQ2PS(exponent, exponent)
		w.VSUBPS(one, m, s)
		w.VADDPS(one, m, t)
		w.VDIVPS(t, s, s)
		w.VMULPS(s, s, t)
		w.VMOVAPS(series[0], m)
		for _, coefficient := range series[1:] {
			w.VFMADD213PS(coefficient, t, m)
		}
		w.VFMADD231PS(s, m, v)
		w.VFMADD231PS(exponent, ln2, v)
		w.store(v, dst)
	})
}

// turn multiplies complex values by i.
func turn(w sweep) {
	dst, x, zero, one := w.values("dst"), w.values("x"), w.zero(), w.constant(1)
	w.all(func(w sweep) { w.store(w.complexProduct(w.load(x), zero, one), dst) })
}
