// Package reassembly joins messages that travel in pieces, as IP fragments and nFAPI segments do.
//
// Message numbers come round again, so the danger is a message made of two. One that stays
// incomplete is therefore given up early, and whenever a piece contradicts it.
package reassembly

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/phyauth/phyauth/clients/capture/record"
)

const (
	// A message is given up after so long, after so many newer ones have begun, or to hold no more than so many bytes.
	lifetime, mostNewer, mostBytes = time.Second, 64, 32 << 20
	// reordering is how long after a message began that a piece may come out of turn, or again.
	reordering = 20 * time.Millisecond
)

// Piece is the part of a message from Start to End, counted in any unit from 0. It is not empty.
type Piece struct {
	Start, End int
	Last       bool
	Data       []byte
}

// Table holds incomplete messages. The zero value is ready to use.
type Table[K comparable] struct {
	open []*message[K] // oldest first
	// done is the message that was completed last, and spare one whose buffers are free.
	done, spare       *message[K]
	begun, held, lost int
	joined            []byte
}

type message[K comparable] struct {
	key     K
	number  int
	started time.Time
	parts   []part // by start
	data    []byte // by arrival
	// end is zero until the last piece has come.
	covered, end int
}

// part is a piece whose bytes are data[from:to] of its message.
type part struct{ start, end, from, to int }

var errRepeated = &record.Skip{Reason: "packet that was captured twice", Detail: "capture on one interface"}

// Add returns the message that a piece completes, valid until the next call, or else nil. The error
// is a [record.Skip] for a piece that has come before. The time of arrival may be zero.
func (t *Table[K]) Add(key K, piece Piece, at time.Time) ([]byte, error) {
	if t.done != nil && t.done.key == key && t.isFresh(t.done, at) && t.done.has(piece) {
		return nil, errRepeated
	}
	for len(t.open) > 0 && (t.begun-t.open[0].number >= mostNewer || t.held > mostBytes) {
		t.giveUp(0)
	}
	i := slices.IndexFunc(t.open, func(m *message[K]) bool { return m.key == key })
	if i >= 0 {
		switch m := t.open[i]; {
		case t.isFresh(m, at) && m.has(piece):
			return nil, errRepeated
		case at.Sub(m.started).Abs() > lifetime, !m.fits(piece), piece.Start < m.parts[len(m.parts)-1].start && !t.isFresh(m, at):
			t.giveUp(i)
			i = -1
		}
	}
	if i < 0 {
		i, t.open = len(t.open), append(t.open, t.begin(key, at))
	}
	m := t.open[i]
	m.add(piece)
	if t.held += len(piece.Data); m.covered != m.end {
		return nil, nil
	}
	t.remove(i)
	t.done, t.spare, t.joined = m, t.done, t.joined[:0]
	if len(m.parts) == 1 {
		return m.data, nil
	}
	for _, p := range m.parts {
		t.joined = append(t.joined, m.data[p.from:p.to]...)
	}
	return t.joined, nil
}

// Flush gives up every incomplete message.
func (t *Table[K]) Flush() {
	for len(t.open) > 0 {
		t.giveUp(0)
	}
}

// TakeLost reports true once for each message that has been given up.
func (t *Table[K]) TakeLost() bool {
	if t.lost == 0 {
		return false
	}
	t.lost--
	return true
}

func (t *Table[K]) isFresh(m *message[K], at time.Time) bool {
	if at.IsZero() {
		return m.number == t.begun
	}
	return at.Sub(m.started).Abs() <= reordering
}

func (t *Table[K]) begin(key K, at time.Time) *message[K] {
	m := t.spare
	if m == nil || cap(m.data) > mostBytes/mostNewer {
		m = new(message[K])
	}
	t.spare = nil
	t.begun++
	m.key, m.number, m.started = key, t.begun, at
	m.parts, m.data, m.covered, m.end = m.parts[:0], m.data[:0], 0, 0
	return m
}

func (t *Table[K]) remove(i int) {
	t.held -= len(t.open[i].data)
	t.open = slices.Delete(t.open, i, i+1)
}

func (t *Table[K]) giveUp(i int) {
	t.spare = t.open[i]
	t.remove(i)
	t.lost++
}

func (m *message[K]) find(piece Piece) (int, bool) {
	return slices.BinarySearchFunc(m.parts, piece.Start, func(p part, start int) int { return cmp.Compare(p.start, start) })
}

func (m *message[K]) has(piece Piece) bool {
	i, found := m.find(piece)
	return found && bytes.Equal(m.data[m.parts[i].from:m.parts[i].to], piece.Data)
}

// fits reports whether a piece overlaps no other, and agrees with them on where the message ends.
func (m *message[K]) fits(piece Piece) bool {
	i, _ := m.find(piece)
	switch {
	case i > 0 && m.parts[i-1].end > piece.Start:
		return false
	case i == len(m.parts):
		return m.end == 0
	default:
		return !piece.Last && piece.End <= m.parts[i].start
	}
}

func (m *message[K]) add(piece Piece) {
	i, _ := m.find(piece)
	m.parts = slices.Insert(m.parts, i, part{piece.Start, piece.End, len(m.data), len(m.data) + len(piece.Data)})
	m.data = append(m.data, piece.Data...)
	if m.covered += piece.End - piece.Start; piece.Last {
		m.end = piece.End
	}
}
