package capturetest

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/phyauth/phyauth/api/csi"
)

// Nexmon's codes for its chips.
const (
	BCM4339    = 0x0001
	BCM43455c0 = 0x0065
	BCM4358    = 0x0003
	BCM4366c0  = 0x006a
)

// Nexmon writes that firmware's datagrams.
type Nexmon struct {
	Chip uint16
	// Tones is the capture's width: 64, 128 or 256. Those that a frame lacks hold noise, or junk around the centre.
	Tones                 int
	OldHeader, ForkHeader bool
}

// Datagrams returns one for each core and stream.
func (e Nexmon) Datagrams(frame *csi.Frame) (datagrams [][]byte) {
	noise := rand.New(rand.NewPCG(uint64(frame.Time.UnixNano()), 2))
	for stream := range frame.Streams() {
		rx, tx := stream/frame.Tx, stream%frame.Tx
		data := slices.Concat([]byte{0x11, 0x11, 0xc4, 0x08}, address(frame), sequenceControl(frame))
		if e.ForkHeader {
			data = slices.Concat([]byte{0x11, 0x11, 0x11, 0x11}, macHeader(frame)[4:22], make([]byte, 6), []byte("abcdefghij"))
		} else if e.OldHeader {
			data[2], data[3] = 0x11, 0x11
		}
		data = le.AppendUint16(le.AppendUint16(le.AppendUint16(data, uint16(rx|tx<<3)), 0xe02a), e.Chip)
		for position := range e.Tones {
			k := int32((position+e.Tones/2)%e.Tones - e.Tones/2)
			v, found := value(frame, tx, rx, k)
			if _, fills80 := value(frame, tx, rx, -64); fills80 && len(frame.Subcarriers) > 200 {
				v = rotated(v, k, 80)
			}
			if !found && k >= 0 && k <= 2 {
				v = complex(250, -250)
			} else if !found {
				v = complex(float32(noise.IntN(5)-2), float32(noise.IntN(5)-2))
			}
			data = e.appendValue(data, v)
		}
		datagrams = append(datagrams, data)
	}
	return datagrams
}

func (e Nexmon) appendValue(data []byte, v complex64) []byte {
	part := func(x float32, signBit int) uint32 {
		return uint32(math.Abs(float64(x))) | math.Float32bits(x)>>31<<signBit
	}
	switch {
	case e.Chip == BCM4358:
		return le.AppendUint32(data, part(real(v), 8)<<14|part(imag(v), 8)<<5)
	case e.Chip == BCM4366c0:
		const minusThree = 0x3d
		return le.AppendUint32(data, part(8*real(v), 11)<<18|part(8*imag(v), 11)<<6|minusThree)
	case e.OldHeader:
		return appendPair(data, imag(v), real(v))
	default:
		return appendPair(data, real(v), imag(v))
	}
}
