package record

import (
	"encoding/binary"
	"math/bits"
)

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
