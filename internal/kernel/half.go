package kernel

import (
	"math"
	"unsafe"
)

// Half is a finite IEEE 754 binary16 number. Served weights take this form,
// because scoring one frame is bound by the time it takes to fetch them.
type Half uint16

// Weight is a type that the matrix kernel's right operand may have.
type Weight interface{ float32 | Half }

const (
	largestHalf = 65504
	halfBias    = 0x1p112 // the ratio of the two formats' exponent biases
)

// Round sets dst to the nearest Half of each x, and saturates rather than overflow. x must hold no NaN.
func Round(dst []Half, x []float32) {
	need(len(dst), len(x))
	for i := roundSIMD(len(dst), (*uint16)(unsafe.SliceData(dst)), x); i < len(dst); i++ {
		dst[i] = toHalf(x[i])
	}
}

func toHalf(x float32) Half {
	sign := Half(math.Float32bits(x)>>16) & 0x8000
	size := min(math.Abs(float64(x)), largestHalf)
	if size < 0x1p-14 {
		return sign | Half(math.RoundToEven(size*0x1p24))
	}
	bits := math.Float32bits(float32(size / halfBias))
	return sign | Half((bits+0xfff+bits>>13&1)>>13)
}

// Float32 returns h exactly.
func (h Half) Float32() float32 {
	return math.Float32frombits(uint32(int16(h))<<13&0x8fffe000) * halfBias
}

// IsFinite reports whether bits from outside are a valid Half.
func (h Half) IsFinite() bool { return h&0x7c00 != 0x7c00 }

func isHalf[T Weight]() bool { return unsafe.Sizeof(T(0)) == 2 }
