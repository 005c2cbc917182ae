// Package pcap takes the UDP datagrams out of pcap and pcapng files. It joins IP fragments, and finds
// its place again after a damaged packet header, which is why it reads the containers itself.
package pcap

import (
	"bytes"
	"errors"
	"io"
	"time"

	"github.com/gopacket/gopacket/layers"

	"github.com/phyauth/phyauth/clients/capture/record"
)

// maxPacketBytes is far above any link's, since Aerial's logger makes one packet of a whole message.
const maxPacketBytes = 16 << 20

// packet is what was captured of one.
type packet struct {
	link layers.LinkType
	time time.Time
	data []byte
}

// container is a file format.
type container interface {
	framing() record.Framing
	// read returns the packet in a whole record. It has no data if the record only describes the file.
	read(record []byte) (packet, error)
}

// Starts reports whether head is the start of a file in either container.
func Starts(head []byte) bool {
	_, isClassic := classicKindOf(head)
	return isClassic || bytes.HasPrefix(head, []byte(sectionMagic))
}

// Reader reads one file.
type Reader struct {
	scanner   *record.Scanner
	container container
	network   network
	failure   error
}

// NewReader reads the file's header. If live, it never waits for more than the packet in hand.
func NewReader(window *record.Window, live bool) (*Reader, error) {
	r := &Reader{container: new(classic)}
	if bytes.HasPrefix(window.Peek(len(sectionMagic)), []byte(sectionMagic)) {
		r.container = new(ng)
	}
	framing := r.container.framing()
	size, _ := framing.Measure(window.Peek(framing.Head))
	header := window.Peek(size)
	if err := window.Err(); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if size == 0 || size > len(header) {
		return nil, errors.New("the packet capture's header is cut off or damaged")
	}
	_, err := r.container.read(header[:size])
	window.Discard(size)
	r.scanner = record.NewScanner(window, framing, live)
	return r, err
}

var errFragmentsLost = &record.Skip{Reason: "datagram with lost IP fragments", Detail: "a filter on the port drops all but the first, so filter on the host"}

// Next returns the next datagram, valid until the next call, or a [record.Skip] for any other packet.
func (r *Reader) Next() (record.Datagram, error) {
	for {
		if r.network.fragments.TakeLost() {
			return record.Datagram{}, errFragmentsLost
		}
		if r.failure != nil {
			return record.Datagram{}, r.failure
		}
		data, err := r.scanner.Next()
		if _, skipped := errors.AsType[*record.Skip](err); skipped {
			return record.Datagram{}, err
		} else if err != nil {
			r.failure = err
			r.network.fragments.Flush()
			continue
		}
		next, err := r.container.read(data)
		if err != nil {
			return record.Datagram{}, err
		}
		if next.data == nil {
			continue
		}
		if datagram, err := r.network.datagram(&next); err != nil || datagram.Payload != nil {
			return datagram, err
		}
	}
}
