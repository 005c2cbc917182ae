package main

import "math"

func (w *neonSweep) dot() {
	w.reduce(1, func(sums []vec, x, y vec) { w.fmla(sums[0], x, y) })
}

func (w *neonSweep) squaredDistance() {
	w.reduce(1, func(sums []vec, x, y vec) { w.fmla(sums[0], w.word(fsub, x, x, y), x) })
}

func (w *neonSweep) conjDot() {
	w.reduce(2, func(sums []vec, x, y vec) {
		w.fmla(sums[0], x, y)
		w.fmla(sums[1], x, w.named("VREV64", "S4", y, y))
	})
}

func (w *neonSweep) round() {
	dst, x, most, least := w.values("dst"), w.values("x"), w.constant(65504), w.constant(-65504)
	w.each(func() {
		v := w.load(x, current)
		w.word(fmax, v, w.word(fmin, v, v, most), least)
		w.emit("FMOVD.P F%d, 8(R%d)", w.word(fcvtn, v, v), dst)
	})
}

func (w *neonSweep) axpy() {
	y, a, x := w.values("y"), w.broadcast("a"), w.values("x")
	w.each(func() { w.store(w.fmla(w.load(y, current), w.load(x, current), a), y, current) })
}

// timesImaginary returns x·i·im, given -im and im in turn.
func (w *neonSweep) timesImaginary(x, signedIm vec) vec {
	product := w.named("VREV64", "S4", w.vector(), x)
	return w.word(fmul, product, product, signedIm)
}

func (w *neonSweep) mix() {
	dst, y, x, a, re, im := w.values("dst"), w.values("y"), w.values("x"), w.broadcast("a"), w.broadcast("bReal"), w.broadcast("bImag")
	w.word(fmul, im, im, w.pair(-1, 1))
	w.each(func() {
		v := w.load(x, current)
		w.store(w.fmla(w.fmla(w.timesImaginary(v, im), v, re), w.load(y, current), a), dst, current)
	})
}

func (w *neonSweep) mul() {
	dst, x, y, signs := w.values("dst"), w.values("x"), w.values("y"), w.pair(-1, 1)
	w.each(func() {
		u, v := w.load(x, current), w.load(y, current)
		re, im := w.named("VTRN1", "S4", w.vector(), v, v), w.named("VTRN2", "S4", v, v, v)
		w.store(w.fmla(w.timesImaginary(u, w.word(fmul, im, im, signs)), u, re), dst, current)
	})
}

func (w *neonSweep) turn() {
	dst, x, signs := w.values("dst"), w.values("x"), w.pair(-1, 1)
	w.each(func() { w.store(w.timesImaginary(w.load(x, current), signs), dst, current) })
}

func (w *neonSweep) logarithm() {
	dst, x := w.values("dst"), w.values("x")
	smallest, rootHalf, one, ln2 := w.constant(0x1p-126), w.constant(math.Sqrt2/2), w.constant(1), w.constant(math.Ln2)
	series := []vec{w.constant(2. / 7), w.constant(2. / 5), w.constant(2. / 3), w.constant(2)}
	m, exponent, s, t := w.vector(), w.vector(), w.vector(), w.vector()
	w.each(func() {
		v := w.load(x, current)
		w.word(fmax, m, v, smallest)
		w.word(fsub, v, v, v)
		w.word(sshr23, exponent, w.named("VSUB", "S4", exponent, m, rootHalf))
		w.emit("VSHL $23, V%d.S4, V%d.S4", exponent, t)
		w.named("VSUB", "S4", m, m, t)
		w.word(fdiv, s, w.word(fsub, s, m, one), w.word(fadd, t, m, one))
		w.word(fmul, t, s, s)
		sum := series[0]
		for _, coefficient := range series[1:] {
			sum = w.fmla(w.copy(w.vector(), coefficient), sum, t)
		}
		w.store(w.fmla(w.fmla(v, s, sum), w.word(scvtf, exponent, exponent), ln2), dst, current)
	})
}

func (w *neonSweep) affine() {
	dst, x, plus, floor := w.values("dst"), w.values("x"), w.values("plus"), w.broadcast("floor")
	scales, shifts := w.values("scale"), w.values("shift")
	w.each(func() {
		scale, shift := w.load(scales, current), w.load(shifts, current)
		w.eachRow(func(offset gp) {
			v := w.fmla(w.copy(w.vector(), shift), w.load(x, offset), scale)
			w.emit("CBZ R%d, floor", plus)
			w.word(fadd, v, v, w.load(plus, offset))
			w.mark("floor")
			w.store(w.word(fmax, v, v, floor), dst, offset)
		})
	})
}

