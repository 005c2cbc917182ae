// Package nfapi reads the SRS.indications in the nFAPI P7 traffic between OpenAirInterface's PNF and VNF.
package nfapi

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"math"
	"net/netip"

	"github.com/phyauth/phyauth/clients/capture/internal/fapi"
	"github.com/phyauth/phyauth/clients/capture/internal/reassembly"
	"github.com/phyauth/phyauth/clients/capture/internal/sounding"
	"github.com/phyauth/phyauth/clients/capture/record"
)

const (
	// A header has a length of 2 bytes up to 2024, and of 4 since.
	shortHeaderBytes, longHeaderBytes = 16, 18
	srsIndication                     = 0x88
)

var be = binary.BigEndian

// header starts every datagram.
type header struct {
	phy, message uint16
	// size is the header's, and length the whole datagram's.
	size, length      int
	more              bool
	segment, sequence uint8
	checksum          uint32
}

func parseHeader(data []byte) (h header, ok bool) {
	const firstFAPI, firstNFAPI, maxPHY = 0x80, 0x180, 0xff
	if len(data) < longHeaderBytes {
		return h, false
	}
	h = header{phy: be.Uint16(data), message: be.Uint16(data[2:]), size: shortHeaderBytes, length: int(be.Uint16(data[4:]))}
	if h.length == 0 { // the upper half of a long length, since no datagram exceeds 16 bits
		h.size, h.length = longHeaderBytes, int(be.Uint16(data[6:]))
	}
	rest := data[h.size-10:]
	h.more, h.segment, h.sequence, h.checksum = rest[0] >= 0x80, rest[0]&0x7f, rest[1], be.Uint32(rest[2:])
	group := h.message &^ 0xf
	return h, h.phy <= maxPHY && (group == firstFAPI || group == firstNFAPI) && h.length > h.size
}

// A checker checks checksums, and keeps its buffer between them.
type checker struct{ summed []byte }

// isIntact reports whether a datagram has the right checksum. A sender may leave it zero.
func (c *checker) isIntact(h header, datagram []byte) bool {
	if h.checksum == 0 {
		return true
	}
	// It covers the header up to a blank checksum, and the payload. Package crc32 is fast only on whole blocks, so
	// they are joined behind zeros, which leave a register of zero as it is. The usual start value inverts the first word.
	const block, timeStampBytes = 16, 4
	padding := -(h.length - timeStampBytes) & (block - 1)
	c.summed = append(append(c.summed[:0], make([]byte, padding)...), datagram[:h.size-8]...)
	c.summed = append(append(c.summed, 0, 0, 0, 0), datagram[h.size:h.length]...)
	be.PutUint32(c.summed[padding:], ^be.Uint32(datagram))
	return h.checksum == ^crc32.Update(math.MaxUint32, crc32.IEEETable, c.summed)
}

// Unpacker joins segments, and reads the messages that they make.
type Unpacker struct {
	segments reassembly.Table[messageID]
	bodies   *fapi.Unpacker
	checker  checker
}

type messageID struct {
	from     netip.AddrPort
	phy      uint16
	sequence uint8
}

// NewUnpacker returns an unpacker.
func NewUnpacker(options record.Options) *Unpacker {
	options.SubcarrierKHz = cmp.Or(options.SubcarrierKHz, sounding.OAISubcarrierKHz)
	return &Unpacker{bodies: fapi.NewUnpacker(options)}
}

var (
	errOtherMessage = &record.Skip{Reason: "nFAPI message other than an SRS.indication"}
	errChecksum     = &record.Skip{Reason: "nFAPI segment with a wrong checksum"}
	errSegmentsLost = &record.Skip{Reason: "SRS.indication with lost segments"}
)

// Unpack implements [record.Unpacker].
func (u *Unpacker) Unpack(datagram record.Datagram, queue *record.Queue) bool {
	h, ok := parseHeader(datagram.Payload)
	switch {
	case !ok || h.length != len(datagram.Payload):
		return false
	case h.message != srsIndication:
		queue.Fail(errOtherMessage)
	case !u.checker.isIntact(h, datagram.Payload):
		queue.Fail(errChecksum)
	default:
		u.addSegment(&h, &datagram, queue)
	}
	return true
}

func (u *Unpacker) addSegment(h *header, datagram *record.Datagram, queue *record.Queue) {
	piece := reassembly.Piece{Start: int(h.segment), End: int(h.segment) + 1, Last: !h.more, Data: datagram.Payload[h.size:]}
	body, err := u.segments.Add(messageID{datagram.From, h.phy, h.sequence}, piece, datagram.Time)
	u.countLost(queue)
	if err != nil {
		queue.Fail(err)
	} else if body != nil && !u.bodies.Unpack(record.Datagram{Payload: body, Time: datagram.Time}, queue) {
		queue.Fail(record.Skipf(record.Damaged, "an SRS.indication of %d bytes", len(body)))
	}
}

// Flush counts the messages that are incomplete when the input ends.
func (u *Unpacker) Flush(queue *record.Queue) {
	u.segments.Flush()
	u.countLost(queue)
}

func (u *Unpacker) countLost(queue *record.Queue) {
	for u.segments.TakeLost() {
		queue.Fail(errSegmentsLost)
	}
}
