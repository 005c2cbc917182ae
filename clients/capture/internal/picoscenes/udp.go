package picoscenes

import (
	"net/netip"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/internal/reassembly"
	"github.com/phyauth/phyauth/clients/capture/record"
)

const pieceHeaderBytes, maxPieces = 20, 1024

// Unpacker reads the datagrams of PicoScenes' --forward-to: a frame in pieces or, from older
// releases, a bare one.
type Unpacker struct {
	decoder
	groups reassembly.Table[group]
}

// NewUnpacker returns an unpacker.
func NewUnpacker(options record.Options) *Unpacker {
	return &Unpacker{decoder: decoder{raw: options.Raw}}
}

// group is what all pieces of one frame have in common.
type group struct {
	from      netip.AddrPort
	id, count int
	bytes     uint32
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
	version, id, number, count, total := le.Uint16(header[4:]), int(le.Uint16(header[6:])), int(le.Uint16(header[8:])), int(le.Uint16(header[10:])), le.Uint32(header[16:])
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
	whole, err := u.groups.Add(group{datagram.From, id, count, total},
		reassembly.Piece{Start: number, End: number + 1, Last: number == count-1, Data: piece}, datagram.Time)
	for u.groups.TakeLost() {
		queue.Fail(errPiecesLost)
	}
	if err != nil {
		queue.Fail(err)
	} else if whole != nil {
		u.push(whole, queue)
	}
}
