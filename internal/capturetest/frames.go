// Package capturetest writes frames as CSI tools do, for tests of what reads them. Each encoder
// follows its format's description, and shares only the tone plans with the readers.
package capturetest

import (
	"encoding/binary"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"net"
	"slices"
	"time"

	"github.com/phyauth/phyauth/api/csi"
)

// Bob is the sender of the frames that [Frames] makes.
const Bob = "02:00:5e:10:00:0b"

var le, be = binary.LittleEndian, binary.BigEndian

// Frames returns n frames, 10 ms apart from one second after the epoch, of a still channel with a few
// echoes and a little noise. The seed decides the channel. All parts are whole numbers that fit a byte.
func Frames(layout csi.Layout, n int, seed uint64) []csi.Frame {
	const echoes, longestDelay = 6, 300e-9
	random := rand.New(rand.NewPCG(seed, 1))
	channel := make([]complex128, layout.Values())
	for row := range slices.Chunk(channel, len(layout.Subcarriers)) {
		for echo := range echoes {
			gain, delay := cmplx.Rect(45/float64(1+echo), 2*math.Pi*random.Float64()), longestDelay*(float64(echo)+random.Float64())/echoes
			for i, k := range layout.Subcarriers {
				row[i] += gain * cmplx.Rect(1, -2*math.Pi*float64(k)*layout.SpacingHz*delay)
			}
		}
	}
	frames := make([]csi.Frame, n)
	for i := range frames {
		frames[i] = csi.Frame{Layout: layout, Source: Bob, Time: time.UnixMilli(1000 + 10*int64(i))}
		turn := cmplx.Rect(1, 2*math.Pi*random.Float64())
		for _, v := range channel {
			v = v*turn + complex(random.NormFloat64(), random.NormFloat64())
			frames[i].IQ = append(frames[i].IQ, complex(float32(int(real(v))), float32(int(imag(v)))))
		}
	}
	return frames
}

// Each returns the records that encode makes of frames.
func Each(frames []csi.Frame, encode func(*csi.Frame) []byte) [][]byte {
	records := make([][]byte, len(frames))
	for i := range frames {
		records[i] = encode(&frames[i])
	}
	return records
}

// File returns those records one after another.
func File(frames []csi.Frame, encode func(*csi.Frame) []byte) []byte {
	return slices.Concat(Each(frames, encode)...)
}

func value(frame *csi.Frame, tx, rx int, tone int32) (complex64, bool) {
	i, found := slices.BinarySearch(frame.Subcarriers, tone)
	if !found {
		return 0, false
	}
	return frame.IQ[(tx*frame.Rx+rx)*len(frame.Subcarriers)+i], true
}

func appendPair(dst []byte, first, second float32) []byte {
	return le.AppendUint16(le.AppendUint16(dst, uint16(int16(first))), uint16(int16(second)))
}

func address(frame *csi.Frame) []byte {
	mac, _ := net.ParseMAC(frame.Source)
	return append(mac, make([]byte, 6-len(mac))...)
}

// macHeader is that of a data frame, or of an ACK if the frame has no source.
func macHeader(frame *csi.Frame) []byte {
	receiver := []byte{2, 9, 9, 9, 9, 9}
	if frame.Source == "" {
		return slices.Concat([]byte{0xd4, 0, 0, 0}, receiver, receiver)
	}
	return slices.Concat([]byte{0x08, 0, 0, 0}, receiver, address(frame), receiver, sequenceControl(frame))
}

func sequenceControl(frame *csi.Frame) []byte {
	return le.AppendUint16(nil, uint16(frame.Sequence.Number<<4))
}

// bitWriter packs the least significant bit first.
type bitWriter struct {
	data []byte
	used int
}

func (w *bitWriter) write(number float32, bits int) {
	for bit := range bits {
		if w.used%8 == 0 {
			w.data = append(w.data, 0)
		}
		w.data[w.used/8] |= byte(int(number)>>bit&1) << (w.used % 8)
		w.used++
	}
}
