package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// atEachLevel runs f with every instruction set that this processor has.
func atEachLevel[T interface{ Run(string, func(T)) bool }](t T, f func(T)) {
	defer func(best uint8) { level = best }(level)
	for l := range level + 1 {
		level = l
		t.Run(InstructionSet(), f)
	}
}

// arena hands out random slices between guard values. The guards are NaN, so a
// stray read spoils the result, and check finds a stray write.
type arena struct {
	*rapid.T
	random *rand.Rand
	guards [][]float32
}

const guardBits = 0x7fc0beef

func (a *arena) floats(n int) []float32 {
	const guard = 67
	s := slices.Repeat([]float32{math.Float32frombits(guardBits)}, n+2*guard)
	for i := range n {
		s[guard+i] = float32(a.random.NormFloat64())
	}
	a.guards = append(a.guards, s[:guard], s[guard+n:])
	return s[guard : guard+n : guard+n]
}

func (a *arena) size(name string, least, most int) int {
	return rapid.IntRange(least, most).Draw(a.T, name)
}

func (a *arena) near(got, want []float32, tolerance float64) {
	a.Helper()
	for i := range want {
		if g, w := float64(got[i]), float64(want[i]); !(math.Abs(g-w) <= tolerance*max(1, math.Abs(w))) {
			a.Fatalf("value %d of %d is %g, want %g", i, len(want), g, w)
		}
	}
}

// property checks f with random shapes at each level.
func property(t *testing.T, f func(*arena)) {
	atEachLevel(t, rapid.MakeCheck(func(t *rapid.T) {
		a := &arena{T: t, random: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))}
		f(a)
		for _, v := range slices.Concat(a.guards...) {
			if math.Float32bits(v) != guardBits {
				t.Fatal("a guard value was overwritten")
			}
		}
	}))
}

func TestShortSlicesPanic(t *testing.T) {
	long, short := make([]float32, 64), make([]float32, 64)[:63]
	longC, shortC := make([]complex64, 64), make([]complex64, 64)[:63]
	square, cut := Dense(long, 8, 8), Dense(short, 8, 8)
	plan := NewPlan(8, 1, func(dst []Span, i int) []Span { return append(dst, Span{A: 8 * i, Len: 8}) })
	run := func(c, a, b []float32) {
		(&Operands[float32]{C: c, A: a, B: b, CStride: 8, BStride: 8, Columns: 8}).Run(plan)
	}
	for name, call := range map[string]func(){
		"Gemm c":      func() { Gemm(cut, square, square) },
		"Gemm a":      func() { Gemm(square, cut, square) },
		"Gemm b":      func() { Gemm(square, square, cut) },
		"Gemm shape":  func() { Gemm(square, Dense(long, 8, 4), square) },
		"Gemm stride": func() { Gemm(square, square, square.T()) },
		"Transpose":   func() { Transpose(cut, square) },
		"Run c":       func() { run(short, long, long) },
		"Run a":       func() { run(long, short, long) },
		"Run b":       func() { run(long, long, short) },
		"Dot":         func() { Dot(long, short) },
		"Axpy":        func() { Axpy(long, 1, short) },
		"Log":         func() { Log(long, short) },
		"ConjDot":     func() { ConjDot(longC, shortC) },
		"Blend":       func() { Blend(longC, 1, 1, shortC) },
		"Mul":         func() { Mul(longC, longC, shortC) },
		"Affine":      func() { Affine(long, long, long[:16], long[:16], short, 0) },
		"Affine rows": func() { Affine(short, long, long[:16], long[:16], nil, 0) },
		"Moments":     func() { Moments(long, long, long, long, short, long) },
		"Gate":        func() { Gate(long, long, short) },
		"Max":         func() { Max(long[:32], short, []int{0, 32}) },
		"Route":       func() { Route(short, long[:32], long, long, []int{0, 32}) },
		"Adam":        func() { AdamStep{}.Apply(long, long, long, short) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("no panic")
				}
			}()
			call()
		})
	}
}

func TestNothingAllocates(t *testing.T) {
	x, y, z := make([]float32, 400), make([]float32, 400), make([]complex64, 50)
	allocations := testing.AllocsPerRun(5, func() {
		Gemm(Dense(y, 20, 20), Dense(x, 20, 20).T(), Dense(x, 20, 20))
		Axpy(y, Dot(x, x), x)
		Log(y, x)
		Blend(z, 1, ConjDot(z, z), z)
		Mul(z, z, z)
	})
	if allocations > 0 {
		t.Errorf("%g allocations", allocations)
	}
}
