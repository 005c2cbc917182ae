package nfapi

import "github.com/phyauth/phyauth/clients/capture/record"

var framing = record.Framing{Head: longHeaderBytes, Measure: func(data []byte) (int, bool) {
	if h, ok := parseHeader(data); ok {
		return h.length, true
	}
	return 0, false
}}

// Starts reports whether head is the start of a stream of datagrams. Without a checksum to go by,
// the first must lead to a second or to the end.
func Starts(head []byte) bool {
	h, ok := parseHeader(head)
	return ok && h.length <= len(head) && new(checker).isIntact(h, head) && (h.checksum != 0 || h.length == len(head) || framing.Starts(head[h.length:]))
}

// Occurs reports whether head holds a datagram with its checksum anywhere.
func Occurs(head []byte) bool {
	const mostTries = 64
	var checks checker
	for start, tries := 0, 0; start < len(head) && tries < mostTries; start++ {
		if h, ok := parseHeader(head[start:]); ok && h.checksum != 0 && h.length <= len(head)-start {
			if tries++; checks.isIntact(h, head[start:]) {
				return true
			}
		}
	}
	return false
}

// Stream holds datagrams one after another, as socat or netcat writes them.
type Stream struct{ scanner *record.Scanner }

// NewStream reads a stream whose start is in the window.
func NewStream(window *record.Window, live bool) Stream {
	return Stream{record.NewScanner(window, framing, live)}
}

// Next returns a datagram that is valid until the next call.
func (s Stream) Next() (record.Datagram, error) {
	data, err := s.scanner.Next()
	return record.Datagram{Payload: data}, err
}
