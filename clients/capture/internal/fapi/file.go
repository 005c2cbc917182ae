package fapi

import (
	"slices"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/record"
)

// A file holds either messages or bare reports, one after another. Only those of its own kind are
// looked for after damage, since a few small values can pass for a report's header.
var reports = record.Framing{Head: reportHeaderBytes, Measure: func(data []byte) (int, bool) {
	if r, ok := parseReport(data); ok {
		return r.size(), true
	}
	return 0, false
}}

// messages returns a framing for one goroutine.
func messages() record.Framing {
	return record.Framing{Head: messageHeaderBytes + bodyHeaderBytes + pduHeaderBytes, Measure: new(indication).measure}
}

func (m *indication) measure(data []byte) (size int, sure bool) {
	// A length above this is not waited for if the report itself denies it.
	const trustedBytes = 1 << 20
	for _, d := range dialects[:2] {
		if !m.parse(data, d) || slices.ContainsFunc(m.pdus, func(p pdu) bool {
			_, _, agrees := p.report(data)
			return p.length > trustedBytes && p.start+padded(reportHeaderBytes) <= len(data) && !agrees
		}) {
			continue
		}
		if m.hasHeader || m.pdus[0].hasMatrix && m.pdus[0].length > reportHeaderBytes || m.isCertain(data) {
			return m.size, true
		}
		size = m.size
	}
	return size, false
}

// Starts reports whether head is the start of a file.
func Starts(head []byte) bool { return startsMessages(head) || startsReports(head) }

// Occurs reports whether head holds a message anywhere.
func Occurs(head []byte) bool {
	var message indication
	for start := range head {
		if _, sure := message.measure(head[start:]); sure && message.isCertain(head[start:]) {
			return true
		}
	}
	return false
}

func startsMessages(head []byte) bool {
	var message indication
	_, sure := message.measure(head)
	return sure && (message.isCertain(head) || message.hasHeader && len(message.pdus) > 0) || leadsOn(messages(), head)
}

func startsReports(head []byte) bool {
	const longHead = 64 << 10 // after so much, a reader has to decide without seeing the second record
	size, _ := reports.Measure(head)
	return leadsOn(reports, head) || len(head) >= longHead && size+reportHeaderBytes > len(head)
}

// leadsOn has no magic number to go by, so the first record must be whole and lead to another or to the end.
func leadsOn(framing record.Framing, head []byte) bool {
	size, _ := framing.Measure(head)
	return framing.Starts(head) && size <= len(head) && (size == len(head) || framing.Starts(head[size:]))
}

type decoder struct {
	scanner  *record.Scanner
	unpacker *Unpacker
	queue    record.Queue
}

// NewDecoder reads a file whose start is in the window.
func NewDecoder(window *record.Window, options record.Options) record.Decoder {
	framing := messages()
	if head := window.Peek(1); !startsMessages(head) && startsReports(head) {
		framing = reports
	}
	return &decoder{scanner: record.NewScanner(window, framing, options.Live), unpacker: NewUnpacker(options)}
}

func (d *decoder) Next(frame *csi.Frame) error {
	for d.queue.Empty() {
		data, err := d.scanner.Next()
		if err != nil {
			return err
		}
		if !d.unpacker.Unpack(record.Datagram{Payload: data}, &d.queue) {
			return record.Skipf(record.Damaged, "a message of %d bytes", len(data))
		}
	}
	return d.queue.Pop(frame)
}
