// Package framewire decodes Frame messages. The protobuf library would take a frame's thousands of values one at a time,
// into new memory; here they are copied at once, and only the rest is left to it.
package framewire

import (
	"bytes"
	"slices"
	"unsafe"

	"golang.org/x/sys/cpu"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
)

const subcarriersField, iqField, iqInt16Field, amplitudeField protowire.Number = 4, 7, 8, 9

// A Decoder reuses its memory from frame to frame. Its zero value is ready.
type Decoder struct {
	message phyauthv1.Frame
	packed  []byte
	// subcarriers are the latest, which the next frame nearly always has too, and subcarriersWire is their field.
	subcarriers     []int32
	subcarriersWire []byte
}

// Decode gives what proto.Unmarshal would, without unknown fields. Of the message, only the subcarriers and
// the source outlast the next call.
func (d *Decoder) Decode(wire []byte) (*phyauthv1.Frame, error) {
	d.message = phyauthv1.Frame{Iq: d.message.Iq[:0], Amplitude: d.message.Amplitude[:0]}
	merged := 0
	for at := 0; at < len(wire); {
		number, kind, length := protowire.ConsumeField(wire[at:])
		if length < 0 {
			break // the library words the error
		}
		if kind == protowire.BytesType && (number == subcarriersField || number >= iqField && number <= amplitudeField) {
			if err := d.merge(wire[merged:at]); err != nil {
				return nil, err
			}
			if err := d.mergeList(number, wire[at:at+length]); err != nil {
				return nil, err
			}
			merged = at + length
		}
		at += length
	}
	return &d.message, d.merge(wire[merged:])
}

func (d *Decoder) merge(fields []byte) error {
	return proto.UnmarshalOptions{Merge: true, DiscardUnknown: true}.Unmarshal(fields, &d.message)
}

func (d *Decoder) mergeList(number protowire.Number, field []byte) error {
	_, _, tagLength := protowire.ConsumeTag(field)
	content, _ := protowire.ConsumeBytes(field[tagLength:])
	switch m, isNative := &d.message, len(content)%4 == 0 && !cpu.IsBigEndian; {
	case number == iqField && isNative:
		m.Iq = appendFloats(m.Iq, content)
	case number == amplitudeField && isNative:
		m.Amplitude = appendFloats(m.Amplitude, content)
	case number == iqInt16Field:
		d.packed = append(d.packed[:0], content...)
		m.IqInt16 = d.packed
	case number != subcarriersField || len(m.Subcarriers) > 0:
		return d.merge(field)
	case bytes.Equal(field, d.subcarriersWire):
		m.Subcarriers = d.subcarriers
	default:
		if err := d.merge(field); err != nil {
			return err
		}
		d.subcarriers, d.subcarriersWire = slices.Clip(m.Subcarriers), append(d.subcarriersWire[:0], field...)
	}
	return nil
}

func appendFloats(dst []float32, encoded []byte) []float32 {
	dst = slices.Grow(dst, len(encoded)/4)
	room := dst[len(dst) : len(dst)+len(encoded)/4]
	copy(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(room))), len(encoded)), encoded)
	return dst[:len(dst)+len(room)]
}
