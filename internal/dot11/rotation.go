package dot11

import (
	"slices"

	"github.com/phyauth/phyauth/api/csi"
)

// UndoVHTRotation is for a VHT frame that fills so many megahertz. Every 802.11ac sender gives the
// lowest 20 MHz of each 80 the opposite sign, and cards report that as part of the channel. Left in,
// the step would make all senders look alike.
func UndoVHTRotation(frame *csi.Frame, megahertz int) {
	const tonesIn20, tonesIn80 = 64, 256
	if megahertz < 80 {
		return
	}
	half := int32(megahertz / 20 * tonesIn20 / 2)
	for lowest := -half; lowest < half; lowest += tonesIn80 {
		from, _ := slices.BinarySearch(frame.Subcarriers, lowest)
		to, _ := slices.BinarySearch(frame.Subcarriers, lowest+tonesIn20)
		for stream := range slices.Chunk(frame.IQ, len(frame.Subcarriers)) {
			for i := from; i < to; i++ {
				stream[i] = -stream[i]
			}
		}
	}
}
