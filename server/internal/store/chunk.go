package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/phyauth/phyauth/api/csi"
)

// A chunk is a format byte and then frames, all little-endian. A frame is a byte of flags, a
// chunkLayout with its tones and receiver if they differ from the last frame's, a chunkTime if it
// has a time, and its values: as int16 where that loses nothing, else as float32.
const chunkFormat = 1

const (
	flagLayout = 1 << iota
	flagTime
	flagComplex
	flagInt16
	flagMalicious
)

type chunkLayout struct {
	Radio, Tx, Rx, Tones, ReceiverBytes int32
	SpacingHz                           float64
}

type chunkTime struct {
	Seconds int64
	Nanos   int32
}

// chunkWriter packs checked frames. Its zero value is an empty chunk.
type chunkWriter struct {
	data     []byte
	layout   csi.Layout
	receiver string
	values   []float32
}

func (w *chunkWriter) reset() { w.data, w.layout = w.data[:0], csi.Layout{} }

func (w *chunkWriter) add(frame *csi.Frame, malicious bool) {
	if len(w.data) == 0 {
		w.data = append(w.data, chunkFormat)
	}
	w.values = append(w.values[:0], frame.Amplitude...)
	for _, v := range frame.IQ {
		w.values = append(w.values, real(v), imag(v))
	}
	flags := flagIf(!frame.Equal(w.layout) || frame.Receiver != w.receiver, flagLayout) |
		flagIf(!frame.Time.IsZero(), flagTime) | flagIf(frame.HasPhase(), flagComplex) |
		flagIf(!slices.ContainsFunc(w.values, needsFloat), flagInt16) | flagIf(malicious, flagMalicious)
	w.data = append(w.data, flags)
	if flags&flagLayout != 0 {
		w.layout, w.receiver = frame.Layout, frame.Receiver
		w.put(chunkLayout{
			Radio: int32(frame.Radio), Tx: int32(frame.Tx), Rx: int32(frame.Rx), Tones: int32(len(frame.Subcarriers)),
			ReceiverBytes: int32(len(frame.Receiver)), SpacingHz: frame.SpacingHz,
		})
		w.put(frame.Subcarriers)
		w.data = append(w.data, frame.Receiver...)
	}
	if flags&flagTime != 0 {
		w.put(chunkTime{Seconds: frame.Time.Unix(), Nanos: int32(frame.Time.Nanosecond())})
	}
	if flags&flagInt16 == 0 {
		w.put(w.values)
		return
	}
	for _, v := range w.values {
		w.data = binary.LittleEndian.AppendUint16(w.data, uint16(int16(v)))
	}
}

func (w *chunkWriter) put(value any) {
	w.data, _ = binary.Append(w.data, binary.LittleEndian, value) // fails only for types without a fixed size
}

func flagIf(condition bool, flag byte) byte {
	if condition {
		return flag
	}
	return 0
}

func needsFloat(v float32) bool { return float32(int16(v)) != v }

var errChunkCut = errors.New("they end in mid-frame")

// read appends each of the chunk's frames to the list of its kind.
func (c Chunk) read(genuine, malicious *[]csi.Frame) error {
	switch {
	case checksum(c.Data) != c.Checksum:
		return errors.New("their checksum is wrong")
	case len(c.Data) == 0 || c.Data[0] != chunkFormat:
		return fmt.Errorf("they are not in format %d", chunkFormat)
	}
	rest := bytes.NewBuffer(c.Data[1:])
	var last csi.Frame
	for rest.Len() > 0 {
		flags := rest.Next(1)[0]
		frame := csi.Frame{Layout: last.Layout, Receiver: last.Receiver}
		if flags&flagLayout != 0 {
			if err := readLayout(rest, &frame); err != nil {
				return err
			}
		}
		if flags&flagTime != 0 {
			var stamp chunkTime
			if binary.Read(rest, binary.LittleEndian, &stamp) != nil {
				return errChunkCut
			}
			frame.Time = time.Unix(stamp.Seconds, int64(stamp.Nanos)).UTC()
		}
		if err := readValues(rest, flags, &frame); err != nil {
			return err
		}
		if flags&flagMalicious != 0 {
			*malicious = append(*malicious, frame)
		} else {
			*genuine = append(*genuine, frame)
		}
		last = frame
	}
	return nil
}

func readLayout(rest *bytes.Buffer, frame *csi.Frame) error {
	var stored chunkLayout
	if binary.Read(rest, binary.LittleEndian, &stored) != nil || stored.Tones < 0 || stored.ReceiverBytes < 0 ||
		4*int64(stored.Tones)+int64(stored.ReceiverBytes) > int64(rest.Len()) {
		return errChunkCut
	}
	frame.Layout = csi.Layout{
		Radio: csi.Radio(stored.Radio), Tx: int(stored.Tx), Rx: int(stored.Rx),
		Subcarriers: make([]int32, stored.Tones), SpacingHz: stored.SpacingHz,
	}
	if err := binary.Read(rest, binary.LittleEndian, frame.Subcarriers); err != nil {
		return err
	}
	frame.Receiver = string(rest.Next(int(stored.ReceiverBytes)))
	return frame.Layout.Check()
}

func readValues(rest *bytes.Buffer, flags byte, frame *csi.Frame) error {
	numbers, width := frame.Values(), 4
	if flags&flagComplex != 0 {
		numbers *= 2
	}
	if flags&flagInt16 != 0 {
		width = 2
	}
	data := rest.Next(numbers * width)
	if len(data) < numbers*width {
		return errChunkCut
	}
	number := func(i int) float32 {
		if width == 2 {
			return float32(int16(binary.LittleEndian.Uint16(data[2*i:])))
		}
		return math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:]))
	}
	if flags&flagComplex == 0 {
		frame.Amplitude = make([]float32, numbers)
		for i := range frame.Amplitude {
			frame.Amplitude[i] = number(i)
		}
		return nil
	}
	frame.IQ = make([]complex64, numbers/2)
	for i := range frame.IQ {
		frame.IQ[i] = complex(number(2*i), number(2*i+1))
	}
	return nil
}

// FrameBytes is what a frame's values take in memory, which is what the limits count.
func FrameBytes(frame *csi.Frame) int64 { return int64(8*len(frame.IQ) + 4*len(frame.Amplitude)) }
