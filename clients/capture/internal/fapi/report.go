package fapi

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/phyauth/phyauth/clients/capture/record"
)

const reportHeaderBytes = 9

// The representations of a report's values. The last is NVIDIA Aerial's own.
const (
	int8Pairs = iota
	int16Pairs
	float32Pairs
)

// report is the header of a normalised channel matrix.
type report struct {
	representation, antennas, ports, groupSize, groups int
}

// parseReport reads a header in whichever byte order gives a possible number of ports.
func parseReport(data []byte) (r report, ok bool) {
	const maxAntennas, maxPorts, maxBlocks = 1024, 8, 275
	if len(data) < reportHeaderBytes {
		return r, false
	}
	order := record.LittleEndian
	if data[3] == 0 {
		order = record.BigEndian
	}
	r = report{int(data[0]), int(order.Uint16(data[1:])), int(order.Uint16(data[3:])), int(order.Uint16(data[5:])), int(order.Uint16(data[7:]))}
	return r, r.representation <= float32Pairs && min(r.antennas, r.ports, r.groupSize, r.groups) > 0 &&
		r.antennas <= maxAntennas && r.ports <= maxPorts && max(r.groupSize, r.groups) <= maxBlocks && r.groupSize*(r.groups-1) < maxBlocks
}

func (r *report) size() int {
	return reportHeaderBytes + r.antennas*r.ports*r.groups*2<<r.representation
}

// decode fills dst from the report's values, which are little-endian whatever its header is.
func (r *report) decode(dst []complex64, data []byte) {
	switch data = data[reportHeaderBytes:]; r.representation {
	case int8Pairs:
		for i := range dst {
			dst[i] = complex(float32(int8(data[2*i])), float32(int8(data[2*i+1])))
		}
	case int16Pairs:
		record.Int16Pairs(dst, data)
	case float32Pairs:
		for i := range dst {
			pair := binary.LittleEndian.Uint64(data[8*i:])
			dst[i] = complex(math.Float32frombits(uint32(pair)), math.Float32frombits(uint32(pair>>32)))
		}
	}
}

// appendSwappedWords undoes OpenAirInterface's nFAPI path, which sends a report as big-endian 32-bit words.
func appendSwappedWords(dst, data []byte) []byte {
	start := len(dst)
	dst = append(dst, data[:len(data)&^3]...)
	words := dst[start:]
	for ; len(words) >= 8; words = words[8:] {
		binary.LittleEndian.PutUint64(words, bits.RotateLeft64(binary.BigEndian.Uint64(words), 32))
	}
	if len(words) >= 4 {
		binary.LittleEndian.PutUint32(words, binary.BigEndian.Uint32(words))
	}
	return dst
}
