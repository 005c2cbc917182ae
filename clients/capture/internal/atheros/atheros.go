// Package atheros reads the logs of the Atheros CSI Tool, in either byte order.
package atheros

import (
	"encoding/binary"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/record"
	"github.com/phyauth/phyauth/internal/dot11"
)

const (
	headerBytes = 27
	maxAntennas = 3
	maxTones    = 114
	valueBits   = 20
)

// Framing finds the records of a log. Each one's lengths add up only in its own byte order.
var Framing = record.Framing{Head: headerBytes, Measure: func(data []byte) (int, bool) {
	order := orderOf(data)
	if order == nil {
		return 0, false
	}
	return 2 + int(order.Uint16(data)), true
}}

func orderOf(data []byte) binary.ByteOrder {
	if len(data) < headerBytes {
		return nil
	}
	for _, order := range [...]binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		length, csiLength, payloadLength := int(order.Uint16(data)), int(order.Uint16(data[10:])), int(order.Uint16(data[25:]))
		if length == headerBytes-2+csiLength+payloadLength && (csiLength > 0 && planOf(int(data[18])) != nil || csiLength == 0 && isChannel(order.Uint16(data[12:]))) {
			return order
		}
	}
	return nil
}

func isChannel(megahertz uint16) bool { return megahertz >= 2000 && megahertz < 7200 }

func planOf(tones int) *dot11.Plan {
	switch tones {
	case 56:
		return dot11.PlanOf(dot11.HT, 20)
	case maxTones:
		return dot11.PlanOf(dot11.HT, 40)
	default:
		return nil
	}
}

// Starts reports whether head is the start of a log. Some versions of the tool write a marker byte first.
func Starts(head []byte) bool { return orderOf(head) != nil || hasMarker(head) }

func hasMarker(head []byte) bool {
	return len(head) > 0 && (head[0] == 0 || head[0] == 0xff) && orderOf(head) == nil && orderOf(head[1:]) != nil
}

type decoder struct {
	raw       bool
	clock     record.Clock
	addresses dot11.Addresses
}

// NewDecoder reads a log.
func NewDecoder(window *record.Window, options record.Options) record.Decoder {
	if hasMarker(window.Peek(1 + headerBytes)) {
		window.Discard(1)
	}
	return record.NewScanner(window, Framing, options.Live).Decoder((&decoder{raw: options.Raw}).decode)
}

var (
	errEmpty    = &record.Skip{Reason: "record without CSI"}
	errPHYError = &record.Skip{Reason: "frame received with an error"}
)

func (d *decoder) decode(frame *csi.Frame, data []byte) error {
	order := orderOf(data)
	length, body := order.Uint16(data[10:]), data[headerBytes:]
	switch {
	case length == 0:
		return errEmpty
	case data[14] != 0 && !d.raw:
		return errPHYError
	}
	if err := Unpack(frame, body[:length], int(data[18]), int(data[19])); err != nil {
		return err
	}
	// The chip counts in 32 bits, though the field has 64.
	frame.Source, frame.Time = d.addresses.Sender(body[length:]), d.clock.At(uint32(order.Uint64(data[2:])))
	frame.Sequence = dot11.SequenceOf(body[length:])
	if rate := data[16]; rate >= 0x80 && !d.raw {
		dropUnusedStreams(frame, int(rate&0x7f)/8+1)
	}
	return nil
}

// dropUnusedStreams removes streams beyond those of the frame's rate if they hold only noise.
// Under space-time block coding they are real, and as strong as the first.
func dropUnusedStreams(frame *csi.Frame, used int) {
	if frame.Tx <= used {
		return
	}
	kept := used * frame.Rx * len(frame.Subcarriers)
	if record.Power(frame.IQ[kept:]) < record.Power(frame.IQ[:kept])/100 {
		frame.Tx, frame.IQ = used, frame.IQ[:kept]
	}
}

// Unpack fills frame from the chip's packed values.
func Unpack(frame *csi.Frame, data []byte, tones, rx int) error {
	plan := planOf(tones)
	tx := 8 * len(data) / max(valueBits*tones*rx, 1)
	if plan == nil || min(tx, rx) < 1 || max(tx, rx) > maxAntennas {
		return record.Skipf(record.Damaged, "%d bytes of Atheros values for %d tones and %d chains", len(data), tones, rx)
	}
	values := record.ResetIQ(frame, dot11.Layout(tx, rx, plan.Used))
	// Each tone has ten bits of imaginary and ten of real part for every stream and, fastest, chain.
	var padded [maxTones*maxAntennas*maxAntennas*valueBits/8 + 4]byte
	copy(padded[:], data)
	toneBits := uint(valueBits * tx * rx)
	for stream := range tx * rx {
		row := values[stream*tones:][:tones]
		bit := uint(valueBits * stream)
		for i := range row {
			pair := binary.LittleEndian.Uint32(padded[bit/8:]) >> (bit % 8)
			row[i] = complex(tenBitValues[pair>>10&0x3ff], tenBitValues[pair&0x3ff])
			bit += toneBits
		}
	}
	return nil
}

// tenBitValues is quicker than a conversion.
var tenBitValues = func() (values [1024]float32) {
	for i := range values {
		values[i] = float32(int16(i<<6) >> 6)
	}
	return values
}()
