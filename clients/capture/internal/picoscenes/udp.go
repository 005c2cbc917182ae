package picoscenes

import (
	"bytes"
	"slices"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/record"
)

const (
	pieceHeaderBytes = 20
	maxPieces        = 1024
	// Group numbers repeat, so a group that stays incomplete must go before its number comes again.
	maxGroups     = 4
	groupLifetime = time.Second
)

// Unpacker reads the datagrams of PicoScenes' --forward-to: a frame in pieces or, from older
// releases, a bare one.
type Unpacker struct {
	decoder
	groups []*group // oldest first
}

// NewUnpacker returns an unpacker.
func NewUnpacker(options record.Options) *Unpacker {
	return &Unpacker{decoder: decoder{raw: options.Raw}}
}

// group collects the pieces of one frame.
type group struct {
	id                   uint16
	started              time.Time
	pieces               [][]byte
	missing, have, total int
}

var errPiecesLost = &record.Skip{Reason: "frame with lost datagrams"}

// Unpack implements [record.Unpacker].
func (u *Unpacker) Unpack(datagram record.Datagram, queue *record.Queue) bool {
	switch data := datagram.Payload; {
	case len(data) > pieceHeaderBytes && le.Uint32(data) == magic:
		u.addPiece(datagram, queue)
	case Starts(data):
		u.push(data, queue)
	default:
		return false
	}
	return true
}

func (u *Unpacker) push(data []byte, queue *record.Queue) {
	queue.Push(func(frame *csi.Frame) error {
		size, _ := measure(data)
		if size == 0 || size > len(data) {
			return record.Skipf(record.CutOff, "a datagram of %d bytes", len(data))
		}
		return u.decode(frame, data[:size])
	})
}

func (u *Unpacker) addPiece(datagram record.Datagram, queue *record.Queue) {
	header, piece := datagram.Payload, datagram.Payload[pieceHeaderBytes:]
	version, id, number, count, total := le.Uint16(header[4:]), le.Uint16(header[6:]), int(le.Uint16(header[8:])), int(le.Uint16(header[10:])), le.Uint32(header[16:])
	switch {
	case version != 1:
		queue.Fail(unknownVersion("datagram", int(version)))
		return
	case number >= count || count > maxPieces || total > maxFrameBytes || le.Uint32(header[12:]) != uint32(len(piece)):
		queue.Fail(damaged("a datagram's header does not fit it"))
		return
	case count == 1:
		u.push(piece, queue)
		return
	}
	u.groups = slices.DeleteFunc(u.groups, func(g *group) bool {
		reused := g.id == id && (len(g.pieces) != count || g.total != int(total) || g.pieces[number] != nil || g.have+len(piece) > g.total)
		return lost(reused || datagram.Time.Sub(g.started) > groupLifetime, queue)
	})
	i := slices.IndexFunc(u.groups, func(g *group) bool { return g.id == id })
	if i < 0 {
		if lost(len(u.groups) == maxGroups, queue) {
			u.groups = slices.Delete(u.groups, 0, 1)
		}
		i = len(u.groups)
		u.groups = append(u.groups, &group{id: id, started: datagram.Time, pieces: make([][]byte, count), missing: count, total: int(total)})
	}
	g := u.groups[i]
	g.pieces[number], g.have = bytes.Clone(piece), g.have+len(piece)
	if g.missing--; g.missing == 0 {
		u.groups = slices.Delete(u.groups, i, i+1)
		u.push(bytes.Join(g.pieces, nil), queue)
	}
}

// lost counts a group that is given up, and passes on whether it is.
func lost(givenUp bool, queue *record.Queue) bool {
	if givenUp {
		queue.Fail(errPiecesLost)
	}
	return givenUp
}
