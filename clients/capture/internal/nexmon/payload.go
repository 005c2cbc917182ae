package nexmon

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"github.com/phyauth/phyauth/clients/capture/record"
)

// encoding is how a chip writes a value: two 16-bit integers, or a float with the given field sizes.
type encoding struct{ mantissaBits, exponentBits uint }

var (
	integers   = encoding{}
	floats4358 = encoding{9, 5}
	floats4366 = encoding{12, 6}

	chipsByName = map[string]encoding{"4339": integers, "43455c0": integers, "4358": floats4358, "4366c0": floats4366}
	// 0xdead is the filler of firmware from before the field existed. Only a bcm4358 is known to have written it.
	chipsByField = map[uint16]encoding{
		0x0001: integers, 0x0065: integers, 0xa6dc: integers, 0x0003: floats4358, 0xdead: floats4358, 0x006a: floats4366,
	}
)

const chipNames = "bcm4339, bcm43455c0, bcm4358 or bcm4366c0"

// chipNamed returns nil for an unknown name.
func chipNamed(name string) *encoding {
	if chip, ok := chipsByName[strings.TrimPrefix(strings.ToLower(name), "bcm")]; ok {
		return &chip
	}
	return nil
}

// CheckChip refuses a name that is neither empty nor a known chip's.
func CheckChip(name string) error {
	if name != "" && chipNamed(name) == nil {
		return fmt.Errorf("the chip %q is unknown; give %s", name, chipNames)
	}
	return nil
}

// payload is one datagram: the values of one receive core and one stream, in FFT order.
type payload struct {
	key          frameKey
	core, stream uint
	chip         encoding
	// oldHeader marks firmware that also wrote the imaginary part of an integer first.
	oldHeader bool
	values    []byte
}

// frameKey is the same in all datagrams of one Wi-Fi frame.
type frameKey struct {
	source             [6]byte
	sequence, chanspec uint16
	tones              int
}

func isPayload(data []byte) bool {
	return len(data) > headerBytes && data[0] == 0x11 && data[1] == 0x11
}

// headerBytes is the size of the usual header. A Raspberry Pi fork adds the other addresses.
const headerBytes, forkHeaderBytes = 18, 44

func parse(data []byte, chip *encoding) (payload, error) {
	le, source, sequence, fields := binary.LittleEndian, 4, 10, 12
	size := len(data) - headerBytes
	if isWidth(len(data) - forkHeaderBytes) {
		source, sequence, fields, size = 10, 24, 38, len(data)-forkHeaderBytes
	} else if stated := widthOf(le.Uint16(data[fields+2:])); !isWidth(size) && isWidth(stated) && stated < size {
		size = stated // the rest is a trailer, such as the chip's own receive status
	} else if !isWidth(size) {
		return payload{}, record.Skipf("Nexmon datagram of the wrong length", "%d bytes", len(data))
	}
	pair := uint(data[fields] | data[fields+1])
	p := payload{core: pair & 7, stream: pair >> 3 & 7, values: data[fields+6:][:size], oldHeader: fields == 12 && data[2] == 0x11 && data[3] == 0x11}
	p.key = frameKey{[6]byte(data[source:]), le.Uint16(data[sequence:]), le.Uint16(data[fields+2:]), size / 4}
	field := le.Uint16(data[fields+4:])
	named, known := chipsByField[field]
	if fields == 12 && isMask(data[2]) && isMask(data[3]) {
		p.core, p.stream, named, known = pair>>2&3, pair&3, floats4366, true
	}
	if p.chip = named; chip != nil {
		p.chip = *chip
	} else if !known {
		return p, &record.Skip{Reason: fmt.Sprintf("unknown Nexmon chip %#04x", field), Detail: "pass --chip with " + chipNames}
	}
	return p, nil
}

// isMask spots the header of the bcm4366c0's forks. In place of the signal strength, which is negative,
// it has masks of the cores and streams. It numbers each datagram as 4 x core + stream, and counts
// frames in place of naming the chip.
func isMask(b byte) bool { return b >= 1 && b <= 0x0f }

// isWidth reports whether so many bytes of values make 20, 40 or 80 MHz.
func isWidth(bytes int) bool { return bytes == 4*64 || bytes == 4*128 || bytes == 4*256 }

// widthOf returns the bytes of values in a channel. Its field counts 2 for 20 MHz, and one more for each doubling.
func widthOf(chanspec uint16) int { return 64 << (chanspec >> 11 & 7) }

// decode writes the values in ascending order of tone: tone k goes to k + len(dst)/2.
func (p *payload) decode(dst []complex64) {
	half := len(dst) / 2
	p.chip.decode(dst[half:], p.values)
	p.chip.decode(dst[:half], p.values[4*half:])
}

func (e encoding) decode(dst []complex64, data []byte) {
	if e == integers {
		record.Int16Pairs(dst, data)
		return
	}
	// From the lowest bit: the exponent, then magnitude and sign of the imaginary and of the real part.
	const signBit, exponentBias, fractionBits = 31, 127, 23
	toTop, magnitude := (32-e.exponentBits)&31, uint32(1)<<(e.mantissaBits-1)-1
	imagAt, realAt := e.exponentBits&31, (e.exponentBits+e.mantissaBits)&31
	imagSignToTop, realSignToTop := (32-realAt)&31, (32-realAt-e.mantissaBits)&31
	for i := range dst {
		word := binary.LittleEndian.Uint32(data[4*i:])
		scale := uint32(int32(word<<toTop)>>toTop+exponentBias) << fractionBits
		dst[i] = complex(
			float32(int32(word>>realAt&magnitude))*math.Float32frombits(scale|word<<realSignToTop&(1<<signBit)),
			float32(int32(word>>imagAt&magnitude))*math.Float32frombits(scale|word<<imagSignToTop&(1<<signBit)))
	}
}
