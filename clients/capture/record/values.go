package record

import (
	"encoding/binary"
	"math/bits"
)

// Int16Pairs fills dst from little-endian (real, imaginary) pairs.
func Int16Pairs(dst []complex64, data []byte) {
	data = data[:4*len(dst)]
	for i := range dst {
		pair := binary.LittleEndian.Uint32(data[4*i:])
		dst[i] = complex(float32(int16(pair)), float32(int16(pair>>16)))
	}
}

// SwapParts exchanges the real and imaginary part of each value.
func SwapParts(values []complex64) {
	for i, v := range values {
		values[i] = complex(imag(v), real(v))
	}
}

// Power is the mean squared magnitude of values.
func Power(values []complex64) float32 {
	var re, im float32
	for _, v := range values {
		re, im = re+real(v)*real(v), im+imag(v)*imag(v)
	}
	return (re + im) / float32(len(values))
}

// ByteOrder is a byte order that is chosen at run time. Unlike those of [binary.ByteOrder], its methods are inlined.
type ByteOrder bool

// The byte orders.
const (
	LittleEndian ByteOrder = false
	BigEndian    ByteOrder = true
)

// Uint16 reads the first two bytes.
func (o ByteOrder) Uint16(data []byte) uint16 {
	value := binary.LittleEndian.Uint16(data)
	if o == BigEndian {
		return bits.ReverseBytes16(value)
	}
	return value
}

// Uint32 reads the first four bytes.
func (o ByteOrder) Uint32(data []byte) uint32 {
	value := binary.LittleEndian.Uint32(data)
	if o == BigEndian {
		return bits.ReverseBytes32(value)
	}
	return value
}
