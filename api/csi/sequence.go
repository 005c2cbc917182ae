package csi

// A Sequence is a number that every receiver of one transmission reports alike. The zero value is none.
type Sequence struct {
	Number uint32
	Known  bool
}

// SequenceNumbers is how many 802.11 has, before they start again.
const SequenceNumbers = 4096

// Numbered returns a known sequence number.
func Numbered(number uint32) Sequence { return Sequence{number, true} }

// Slot numbers a 5G sounding by its system frame and its slot within that.
func Slot(systemFrame, slot uint32) Sequence {
	const mostSlots = 160
	return Numbered(systemFrame*mostSlots + slot)
}

// Contradicts reports whether the two are known to be of different transmissions.
func (s Sequence) Contradicts(other Sequence) bool { return s.Known && other.Known && s != other }
