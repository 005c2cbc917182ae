package dot11

import (
	"encoding/binary"

	"github.com/phyauth/phyauth/api/csi"
)

const controlFrame = 1

// SequenceOf returns the sequence number of an 802.11 frame. Control frames have none.
func SequenceOf(frame []byte) csi.Sequence {
	if len(frame) < 24 || frame[0]>>2&3 == controlFrame {
		return csi.Sequence{}
	}
	return Sequence(binary.LittleEndian.Uint16(frame[22:]))
}

// Sequence reads a sequence control field, which tools fill with zeros or ones if the frame had none.
func Sequence(control uint16) csi.Sequence {
	if control == 0 || control == 0xffff {
		return csi.Sequence{}
	}
	return csi.Numbered(uint32(control >> 4))
}
