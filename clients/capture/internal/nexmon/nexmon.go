// Package nexmon reads the datagrams of Nexmon CSI, for the bcm4339, bcm43455c0, bcm4358 and bcm4366c0.
//
// A datagram holds one receive core and one stream. Those of one Wi-Fi frame are joined, and cut to
// the part of the channel that the frame occupied.
package nexmon

import (
	"math/bits"
	"slices"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/record"
	"github.com/phyauth/phyauth/internal/dot11"
)

// longestPause is more than ever lies between two datagrams of one frame.
const longestPause = 50 * time.Millisecond

// Unpacker reads datagrams.
type Unpacker struct {
	chip      *encoding
	raw       bool
	addresses dot11.Addresses

	// The frame being joined has one row of spectra for each of its parts.
	key     frameKey
	started time.Time
	parts   []part
	spectra []complex64
	// whole has a bit for each pair of core and stream that any finished frame has had.
	whole uint64
}

type part struct{ core, stream uint }

// NewUnpacker returns an unpacker.
func NewUnpacker(options record.Options) *Unpacker {
	return &Unpacker{chip: chipNamed(options.Chip), raw: options.Raw}
}

// Unpack implements [record.Unpacker].
func (u *Unpacker) Unpack(datagram record.Datagram, queue *record.Queue) bool {
	if !isPayload(datagram.Payload) {
		return false
	}
	p, err := parse(datagram.Payload, u.chip)
	if err != nil {
		queue.Fail(err)
		return true
	}
	next, tones := part{p.core, p.stream}, p.key.tones
	if !u.continuesWith(p.key, next, datagram.Time) {
		u.Flush(queue)
		u.key, u.started = p.key, datagram.Time
	}
	u.parts = append(u.parts, next)
	u.spectra = slices.Grow(u.spectra, tones)[:len(u.parts)*tones]
	spectrum := u.spectrum(len(u.parts) - 1)
	p.decode(spectrum)
	if p.oldHeader && p.chip == integers && !u.raw {
		record.SwapParts(spectrum)
	}
	if u.raw || u.pairs() == u.whole {
		u.Flush(queue)
	}
	return true
}

// continuesWith needs more than the key, because many frames have no sequence number.
func (u *Unpacker) continuesWith(key frameKey, next part, at time.Time) bool {
	if len(u.parts) == 0 || key != u.key || at.Sub(u.started) > longestPause || slices.Contains(u.parts, next) {
		return false
	}
	last := u.parts[len(u.parts)-1]
	return next.core > last.core || next.stream > last.stream
}

func (u *Unpacker) spectrum(i int) []complex64 { return u.spectra[i*u.key.tones:][:u.key.tones] }

func (u *Unpacker) pairs() (mask uint64) {
	for _, p := range u.parts {
		mask |= 1 << (8*p.stream + p.core)
	}
	return mask
}

// Flush finishes the frame being joined. Call it when no datagram has come for a while.
func (u *Unpacker) Flush(queue *record.Queue) {
	if len(u.parts) > 0 {
		queue.Push(u.join)
		u.whole |= u.pairs()
		u.parts, u.spectra = u.parts[:0], u.spectra[:0]
	}
}

var errPartsLost = &record.Skip{Reason: "frame with lost datagrams"}

func (u *Unpacker) join(frame *csi.Frame) error {
	var cores, streams uint
	for _, p := range u.parts {
		cores, streams = cores|1<<p.core, streams|1<<p.stream
	}
	tx, rx := bits.OnesCount(streams), bits.OnesCount(cores)
	if tx*rx != len(u.parts) {
		return errPartsLost
	}
	tones, filled := dot11.PlanOf(dot11.VHT, 20*u.key.tones/channelTones).Used, 0
	if !u.raw {
		tones, filled = occupiedTones(u.spectra, u.key.tones)
	}
	values, centre := record.ResetIQ(frame, dot11.Layout(tx, rx, tones)), int32(u.key.tones/2)
	for i, p := range u.parts {
		row := bits.OnesCount(streams&(1<<p.stream-1))*rx + bits.OnesCount(cores&(1<<p.core-1))
		dst, spectrum := values[row*len(tones):][:len(tones)], u.spectrum(i)
		for j, k := range tones {
			dst[j] = spectrum[centre+k]
		}
	}
	dot11.UndoVHTRotation(frame, filled)
	frame.Source, frame.Time, frame.Receiver = u.addresses.Text(u.key.source[:]), u.started, record.Antennas(cores)
	frame.Sequence = dot11.Sequence(u.key.sequence)
	// For a stream that the frame did not use, the firmware repeats the one before.
	for size := rx * len(tones); frame.Tx > 1 && slices.Equal(values[(frame.Tx-2)*size:][:size], values[(frame.Tx-1)*size:][:size]); {
		frame.Tx--
		frame.IQ = values[:frame.Tx*size]
	}
	return nil
}
