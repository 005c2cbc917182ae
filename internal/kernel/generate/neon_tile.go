package main

import "fmt"

// neonTallest[v-1] is the most rows of v vectors. The shapes are those of AVX2, in vectors half as wide.
var neonTallest = []int{8, 8, 6, 6}

// The matrix kernel's general registers. Each row's start follows firstRow.
const (
	neonAOffset gp = iota
	neonBRow
	neonTerms
	neonSpan
	neonAStep
	neonBStride
	neonSpansLeft
	neonRows
	firstRow
	neonA, neonB, neonC, neonCStride gp = 19, 20, 21, 22
)

// neonTile is one shape of the matrix kernel. Its vector registers hold a row of b, values of a, and the sums.
type neonTile struct {
	*arm
	half          bool
	rows, vectors int
}

const firstOfA, firstSum vec = 4, 8

// tiles emits a function that branches to the tile of the shape asked for. NEON has no masks, so it takes whole vectors only.
func (a *arm) tiles(name string, half bool) {
	a.function(name, tileSignature(half, "vectors"))
	for i, name := range []string{"spans", "aStep", "bStride", "count", "rows"} {
		a.fetch(name, neonSpan+gp(i))
	}
	for i, name := range []string{"a", "b", "c", "cStride"} {
		a.fetch(name, neonA+gp(i))
	}
	// Until a tile starts, the first two registers are free for its shape.
	a.fetch("vectors", 0)
	a.fetch("height", 1)
	a.emit("ADD R0<<4, R1, R0")
	var all []neonTile
	for vectors := len(neonTallest); vectors > 0; vectors-- {
		for rows := neonTallest[vectors-1]; rows > 0; rows-- {
			all = append(all, neonTile{a, half, rows, vectors})
			a.emit("CMP $%d, R0", vectors<<4+rows)
			a.emit("BEQ %s", all[len(all)-1].label("tile"))
		}
	}
	a.emit("UNDEF")
	for _, t := range all {
		t.sumSpans()
		t.store()
	}
}

func (t neonTile) label(name string) string { return fmt.Sprintf("%s%dx%d", name, t.rows, t.vectors) }

func (t neonTile) sum(row, vector int) vec { return firstSum + vec(row*t.vectors+vector) }

// list names a run of vector registers, as loads and stores take them.
func list(first vec, count int, lanes string) string {
	registers := ""
	for i := range vec(count) {
		registers += fmt.Sprintf(", V%d.%s", first+i, lanes)
	}
	return "[" + registers[2:] + "]"
}

func (t neonTile) sumSpans() {
	t.mark(t.label("tile"))
	for row := range t.rows {
		t.emit("MOVD %d(R%d), R%d", row*rowBytes, neonRows, firstRow+gp(row))
		t.emit("ADD R%d<<2, R%d, R%[1]d", firstRow+gp(row), neonA)
		for vector := range t.vectors {
			t.clear(t.sum(row, vector))
		}
	}
	t.mark(t.label("span"))
	t.emit("LDP (R%d), (R%d, R%d)", neonSpan, neonAOffset, neonBRow)
	t.emit("MOVD 16(R%d), R%d", neonSpan, neonTerms)
	t.emit("LSL $2, R%d", neonAOffset)
	t.emit("MADD R%d, R%d, R%d, R%[3]d", neonBStride, neonB, neonBRow)
	t.mark(t.label("term"))
	t.term()
	t.emit("SUBS $1, R%d", neonTerms)
	t.emit("BNE %s", t.label("term"))
	t.emit("ADD $%d, R%d", spanBytes, neonSpan)
	t.emit("SUBS $1, R%d", neonSpansLeft)
	t.emit("BNE %s", t.label("span"))
}

// term adds the outer product of a column of a and a row of b.
func (t neonTile) term() {
	if t.half { // rows of halves are padded, so reading a whole register is safe
		t.emit("VLD1.P (R%d)(R%d), %s", neonBRow, neonBStride, list(firstOfA, (t.vectors+1)/2, "H8"))
		for vector := range vec(t.vectors) {
			t.word([]opcode{fcvtl, fcvtl2}[vector%2], vector, firstOfA+vector/2)
		}
	} else {
		t.emit("VLD1.P (R%d)(R%d), %s", neonBRow, neonBStride, list(0, t.vectors, "S4"))
	}
	for row := range t.rows {
		value := firstOfA + vec(row)%(firstSum-firstOfA)
		t.emit("FMOVS (R%d)(R%d), F%d", firstRow+gp(row), neonAOffset, value)
		for vector := range t.vectors {
			t.word(fmlaScalar, t.sum(row, vector), vec(vector), value)
		}
	}
	t.emit("ADD R%d, R%d", neonAStep, neonAOffset)
}

func (t neonTile) store() {
	const add, start = neonTerms, firstRow
	t.emit("MOVBU %s, R%d", t.argument("add"), add)
	for row := range t.rows {
		stored := t.label(fmt.Sprint("store", row, "of"))
		t.emit("MOVD %d(R%d), R%d", row*rowBytes+8, neonRows, start)
		t.emit("MADD R%d, R%d, R%d, R%[3]d", neonCStride, neonC, start)
		t.emit("CBZ R%d, %s", add, stored)
		t.emit("VLD1 (R%d), %s", start, list(0, t.vectors, "S4"))
		for vector := range t.vectors {
			t.word(fadd, t.sum(row, vector), t.sum(row, vector), vec(vector))
		}
		t.mark(stored)
		t.emit("VST1 %s, (R%d)", list(t.sum(row, 0), t.vectors, "S4"), start)
	}
	t.emit("RET")
}
