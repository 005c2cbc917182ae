package csi

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"
	"unsafe"

	"google.golang.org/protobuf/types/known/timestamppb"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
)

// parts views complex values as (real, imaginary) pairs.
func parts(values []complex64) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(values))), 2*len(values))
}

// Proto returns the frame as a message that shares no values with it. Receiver is left out,
// since it travels in the request.
func (f *Frame) Proto() *phyauthv1.Frame {
	message := &phyauthv1.Frame{
		Radio:       phyauthv1.Radio(f.Radio),
		Tx:          uint32(f.Tx),
		Rx:          uint32(f.Rx),
		Subcarriers: f.Subcarriers,
		SpacingHz:   f.SpacingHz,
		Source:      f.Source,
		Iq:          slices.Clone(parts(f.IQ)),
		Amplitude:   slices.Clone(f.Amplitude),
	}
	if !f.Time.IsZero() {
		message.Time = timestamppb.New(f.Time)
	}
	if f.Sequence.Known {
		message.Sequence = new(f.Sequence.Number)
	}
	return message
}

// SetProto fills f from a message, reusing f's value buffers, and checks it. What the message omits
// gets its default: the given radio, one antenna, the usual grid and the zero time.
func (f *Frame) SetProto(message *phyauthv1.Frame, radio Radio) error {
	if err := f.setValues(message); err != nil {
		return err
	}
	f.Source, f.Time = message.GetSource(), time.Time{}
	f.Sequence = Sequence{message.GetSequence(), message != nil && message.Sequence != nil}
	if stamp := message.GetTime(); stamp != nil {
		if !stamp.IsValid() {
			return invalid("time is out of range; give the capture time, or omit it")
		}
		f.Time = stamp.AsTime()
	}
	f.Layout = Layout{
		Radio:       cmp.Or(Radio(message.GetRadio()), radio),
		Tx:          int(min(max(message.GetTx(), 1), MaxValues+1)),
		Rx:          int(min(max(message.GetRx(), 1), MaxValues+1)),
		Subcarriers: message.GetSubcarriers(),
		SpacingHz:   message.GetSpacingHz(),
	}
	if err := f.defaultGrid(); err != nil {
		return err
	}
	return f.Check()
}

func (f *Frame) defaultGrid() error {
	n := len(f.Subcarriers)
	if n > 0 && f.SpacingHz != 0 {
		return nil
	}
	if n == 0 {
		values := len(f.IQ) + len(f.Amplitude)
		if n = values / f.Tx / f.Rx; n*f.Tx*f.Rx != values {
			return invalid("%d values do not divide among tx x rx = %dx%d streams; correct tx and rx", values, f.Tx, f.Rx)
		}
	}
	subcarriers, spacingHz := UsualGrid(f.Radio, n)
	if len(f.Subcarriers) == 0 {
		f.Subcarriers = subcarriers
	}
	f.SpacingHz = cmp.Or(f.SpacingHz, spacingHz)
	return nil
}

func (f *Frame) setValues(message *phyauthv1.Frame) error {
	floats, packed, amplitude := message.GetIq(), message.GetIqInt16(), message.GetAmplitude()
	switch {
	case min(len(floats), 1)+min(len(packed), 1)+min(len(amplitude), 1) != 1:
		return errOneKind
	case len(floats)%2 != 0:
		return invalid("iq has %d numbers; it needs (real, imaginary) pairs", len(floats))
	case len(packed)%4 != 0:
		return invalid("iqInt16 has %d bytes; it needs 4 for each (real, imaginary) pair", len(packed))
	}
	pairs := len(floats)/2 + len(packed)/4
	if err := checkSize(pairs + len(amplitude)); err != nil {
		return err
	}
	iq := slices.Grow(f.IQ[:0], pairs)[:pairs]
	copy(parts(iq), floats)
	for i := range len(packed) / 4 {
		pair := binary.LittleEndian.Uint32(packed[4*i:])
		iq[i] = complex(float32(int16(pair)), float32(int16(pair>>16)))
	}
	f.IQ, f.Amplitude = iq, append(f.Amplitude[:0], amplitude...)
	return nil
}
