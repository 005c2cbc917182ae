package esp32

import (
	"bytes"
	"net/netip"
	"slices"
	"strings"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/record"
)

// mostBoards bounds what is kept for senders, whose addresses can be forged.
const mostBoards = 256

// Unpacker reads the lines that boards send as datagrams: one or several in each, or one in several.
type Unpacker struct {
	raw     bool
	senders map[netip.AddrPort]*sender
}

type sender struct {
	board
	// partial is the start of a line whose list is still open.
	partial []byte
}

// NewUnpacker returns an unpacker.
func NewUnpacker(options record.Options) *Unpacker {
	return &Unpacker{raw: options.Raw, senders: map[netip.AddrPort]*sender{}}
}

// Unpack implements [record.Unpacker]. Frames take the time of their datagram, if it has one.
func (u *Unpacker) Unpack(datagram record.Datagram, queue *record.Queue) bool {
	const longestLine = 8 * maxValues
	text, s := datagram.Payload, u.senders[datagram.From]
	isText := !slices.ContainsFunc(text[:min(len(text), 16)], func(c byte) bool { return c < '\t' })
	if !isText || (s == nil || s.partial == nil) && !Occurs(text) {
		return false
	}
	if s == nil {
		if len(u.senders) == mostBoards {
			clear(u.senders)
		}
		s = &sender{board: board{raw: u.raw}}
		u.senders[datagram.From] = s
	}
	if s.partial != nil && bytes.HasPrefix(text, marker) {
		queue.Fail(&record.Skip{Reason: record.CutOff})
	} else if s.partial != nil {
		text = append(s.partial, text...)
	}
	s.partial = nil
	var frame csi.Frame
	for len(text) > 0 {
		line, rest, isEnded := bytes.Cut(text, []byte("\n"))
		text = rest
		skip := s.read(&frame, bytes.TrimRight(line, "\r\x00"), rest)
		switch {
		case skip == noRecord:
		case skip == nil:
			if !datagram.Time.IsZero() {
				frame.Time = datagram.Time
			}
			queue.Push(func(into *csi.Frame) error { *into, frame = frame, *into; return nil })
		case !isEnded && len(line) < longestLine && !bytes.Contains(line, []byte("]")):
			s.partial = slices.Clone(line)
		default:
			queue.Fail(&record.Skip{Reason: skip.Reason, Detail: strings.TrimPrefix(skip.Detail, ": ")})
		}
	}
	return true
}
