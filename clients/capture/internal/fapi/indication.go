package fapi

import (
	"math"
	"slices"

	"github.com/phyauth/phyauth/clients/capture/record"
)

const (
	messageHeaderBytes = 8
	messageType        = 0x88
	bodyHeaderBytes    = 7
	pduHeaderBytes     = 18
	// maxMessageBytes has room for the most PDUs, each of 64 antennas, 4 ports and 272 blocks.
	maxMessageBytes = 80 << 20
)

// indication is the outline of an SRS.indication. Offsets count from the start of the message.
type indication struct {
	sfn, slot int
	hasHeader bool
	// pdus are fewer than count if the data ends among them.
	pdus  []pdu
	count int
	// size is a lower bound if it is more than the data that was parsed.
	size int
}

type pdu struct {
	rnti                      uint16
	failed, hasMatrix, inline bool
	start, length             int
}

// dialect is one way to write a message.
type dialect struct {
	order record.ByteOrder
	// wordPerByte is OpenAirInterface up to 2024, which sends four times a report's length.
	wordPerByte bool
}

var dialects = [...]dialect{{record.LittleEndian, false}, {record.BigEndian, false}, {record.BigEndian, true}}

// parse reads a body, with or without the message header before it. Reports that are not inline
// must follow the control part, where their offsets count from.
func (m *indication) parse(data []byte, d dialect) bool {
	const maxSFN, maxSlot = 1023, 159
	if len(data) < messageHeaderBytes+bodyHeaderBytes {
		return false
	}
	at, stated := 0, 0
	if m.hasHeader = data[0] == 1 && d.order.Uint16(data[2:]) == messageType && d.order.Uint32(data[4:]) < maxMessageBytes; m.hasHeader {
		at, stated = messageHeaderBytes, messageHeaderBytes+int(d.order.Uint32(data[4:]))
	}
	m.sfn, m.slot, m.count, m.pdus = int(d.order.Uint16(data[at:])), int(d.order.Uint16(data[at+2:])), int(data[at+6]), m.pdus[:0]
	if m.sfn > maxSFN || m.slot > maxSlot || m.count == 0 && !m.hasHeader {
		return false
	}
	for at += bodyHeaderBytes; len(m.pdus) < m.count; {
		if len(data) < at+pduHeaderBytes {
			at += pduHeaderBytes
			break
		}
		m.pdus = append(m.pdus, pdu{})
		next, ok := m.pdus[len(m.pdus)-1].parse(data, at, d)
		if !ok || next > maxMessageBytes {
			return false
		}
		at = next
	}
	m.size = max(at, stated)
	for i := range m.pdus {
		if p := &m.pdus[i]; !p.inline {
			p.start += at
			m.size = max(m.size, p.start+p.length)
		}
	}
	return m.size <= maxMessageBytes && (len(m.pdus) > 0 || m.count == 0)
}

// parse returns where the next PDU starts.
func (p *pdu) parse(data []byte, at int, d dialect) (next int, ok bool) {
	const (
		codebook, nonCodebook, maxUsage = 1, 2, 4
		afterValueTag, maxTag           = 2, 3
		invalidAdvance                  = 0xffff
	)
	header := data[at:]
	usage, present, tag, length := header[10], header[11], d.order.Uint16(header[12:]), d.order.Uint32(header[14:])
	p.rnti, p.failed = d.order.Uint16(header[4:]), d.order.Uint16(header[6:]) == invalidAdvance
	p.hasMatrix = present == 1 && (usage == codebook || usage == nonCodebook)
	p.inline, p.start, p.length = tag == 0, at+pduHeaderBytes, int(length)
	if usage > maxUsage || present > 1 || tag > maxTag || length > maxMessageBytes || p.rnti == 0 {
		return 0, false
	}
	switch next = p.start + 4; {
	case p.inline && d.wordPerByte:
		next = p.start + 4*p.length
	case p.inline:
		next = p.start + padded(p.length)
	case len(data) < next:
		p.start = 0
	case tag == afterValueTag && d.order.Uint32(data[p.start:]) == math.MaxUint32:
		// Aerial puts a beam-management report here, unpadded.
		p.inline, p.start, next = true, next, next+p.length
	default:
		p.start = int(min(d.order.Uint32(data[p.start:]), maxMessageBytes))
	}
	return next, true
}

// isCertain reports whether a report in data has just the length that its PDU states, as chance would not have it.
func (m *indication) isCertain(data []byte) bool {
	return slices.ContainsFunc(m.pdus, func(p pdu) bool {
		_, _, ok := p.report(data)
		return ok
	})
}

// report reads the header of the PDU's matrix, and tells whether its words are swapped.
func (p *pdu) report(message []byte) (r report, swapped, ok bool) {
	if !p.hasMatrix || p.start > len(message) {
		return r, false, false
	}
	data := message[p.start:]
	if r, ok = parseReport(data); ok && r.size() == p.length {
		return r, false, true
	}
	var header [reportHeaderBytes + 3]byte
	r, ok = parseReport(appendSwappedWords(header[:0], data[:min(len(data), len(header))]))
	return r, true, ok && p.inline && r.size() == p.length
}

func padded(length int) int { return (length + 3) &^ 3 }
