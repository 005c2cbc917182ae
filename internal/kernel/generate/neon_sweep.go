package main

import "math"

// neonSweep emits a routine's pass over its values.
type neonSweep struct {
	*arm
	vectors  vec
	generals gp
}

// The offsets are in bytes: of the current vector, of the end of the whole vectors, and of the end of a row.
const (
	current gp = iota
	wholeEnd
	rowEnd
	scratch
	firstFree
)

func (a *arm) routine(r routine) {
	a.function(r.name, r.signature())
	a.emit("MOVD ZR, R%d", current)
	a.emit("MOVBU ·level(SB), R%d", scratch)
	a.emit("CBZ R%d, end", scratch)
	a.fetch("n", rowEnd)
	a.emit("LSL $2, R%d", rowEnd)
	a.emit("ANDS $-%d, R%d, R%d", neonBytes, rowEnd, wholeEnd)
	a.emit("BEQ end")
	r.neon(&neonSweep{arm: a, generals: firstFree})
	a.mark("end")
	a.emit("LSR $2, R%d", current)
	a.emit("MOVD R%d, %s", current, address(a.signature.Results().Lookup("done")).Asm())
	a.emit("RET")
}

func (w *neonSweep) vector() vec {
	w.vectors++
	return w.vectors - 1
}

func (w *neonSweep) general() gp {
	w.generals++
	return w.generals - 1
}

// values holds the base of a slice parameter.
func (w *neonSweep) values(name string) gp {
	base := w.general()
	w.fetch(name, base)
	return base
}

func (w *neonSweep) load(base, offset gp) vec { return w.word(ldr, w.vector(), vec(base), vec(offset)) }

func (w *neonSweep) store(v vec, base, offset gp) { w.word(str, v, vec(base), vec(offset)) }

func (w *neonSweep) zero() vec { return w.clear(w.vector()) }

func (w *neonSweep) broadcast(name string) vec {
	v := w.vector()
	w.emit("FMOVS %s, F%d", w.argument(name), v)
	w.emit("VDUP V%d.S[0], V%[1]d.S4", v)
	return v
}

// pair repeats two values, as a complex number's parts.
func (w *neonSweep) pair(even, odd float32) vec {
	v := w.vector()
	w.emit("MOVD $%#x, R%d", uint64(math.Float32bits(odd))<<32|uint64(math.Float32bits(even)), scratch)
	w.emit("VDUP R%d, V%d.D2", scratch, v)
	return v
}

func (w *neonSweep) constant(value float32) vec { return w.pair(value, value) }

func (w *neonSweep) advance() { w.emit("ADD $%d, R%d", neonBytes, current) }

// each repeats a body for every vector that is left, of which there must be one.
func (w *neonSweep) each(body func()) {
	w.mark("each")
	body()
	w.advance()
	w.emit("CMP R%d, R%d", wholeEnd, current)
	w.emit("BLT each")
}

// reduce sums some quantities over x and y in several chains, to hide latency, and leaves
// the sums of their even and odd lanes at the parameter sums.
func (w *neonSweep) reduce(outputs int, add func(sums []vec, x, y vec)) {
	const unroll = 4
	var sums [unroll][]vec
	for i := range sums {
		for range outputs {
			sums[i] = append(sums[i], w.zero())
		}
	}
	x, y, to, unrolledEnd := w.values("x"), w.values("y"), w.values("sums"), w.general()
	step := func(chain int) { add(sums[chain], w.load(x, current), w.load(y, current)) }
	w.emit("ANDS $-%d, R%d, R%d", unroll*neonBytes, wholeEnd, unrolledEnd)
	w.emit("BEQ each")
	w.mark("unrolled")
	for chain := range sums {
		step(chain)
		w.advance()
	}
	w.emit("CMP R%d, R%d", unrolledEnd, current)
	w.emit("BLT unrolled")
	w.emit("CMP R%d, R%d", wholeEnd, current)
	w.emit("BEQ summed")
	w.each(func() { step(0) })
	w.mark("summed")
	for output, total := range sums[0] {
		for _, chain := range sums[1:] {
			w.word(fadd, total, total, chain[output])
		}
		w.word(fadd, total, total, w.named("VTRN2", "D2", w.vector(), total, total))
		w.emit("FMOVD F%d, %d(R%d)", total, 8*output, to)
	}
}

// eachRow walks down the current columns of matrices with n columns and `size` values.
func (w *neonSweep) eachRow(body func(offset gp)) {
	offset, size := w.general(), w.values("size")
	w.emit("MOVD R%d, R%d", current, offset)
	w.mark("row")
	body(offset)
	w.emit("ADD R%d, R%d", rowEnd, offset)
	w.emit("CMP R%d<<2, R%d", size, offset)
	w.emit("BLT row")
}

// eachInWindow visits the offsets in the window parameter.
func (w *neonSweep) eachInWindow(body func(offset gp)) {
	next, left, offset := w.values("window"), w.general(), w.general()
	w.emit("MOVD %s, R%d", address(w.signature.Params().Lookup("window").Len()).Asm(), left)
	w.mark("window")
	w.emit("MOVD.P 8(R%d), R%d", next, offset)
	w.emit("ADD R%d<<2, R%d, R%[1]d", offset, current)
	body(offset)
	w.emit("SUBS $1, R%d", left)
	w.emit("BNE window")
}
