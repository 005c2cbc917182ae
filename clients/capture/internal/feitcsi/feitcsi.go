// Package feitcsi reads the files and datagrams of FeitCSI, for the Intel AX200 and AX210.
package feitcsi

import (
	"encoding/binary"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/record"
	"github.com/phyauth/phyauth/internal/dot11"
)

const (
	headerBytes = 272
	maxAntennas = 4
	maxTones    = 4096
)

// Framing finds the records of a file.
var Framing = record.Framing{Head: 56, Measure: measure}

func measure(data []byte) (int, bool) {
	if len(data) < 56 {
		return 0, false
	}
	length, rx, tx, tones := binary.LittleEndian.Uint32(data), uint32(data[46]), uint32(data[47]), binary.LittleEndian.Uint32(data[52:])
	if length == 0 || tones > maxTones || max(tx, rx) > maxAntennas || length != 4*tx*rx*tones {
		return 0, false
	}
	return headerBytes + int(length), true
}

// Unpacker reads datagrams, each of which holds one record.
type Unpacker struct {
	raw       bool
	clock     record.Clock
	addresses dot11.Addresses
}

// NewUnpacker returns an unpacker.
func NewUnpacker(options record.Options) *Unpacker { return &Unpacker{raw: options.Raw} }

// Unpack implements [record.Unpacker].
func (u *Unpacker) Unpack(datagram record.Datagram, queue *record.Queue) bool {
	size, ok := measure(datagram.Payload)
	if ok {
		queue.Push(func(frame *csi.Frame) error {
			if len(datagram.Payload) < size {
				return record.Skipf(record.CutOff, "%d of %d bytes", len(datagram.Payload), size)
			}
			return u.decode(frame, datagram.Payload[:size])
		})
	}
	return ok
}

func (u *Unpacker) decode(frame *csi.Frame, data []byte) error {
	rate := binary.LittleEndian.Uint32(data[92:])
	phy := dot11.PHY(rate>>8&7) - 1
	if multiUser := rate>>24&1 != 0; multiUser && phy == dot11.HE {
		return &record.Skip{Reason: "multi-user frame"}
	}
	err := UnpackMatrix(frame, data[headerBytes:], Matrix{
		PHY: phy, Megahertz: 20 << (rate >> 11 & 7), Tx: int(data[47]), Rx: int(data[46]),
		Tones: int(binary.LittleEndian.Uint32(data[52:])), Raw: u.raw,
	})
	if err == nil && u.raw {
		record.SwapParts(frame.IQ) // as FeitCSI's own tools read a pair, which mirrors the channel's echoes in time
	}
	// The timestamp at offset 12 is unreliable.
	frame.Source, frame.Time = u.addresses.Text(data[68:]), u.clock.At(binary.LittleEndian.Uint32(data[88:]))
	return err
}

// NewDecoder reads a file.
func NewDecoder(window *record.Window, options record.Options) record.Decoder {
	return record.NewScanner(window, Framing, options.Live).Decoder(NewUnpacker(options).decode)
}
