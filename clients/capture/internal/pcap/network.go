package pcap

import (
	"encoding/binary"
	"fmt"
	"math"
	"net/netip"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"github.com/phyauth/phyauth/clients/capture/internal/reassembly"
	"github.com/phyauth/phyauth/clients/capture/record"
)

const udpHeaderBytes, fragmentHeaderBytes = 8, 8

var be = binary.BigEndian

// network finds the datagram in a packet.
type network struct {
	ethernet  layers.Ethernet
	vlan      layers.Dot1Q
	cooked    layers.LinuxSLL
	cooked2   layers.LinuxSLL2
	loopback  layers.Loopback
	ip6       layers.IPv6
	fragments reassembly.Table[datagramID]
}

type datagramID struct {
	from, to netip.Addr
	number   uint32
}

// ipPacket is a UDP datagram with its header, or a fragment of one.
type ipPacket struct {
	datagramID
	protocol layers.IPProtocol
	offset   int
	more     bool
	payload  []byte
	// length is that of the payload as it was sent.
	length int
}

var errOtherTraffic = &record.Skip{Reason: record.OtherTraffic}

// datagram returns one without a payload for a fragment that completes nothing.
func (n *network) datagram(p *packet) (record.Datagram, error) {
	var ip ipPacket
	err := n.readIP(&ip, p)
	if err != nil {
		return record.Datagram{}, err
	}
	if ip.protocol != layers.IPProtocolUDP || ip.length <= 0 {
		return record.Datagram{}, errOtherTraffic
	}
	udp := ip.payload
	if ip.offset > 0 || ip.more {
		if len(ip.payload) < ip.length {
			return record.Datagram{}, record.CapturedInPart(ip.length - len(ip.payload))
		}
		piece := reassembly.Piece{Start: ip.offset, End: ip.offset + len(ip.payload), Last: !ip.more, Data: ip.payload}
		if udp, err = n.fragments.Add(ip.datagramID, piece, p.time); udp == nil {
			return record.Datagram{}, err
		}
	}
	if len(udp) < udpHeaderBytes {
		return record.Datagram{}, errOtherTraffic
	}
	length := unwrapped(be.Uint16(udp[4:]), len(udp))
	if length < udpHeaderBytes {
		return record.Datagram{}, errOtherTraffic
	}
	return record.Datagram{
		Payload: udp[udpHeaderBytes:min(length, len(udp))], Missing: max(length-len(udp), 0),
		From: netip.AddrPortFrom(ip.from, be.Uint16(udp)), Time: p.time,
	}, nil
}

// unwrapped is a length that may have overflowed its 16 bits, as in the headers that Aerial's logger makes up.
func unwrapped(stated uint16, available int) int {
	return int(stated) + max(available-int(stated), 0)&^math.MaxUint16
}

// readIP fills ip in place, since copying it is a large part of a small packet's cost.
func (n *network) readIP(ip *ipPacket, p *packet) error {
	var link gopacket.DecodingLayer
	switch p.link {
	case layers.LinkTypeEthernet:
		link = &n.ethernet
	case layers.LinkTypeLinuxSLL:
		link = &n.cooked
	case layers.LinkTypeLinuxSLL2:
		link = &n.cooked2
	case layers.LinkTypeNull, layers.LinkTypeLoop:
		link = &n.loopback
	case layers.LinkTypeRaw, layers.LinkTypeIPv4, layers.LinkTypeIPv6:
	default:
		return &record.Skip{Reason: fmt.Sprintf("packet of link type %d (%s), which carries no CSI", p.link, p.link)}
	}
	data := p.data
	for link != nil {
		if link.DecodeFromBytes(data, gopacket.NilDecodeFeedback) != nil {
			return errOtherTraffic
		}
		switch data = link.LayerPayload(); link.NextLayerType() {
		case layers.LayerTypeDot1Q:
			link = &n.vlan
		case layers.LayerTypeIPv4, layers.LayerTypeIPv6:
			link = nil
		default:
			return errOtherTraffic
		}
	}
	if len(data) > 0 && data[0]>>4 == 6 {
		return n.readIPv6(ip, data)
	}
	return readIPv4(ip, data)
}

// readIPv4 does without gopacket, which refuses some overflowed lengths and trusts the others.
func readIPv4(ip *ipPacket, data []byte) error {
	const shortestHeader, moreFragments, offsetBits = 20, 0x2000, 0x1fff
	if len(data) < shortestHeader || data[0]>>4 != 4 {
		return errOtherTraffic
	}
	header, length, place := 4*int(data[0]&15), unwrapped(be.Uint16(data[2:]), len(data)), be.Uint16(data[6:])
	if length == 0 {
		length = len(data) // the sender left it to its network card
	}
	if header < shortestHeader || header > min(length, len(data)) {
		return errOtherTraffic
	}
	ip.from, ip.to, ip.number = netip.AddrFrom4([4]byte(data[12:])), netip.AddrFrom4([4]byte(data[16:])), uint32(be.Uint16(data[4:]))
	ip.protocol, ip.offset, ip.more = layers.IPProtocol(data[9]), 8*int(place&offsetBits), place&moreFragments != 0
	ip.payload, ip.length = data[header:min(length, len(data))], length-header
	return nil
}

func (n *network) readIPv6(ip *ipPacket, data []byte) error {
	if n.ip6.DecodeFromBytes(data, gopacket.NilDecodeFeedback) != nil {
		return errOtherTraffic
	}
	*ip = ipPacket{
		datagramID: datagramID{from: netip.AddrFrom16([16]byte(n.ip6.SrcIP)), to: netip.AddrFrom16([16]byte(n.ip6.DstIP))},
		protocol:   n.ip6.NextHeader, payload: n.ip6.Payload, length: int(n.ip6.Length),
	}
	if header := ip.payload; ip.protocol == layers.IPProtocolIPv6Fragment && len(header) >= fragmentHeaderBytes {
		place := be.Uint16(header[2:])
		ip.protocol, ip.offset, ip.more, ip.number = layers.IPProtocol(header[0]), int(place&^7), place&1 != 0, be.Uint32(header[4:])
		ip.payload, ip.length = header[fragmentHeaderBytes:], ip.length-fragmentHeaderBytes
	}
	return nil
}
