package picoscenes

import (
	"bytes"
	"math"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/record"
)

// signalMatrix is the form in which PicoScenes stores a software radio's values.
type signalMatrix struct {
	// sizes and strides are those of tone, stream, chain and matrix number.
	sizes, strides [4]int
	partBytes      int
	values         []byte
}

// unpackSoftwareRadio fills frame with the first of a frame's matrices.
func unpackSoftwareRadio(frame *csi.Frame, data, numbers []byte, tones int, spacingHz float64) error {
	matrix, ok := parseMatrix(data)
	if !ok || matrix.sizes[0] != tones || len(numbers) < 2*tones {
		return damaged("the software radio's matrix does not fit its header")
	}
	layout := csi.Layout{Radio: csi.WiFi, Tx: matrix.sizes[1], Rx: matrix.sizes[2], Subcarriers: make([]int32, tones), SpacingHz: spacingHz}
	for i := range tones {
		layout.Subcarriers[i] = int32(int16(le.Uint16(numbers[2*i:])))
	}
	values := record.ResetIQ(frame, layout)
	for i := range values {
		tone, rx, tx := i%tones, i/tones%layout.Rx, i/tones/layout.Rx
		at := 2 * (tone*matrix.strides[0] + tx*matrix.strides[1] + rx*matrix.strides[2])
		values[i] = complex(matrix.part(at), matrix.part(at+1))
	}
	return record.Check(frame)
}

func (m *signalMatrix) part(i int) float32 {
	if m.partBytes == 4 {
		return math.Float32frombits(le.Uint32(m.values[4*i:]))
	}
	return float32(math.Float64frombits(le.Uint64(m.values[8*i:])))
}

func parseMatrix(data []byte) (m signalMatrix, ok bool) {
	if len(data) < 5 || !bytes.HasPrefix(data, []byte("BBv")) || data[3] != '1' && data[3] != '2' {
		return m, false
	}
	sizeBytes, dimensions, rest := 4*int(data[3]-'0'), int(data[4]), data[5:]
	if dimensions > len(m.sizes) || len(rest) < dimensions*sizeBytes+4 {
		return m, false
	}
	m.sizes = [4]int{1, 1, 1, 1}
	count := 1
	for i := range dimensions {
		size := le.Uint32(rest[i*sizeBytes:])
		if size == 0 || uint64(size)*uint64(count) > uint64(len(data)) {
			return m, false
		}
		m.sizes[i], count = int(size), count*int(size)
	}
	kind := rest[dimensions*sizeBytes:]
	m.partBytes, m.values = int(kind[2])/8, kind[4:]
	firstFastest, stride := kind[3] == 'C', 1
	for i := range m.sizes {
		if !firstFastest {
			i = len(m.sizes) - 1 - i
		}
		m.strides[i], stride = stride, stride*m.sizes[i]
	}
	return m, kind[0] == 'C' && (kind[2] == 32 || kind[2] == 64) && len(m.values) >= 2*m.partBytes*count
}
