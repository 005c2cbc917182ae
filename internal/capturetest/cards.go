package capturetest

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/dot11"
)

// Intel5300 writes the records of the Linux 802.11n CSI Tool.
type Intel5300 struct {
	// Antennas has the antenna, 0 to 2, of each chain in the order of storage. It defaults to 0, 1, 2.
	Antennas []int
}

func (e Intel5300) pack(frame *csi.Frame) (data []byte, selection byte) {
	antennas := e.Antennas
	if antennas == nil {
		antennas = []int{0, 1, 2}[:frame.Rx]
	}
	var w bitWriter
	for _, k := range frame.Subcarriers {
		w.write(5, 3)
		for chain, antenna := range antennas {
			selection |= byte(antenna << (2 * chain))
			for tx := range frame.Tx {
				v, _ := value(frame, tx, slices.Index(slices.Sorted(slices.Values(antennas)), antenna), k)
				w.write(real(v), 8)
				w.write(imag(v), 8)
			}
		}
	}
	return w.data, selection
}

// Encode returns a CSI record, after one with the 802.11 header if the frame has a source.
func (e Intel5300) Encode(frame *csi.Frame) (records []byte) {
	add := func(code byte, body []byte) {
		records = append(append(be.AppendUint16(records, uint16(1+len(body))), code), body...)
	}
	if frame.Source != "" {
		add(0xc1, macHeader(frame))
	}
	data, selection := e.pack(frame)
	header := make([]byte, 20)
	le.PutUint32(header, uint32(frame.Time.UnixMicro()))
	header[8], header[9], header[15] = byte(frame.Rx), byte(frame.Tx), selection
	le.PutUint16(header[16:], uint16(len(data)))
	if frame.Subcarriers[0] < -28 {
		header[19] = 0x08
	}
	add(0xbb, append(header, data...))
	return records
}

// Atheros writes the records of the Atheros CSI Tool.
type Atheros struct {
	BigEndian bool
	// MCS is the frame's rate. It defaults to 0, which has one stream.
	MCS byte
}

func packAtheros(frame *csi.Frame) []byte {
	var w bitWriter
	for _, k := range frame.Subcarriers {
		for stream := range frame.Streams() {
			v, _ := value(frame, stream/frame.Rx, stream%frame.Rx, k)
			w.write(imag(v), 10)
			w.write(real(v), 10)
		}
	}
	return w.data
}

// Encode returns a record, which holds no CSI if the frame has no tones.
func (e Atheros) Encode(frame *csi.Frame) []byte {
	order := binary.ByteOrder(le)
	if e.BigEndian {
		order = be
	}
	header, data, payload := make([]byte, 27), packAtheros(frame), macHeader(frame)
	order.PutUint16(header, uint16(25+len(data)+len(payload)))
	order.PutUint64(header[2:], uint64(frame.Time.UnixMicro()))
	order.PutUint16(header[10:], uint16(len(data)))
	order.PutUint16(header[12:], 2437)
	header[16], header[18], header[19], header[20] = 0x80+e.MCS, byte(len(frame.Subcarriers)), byte(frame.Rx), byte(frame.Tx)
	order.PutUint16(header[25:], uint16(len(payload)))
	return slices.Concat(header, data, payload)
}

// AX is a frame of an Intel AX200 or AX210. Its methods write FeitCSI's records.
type AX struct {
	PHY       dot11.PHY
	Megahertz int
	// Filler is the number of values between the halves of the band.
	Filler int
}

// Layout is that of the frames that a reader delivers.
func (e AX) Layout(tx, rx int) csi.Layout {
	plan := dot11.PlanOf(e.PHY, e.Megahertz)
	return csi.Layout{Radio: csi.WiFi, Tx: tx, Rx: rx, Subcarriers: plan.Data, SpacingHz: plan.SpacingHz}
}

// rotated is a tone's value as an 802.11ac sender turns it, up to a sign that all tones share.
func rotated(v complex64, k int32, megahertz int) complex64 {
	if megahertz == 80 && k < -64 || megahertz == 160 && (k < -192 || k >= 0 && k < 64) {
		return -v
	}
	return v
}

func (e AX) pack(frame *csi.Frame) (data []byte, tones int) {
	plan := dot11.PlanOf(e.PHY, e.Megahertz)
	used := plan.Used
	if e.PHY == dot11.Legacy {
		used = slices.Concat([]int32{-21, -7, 7, 21}, plan.Data)
	}
	for rx := range frame.Rx {
		for tx := range frame.Tx {
			for i, k := range used {
				if i == len(used)/2 {
					data = append(data, slices.Repeat([]byte{0x55}, 4*e.Filler)...)
				}
				v, _ := value(frame, tx, rx, k)
				if e.PHY == dot11.VHT {
					v = rotated(v, k, e.Megahertz)
				}
				data = appendPair(data, imag(v), real(v))
			}
		}
	}
	return data, len(used) + e.Filler
}

// Encode returns a record.
func (e AX) Encode(frame *csi.Frame) []byte {
	data, tones := e.pack(frame)
	header := make([]byte, 272)
	le.PutUint32(header, uint32(len(data)))
	header[46], header[47] = byte(frame.Rx), byte(frame.Tx)
	le.PutUint32(header[52:], uint32(tones))
	copy(header[68:], address(frame))
	le.PutUint32(header[88:], uint32(frame.Time.UnixMicro()))
	le.PutUint32(header[92:], uint32(e.PHY+1)<<8|uint32(bits.Len(uint(e.Megahertz/20))-1)<<11)
	return append(header, data...)
}
