// Package fapi reads 5G sounding results as a gNB's physical layer reports them: the SRS.indication
// of SCF 222.10.04, or the channel matrix report inside it on its own. Headers may be in either byte order.
package fapi

import (
	"fmt"
	"slices"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/internal/sounding"
	"github.com/phyauth/phyauth/clients/capture/record"
	"github.com/phyauth/phyauth/internal/dot11"
)

var blocks = dot11.Span(0, 274)

// Unpacker reads datagrams, each of which holds one message or one report.
type Unpacker struct {
	blockHz float64
	message indication
	swapped []byte
	noise   noiseWatch
	sources sounding.Sources

	slotsPerFrame, lastSFN, wraps int
}

// CheckSpacing refuses a subcarrier spacing, in kHz, that is neither zero nor one of the standard's.
func CheckSpacing(kHz int) error {
	if !slices.Contains([]int{0, 15, 30, 60, 120}, kHz) {
		return fmt.Errorf("the subcarrier spacing is %d kHz; give 15, 30, 60 or 120", kHz)
	}
	return nil
}

// NewUnpacker returns an unpacker.
func NewUnpacker(options record.Options) *Unpacker {
	multiple := max(options.SubcarrierKHz/15, 1)
	return &Unpacker{blockHz: float64(csi.BlockSpacingHz * multiple), slotsPerFrame: 10 * multiple}
}

var (
	errNoMatrix = &record.Skip{Reason: "SRS result without a channel matrix", Detail: "only codebook and non-codebook usage give one"}
	errCut      = &record.Skip{
		Reason: "report beyond the end of its packet",
		Detail: "reports that are not inline must follow the message; raise Aerial's pcap_max_data_size, or run tcpdump with -s 0",
	}
)

// Unpack implements [record.Unpacker]. Of a message that is cut off, it keeps the reports that are whole.
func (u *Unpacker) Unpack(datagram record.Datagram, queue *record.Queue) bool {
	data, m := datagram.Payload, &u.message
	if r, ok := parseReport(data); ok && fills(r.size(), data) {
		queue.Push(func(frame *csi.Frame) error { return u.decode(frame, r, data, "", datagram.Time) })
		return true
	}
	// Aerial's data buffer is cut short by its logger, and has unused room for a UE without a matrix.
	isOfAnotherLength := func() bool {
		return m.size > len(data) && (m.hasHeader || m.isCertain(data)) ||
			m.hasHeader && slices.ContainsFunc(m.pdus, func(p pdu) bool { return !p.inline || !p.hasMatrix })
	}
	if !u.parse(data, func() bool { return fills(m.size, data) }) && !u.parse(data, isOfAnotherLength) {
		recognised := datagram.Missing == 0 && u.parse(data, func() bool { return true })
		if recognised {
			queue.Fail(record.Skipf("SRS.indication of the wrong length", "%d bytes; reports that are not inline must follow it in the datagram", len(data)))
		}
		return recognised
	}
	at := datagram.Time
	if at.IsZero() {
		at = u.airTime()
	}
	for i := range m.pdus {
		queue.Push(func(frame *csi.Frame) error { return u.decodePDU(frame, &m.pdus[i], data, at) })
	}
	for range m.count - len(m.pdus) {
		queue.Fail(errCut)
	}
	return true
}

// parse reads a message in the first dialect that makes it acceptable.
func (u *Unpacker) parse(data []byte, acceptable func() bool) bool {
	return slices.ContainsFunc(dialects[:], func(d dialect) bool { return u.message.parse(data, d) && acceptable() })
}

// fills reports whether something of this size is all of data, but for padding.
func fills(size int, data []byte) bool { return size <= len(data) && len(data) < size+4 }

func (u *Unpacker) decodePDU(frame *csi.Frame, p *pdu, message []byte, at time.Time) error {
	r, swapped, ok := p.report(message)
	end := p.start + p.length
	if ok && swapped {
		end = p.start + padded(p.length)
	}
	switch {
	case p.failed:
		return sounding.Marked.Skip(p.rnti, u.message.sfn)
	case !p.hasMatrix:
		return errNoMatrix
	case end > len(message):
		return errCut
	case !ok:
		return record.Skipf(record.Damaged, "the report of RNTI %#04x does not fit its length of %d bytes", p.rnti, p.length)
	}
	data := message[p.start:end]
	if swapped {
		u.swapped = appendSwappedWords(u.swapped[:0], data)
		data = u.swapped
	}
	err := u.decode(frame, r, data, u.sources.Of(p.rnti), at)
	frame.Sequence = csi.Slot(uint32(u.message.sfn), uint32(u.message.slot))
	if err == nil && u.noise.isNoise(p.rnti, r, frame.IQ) {
		return sounding.Noise.Skip(p.rnti, u.message.sfn)
	}
	return err
}

func (u *Unpacker) decode(frame *csi.Frame, r report, data []byte, source string, at time.Time) error {
	r.decode(record.ResetIQ(frame, csi.Layout{
		Radio: csi.NR, Tx: r.ports, Rx: r.antennas, Subcarriers: blocks[:r.groups:r.groups], SpacingHz: float64(r.groupSize) * u.blockHz,
	}), data)
	frame.Source, frame.Time = source, at
	if r.representation == float32Pairs || len(frame.IQ) > csi.MaxValues {
		return record.Check(frame)
	}
	return nil
}

// airTime counts from the first system frame number 0, which comes again every 10.24 s.
func (u *Unpacker) airTime() time.Time {
	const framePeriod, frameNumbers = 10 * time.Millisecond, 1024
	m := &u.message
	for m.slot >= u.slotsPerFrame {
		u.slotsPerFrame *= 2 // the cell's spacing is wider than the options say
	}
	if m.sfn < u.lastSFN-1 {
		u.wraps++
	}
	u.lastSFN = m.sfn
	return time.Unix(0, 0).Add(time.Duration(u.wraps*frameNumbers+m.sfn)*framePeriod + time.Duration(m.slot)*framePeriod/time.Duration(u.slotsPerFrame))
}
