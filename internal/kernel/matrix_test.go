package kernel

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func (a *arena) matrix(rows, cols int) Matrix {
	stride := cols + a.size("gap", 0, 3)
	return Strided(a.floats(max(0, (rows-1)*stride+cols)), rows, cols, stride)
}

func (m Matrix) at(i, j int) *float32 { return &m.Data[i*m.RowStride+j*m.ColStride] }

func (a *arena) checkGemm(m, k, n int) {
	left, right, c := a.matrix(m, k), a.matrix(k, n), a.matrix(m, n)
	if rapid.Bool().Draw(a.T, "transposed") {
		left = a.matrix(k, m).T()
	}
	add := rapid.Bool().Draw(a.T, "add")
	want := Strided(slices.Clone(c.Data), m, n, c.RowStride)
	for i := range m {
		for j := range n {
			var sum float64
			if add {
				sum = float64(*c.at(i, j))
			}
			for l := range k {
				sum += float64(*left.at(i, l)) * float64(*right.at(l, j))
			}
			*want.at(i, j) = float32(sum)
		}
	}
	if add {
		GemmAdd(c, left, right)
	} else {
		Gemm(c, left, right)
	}
	a.near(c.Data, want.Data, 2e-4)
}

func TestGemm(t *testing.T) {
	property(t, func(a *arena) {
		a.checkGemm(a.size("m", 0, 60), a.size("k", 0, 40), a.size("n", 0, 150))
		a.checkGemm(a.size("m", 1, 3), blockTerms+a.size("k", -1, 9), a.size("n", 1, 20))
		for m := 1; m <= 8; m++ { // so that every tile is met
			a.checkGemm(m, 1+a.random.IntN(9), 1+a.random.IntN(64))
		}
	})
}

func checkPlan[T Weight](a *arena, convert func(float32) T) {
	const bRows, bStride = 20, 80
	rows, columns, step := a.size("rows", 1, 120), 1+a.random.IntN(bStride), a.size("step", 1, 3)
	patterns := make([][]Span, a.size("patterns", 1, 12))
	for i := range patterns {
		for range a.random.IntN(4) {
			patterns[i] = append(patterns[i], Span{A: a.random.IntN(9), B: a.random.IntN(9), Len: 1 + a.random.IntN(11)})
		}
	}
	spans := func(dst []Span, row int) []Span {
		for _, s := range patterns[row%len(patterns)] {
			dst = append(dst, Span{A: s.A + row, B: s.B, Len: s.Len})
		}
		return dst
	}
	o := Operands[T]{
		C: a.floats(rows * columns), A: a.floats(rows + 40),
		CStride: columns, BStride: bStride, Columns: columns, Add: rapid.Bool().Draw(a.T, "add"),
	}
	for _, v := range a.floats(bRows * bStride) {
		o.B = append(o.B, convert(v))
	}
	want := slices.Clone(o.C)
	if !o.Add {
		clear(want)
	}
	for i := range want {
		for _, s := range spans(nil, i/columns) {
			for k := range s.Len {
				want[i] += o.A[s.A+k*step] * widen(o.B[(s.B+k)*bStride+i%columns], halfValues())
			}
		}
	}
	o.Run(NewPlan(rows, step, spans))
	a.near(o.C, want, 1e-4)
}

func TestPlan(t *testing.T) {
	property(t, func(a *arena) {
		checkPlan(a, func(v float32) float32 { return v })
		checkPlan(a, toHalf)
	})
}

func TestTranspose(t *testing.T) {
	property(t, func(a *arena) {
		rows, cols := a.size("rows", 0, 40), a.size("cols", 0, 40)
		src, dst := a.matrix(rows, cols), a.matrix(cols, rows)
		want := Strided(slices.Clone(dst.Data), cols, rows, dst.RowStride)
		for i := range rows * cols {
			*want.at(i%cols, i/cols) = *src.at(i/cols, i%cols)
		}
		Transpose(dst, src)
		a.near(dst.Data, want.Data, 0)
	})
}

func TestHalf(t *testing.T) {
	for x, want := range map[float32]Half{1: 0x3c00, -2: 0xc000, 0x1p-24: 1, 65504: 0x7bff, 1e9: 0x7bff, 1e-9: 0} {
		if got := toHalf(x); got != want {
			t.Errorf("toHalf(%g) = %#x, want %#x", x, got, want)
		}
	}
	for h := range Half(0x7bff) {
		low, high := h.Float32(), (h + 1).Float32()
		middle := (low + high) / 2
		got := [...]Half{toHalf(-low), toHalf(math.Nextafter32(middle, 0)), toHalf(middle), toHalf(math.Nextafter32(middle, high))}
		if want := [...]Half{h | 0x8000, h, h + h&1, h + 1}; got != want {
			t.Fatalf("between %g and %g: rounded to %x, want %x", low, high, got, want)
		}
	}
}

func TestRound(t *testing.T) {
	property(t, func(a *arena) {
		x := a.floats(a.random.IntN(100))
		for i := range x {
			x[i] *= float32(math.Exp2(float64(a.random.IntN(50) - 30)))
		}
		got := make([]Half, len(x)+16)
		want := slices.Clone(got)
		for i, v := range x {
			want[i] = toHalf(v)
		}
		if Round(got[:len(x)], x); !slices.Equal(got, want) {
			a.Fatalf("rounded to %x, want %x", got, want)
		}
	})
}

func BenchmarkGemm(b *testing.B) {
	atEachLevel(b, func(b *testing.B) {
		for _, shape := range [][3]int{{1, 484, 64}, {4, 484, 64}, {128, 212, 64}, {32, 64, 32}, {256, 256, 256}} {
			m, k, n := shape[0], shape[1], shape[2]
			b.Run(fmt.Sprintf("%dx%dx%d", m, k, n), func(b *testing.B) {
				c, x, y := Dense(Aligned[float32](m*n), m, n), Dense(Aligned[float32](m*k), m, k), Dense(Aligned[float32](k*n), k, n)
				for b.Loop() {
					Gemm(c, x, y)
				}
				b.ReportMetric(float64(2*m*k*n*b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
			})
		}
	})
}

func TestComplexProduct(t *testing.T) {
	property(t, func(a *arena) {
		m, k, n := a.size("m", 1, 9), a.size("k", 1, 9), 1+a.random.IntN(40)
		x, y, got, want := a.complexes(m*k), a.complexes(k*(n+1)), a.complexes(m*n), make([]complex64, m*n)
		for i := range want {
			for l := range k {
				want[i] += x[i/n*k+l] * y[l*(n+1)+i%n]
			}
		}
		Gemm(Complex(got, m, n, n), Complex(x, m, k, k), ComplexFactor(a.floats(4*k*n), Complex(y, k, n, n+1)))
		a.near(Floats(got), Floats(want), 1e-4)
	})
}