func (w *neonSweep) moments() {
	sums, dots, x, y := w.values("sum"), w.values("dot"), w.values("x"), w.values("y")
	xCentres, yCentres := w.values("xCentre"), w.values("yCentre")
	w.each(func() {
		sum, dot, xCentre, yCentre := w.load(sums, current), w.load(dots, current), w.load(xCentres, current), w.load(yCentres, current)
		w.eachRow(func(offset gp) {
			u, v := w.load(x, offset), w.load(y, offset)
			w.word(fadd, sum, sum, w.word(fsub, u, u, xCentre))
			w.fmla(dot, u, w.word(fsub, v, v, yCentre))
		})
		w.store(sum, sums, current)
		w.store(dot, dots, current)
	})
}

func (w *neonSweep) gate() {
	dst, x, by, zero := w.values("dst"), w.values("x"), w.values("by"), w.zero()
	w.each(func() {
		mask := w.load(by, current)
		w.store(w.named("VAND", "B16", mask, w.word(fcmgt, mask, mask, zero), w.load(x, current)), dst, current)
	})
}

func (w *neonSweep) maximum() {
	dst, x, lowest, zero := w.values("dst"), w.values("x"), w.constant(float32(math.Inf(-1))), w.zero()
	w.each(func() {
		best, nan := w.copy(w.vector(), lowest), w.zero()
		w.eachInWindow(func(offset gp) {
			v := w.load(x, offset)
			w.word(fmax, best, best, v)
			w.fmla(nan, v, zero)
		})
		w.store(w.word(fadd, best, best, nan), dst, current)
	})
}

func (w *neonSweep) route() {
	dx, dy, x, y := w.values("dx"), w.values("dy"), w.values("x"), w.values("y")
	w.each(func() {
		left, best := w.load(dy, current), w.load(y, current)
		w.eachInWindow(func(offset gp) {
			share := w.load(x, offset)
			w.named("VAND", "B16", share, w.word(fcmeq, share, share, best), left)
			w.named("VEOR", "B16", left, left, share)
			w.store(w.word(fadd, share, share, w.load(dx, offset)), dx, offset)
		})
	})
}

func (w *neonSweep) adam() {
	weights, gradient, means, squares := w.values("weights"), w.values("gradient"), w.values("mean"), w.values("square")
	beta1, beta2, rate := w.broadcast("beta1"), w.broadcast("beta2"), w.broadcast("rate")
	epsilon, keep, tiny := w.broadcast("epsilon"), w.broadcast("keep"), w.broadcast("tiny")
	w.each(func() {
		mean := w.load(gradient, current)
		square := w.fmla(w.fmla(w.copy(w.vector(), tiny), mean, mean), w.load(squares, current), beta2)
		w.store(w.fmla(w.word(fadd, mean, mean, tiny), w.load(means, current), beta1), means, current)
		w.store(square, squares, current)
		w.word(fdiv, mean, mean, w.word(fadd, square, w.word(fsqrt, square, square), epsilon))
		weight := w.load(weights, current)
		w.store(w.named("VFMLS", "S4", w.word(fmul, weight, weight, keep), mean, rate), weights, current)
	})
}

func (a *arm) transpose() {
	const dst, dstStride, src, srcStride, left, row gp = 0, 1, 2, 3, 4, 5
	a.function(transposeName, transposeSignature)
	for register, name := range []string{"dst", "dstStride", "src", "srcStride", "blocks"} {
		a.fetch(name, gp(register))
	}
	a.emit("LSL $1, R%d", left)
	a.mark("columns") // four at a time
	a.emit("MOVD R%d, R%d", src, row)
	for i := range 8 {
		a.emit("FMOVQ (R%d), F%d", row, i)
		a.emit("ADD R%d, R%d", srcStride, row)
	}
	for i := vec(0); i < 8; i += 2 {
		a.named("VTRN1", "S4", 8+i, i, i+1)
		a.named("VTRN2", "S4", 9+i, i, i+1)
	}
	for column := range vec(4) {
		join, pair := []string{"VTRN1", "VTRN2"}[column/2], 8+column%2
		a.emit("FSTPQ (F%d, F%d), (R%d)", a.named(join, "D2", 0, pair, pair+2), a.named(join, "D2", 1, pair+4, pair+6), dst)
		a.emit("ADD R%d, R%d", dstStride, dst)
	}
	a.emit("ADD $%d, R%d", neonBytes, src)
	a.emit("SUBS $1, R%d", left)
	a.emit("BNE columns")
	a.emit("RET")
}
