package capturetest

import (
	"cmp"
	"hash/crc32"
	"math"
	"net"
	"slices"
	"time"

	"github.com/phyauth/phyauth/api/csi"
)

// Pcap writes packet captures of UDP datagrams.
type Pcap struct {
	// NG chooses pcapng, and Cooked the link layer of Linux's "any" device in place of Ethernet.
	NG, Cooked bool
	IPv6       bool
	// MTU makes fragments of larger datagrams, and SnapLength cuts packets short. Zero is no limit.
	MTU, SnapLength int
}

func ngBlock(kind uint32, body []byte) []byte {
	body = append(body, make([]byte, -len(body)&3)...)
	length := le.AppendUint32(nil, uint32(len(body)+12))
	return slices.Concat(le.AppendUint32(nil, kind), length, body, length)
}

// Header returns the start of a file.
func (e Pcap) Header() []byte {
	link := uint32(1)
	if e.Cooked {
		link = 276
	}
	if e.NG {
		section := le.AppendUint64(le.AppendUint32(le.AppendUint32(nil, 0x1a2b3c4d), 1), math.MaxUint64)
		return append(ngBlock(0x0a0d0d0a, section), ngBlock(1, le.AppendUint32(le.AppendUint32(nil, link), uint32(cmp.Or(e.SnapLength, 65535))))...)
	}
	return le.AppendUint32(le.AppendUint32(append([]byte("\xd4\xc3\xb2\xa1\x02\x00\x04\x00"), make([]byte, 8)...), uint32(cmp.Or(e.SnapLength, 65535))), link)
}

// Packets returns the records of datagrams. Each has four bytes after its payload, as a Raspberry Pi's may.
func (e Pcap) Packets(at time.Time, datagrams ...[]byte) (records []byte) {
	for _, payload := range datagrams {
		records = append(records, slices.Concat(e.Fragments(at, payload)...)...)
	}
	return records
}

// Fragments returns a record for each IP packet of a datagram. Their identifier follows from the payload.
func (e Pcap) Fragments(at time.Time, payload []byte) (records [][]byte) {
	udp := append(append(be.AppendUint16(be.AppendUint16(be.AppendUint16(nil, 5500), 5500), uint16(8+len(payload))), 0, 0), payload...)
	id, room := crc32.ChecksumIEEE(payload), len(udp)
	if e.MTU > 0 {
		room = (e.MTU - 48) &^ 7
	}
	for offset := 0; offset < len(udp); offset += room {
		part, more := udp[offset:min(offset+room, len(udp))], 0
		if offset+room < len(udp) {
			more = 1
		}
		kind, ip := []byte{8, 0}, be.AppendUint16(be.AppendUint16(be.AppendUint16([]byte{0x45, 0}, uint16(20+len(part))), uint16(id)), uint16(more<<13|offset/8))
		ip = append(ip, 1, 17, 0, 0, 10, 10, 10, 10, 255, 255, 255, 255)
		if e.IPv6 {
			kind, ip = []byte{0x86, 0xdd}, append(be.AppendUint16([]byte{0x60, 0, 0, 0}, uint16(8+len(part))), 44, 1)
			ip = be.AppendUint32(be.AppendUint16(slices.Concat(ip, net.IPv6loopback, net.IPv6loopback, []byte{17, 0}), uint16(offset|more)), id)
		}
		link := append([]byte("\xff\xff\xff\xff\xff\xffNEXMON"), kind...)
		if e.Cooked {
			link = slices.Concat(kind, []byte{0, 0, 0, 0, 0, 1, 0, 1, 0, 6}, make([]byte, 8))
		}
		records = append(records, e.record(at, slices.Concat(link, ip, part, []byte{1, 2, 3, 4})))
	}
	return records
}

func (e Pcap) record(at time.Time, packet []byte) []byte {
	sent, micros := len(packet), at.UnixMicro()
	packet = packet[:min(sent, cmp.Or(e.SnapLength, sent))]
	lengths := le.AppendUint32(le.AppendUint32(nil, uint32(len(packet))), uint32(sent))
	if e.NG {
		stamp := le.AppendUint32(le.AppendUint32(make([]byte, 4), uint32(micros>>32)), uint32(micros))
		return ngBlock(6, slices.Concat(stamp, lengths, packet))
	}
	return slices.Concat(le.AppendUint32(le.AppendUint32(nil, uint32(micros/1e6)), uint32(micros%1e6)), lengths, packet)
}

// Of returns an encoder of the records that hold a frame's Nexmon datagrams.
func (e Pcap) Of(nexmon Nexmon) func(*csi.Frame) []byte {
	return func(frame *csi.Frame) []byte { return e.Packets(frame.Time, nexmon.Datagrams(frame)...) }
}
