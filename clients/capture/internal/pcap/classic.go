package pcap

import (
	"time"

	"github.com/gopacket/gopacket/layers"

	"github.com/phyauth/phyauth/clients/capture/record"
)

const fileHeaderBytes, packetHeaderBytes = 24, 16

// classicKind is what a pcap file's first four bytes say.
type classicKind struct {
	order record.ByteOrder
	tick  time.Duration
}

func classicKindOf(data []byte) (classicKind, bool) {
	switch string(data[:min(len(data), 4)]) {
	case "\xd4\xc3\xb2\xa1":
		return classicKind{record.LittleEndian, time.Microsecond}, true
	case "\xa1\xb2\xc3\xd4":
		return classicKind{record.BigEndian, time.Microsecond}, true
	case "\x4d\x3c\xb2\xa1":
		return classicKind{record.LittleEndian, time.Nanosecond}, true
	case "\xa1\xb2\x3c\x4d":
		return classicKind{record.BigEndian, time.Nanosecond}, true
	default:
		return classicKind{}, false
	}
}

// classic is the pcap format. A file header may come again, where captures were put end to end.
type classic struct {
	classicKind
	snapLength uint32
	link       layers.LinkType
	// seconds is the time of the last usual packet, once one has been read.
	seconds uint32
	started bool
}

func (c *classic) framing() record.Framing {
	return record.Framing{Head: packetHeaderBytes, Measure: c.measure}
}

func (c *classic) measure(data []byte) (size int, sure bool) {
	const hour = 3600
	if len(data) < packetHeaderBytes {
		return 0, false
	}
	if _, isHeader := classicKindOf(data); isHeader {
		return fileHeaderBytes, true
	}
	if c.tick == 0 {
		return 0, false
	}
	captured, sent := c.order.Uint32(data[8:]), c.order.Uint32(data[12:])
	if captured == 0 || captured > sent || sent > maxPacketBytes {
		return 0, false
	}
	size = packetHeaderBytes + int(captured)
	// Two equal values of a channel pass for the lengths, but hardly for a time like the last or the next packet's too.
	seconds := c.order.Uint32(data)
	isInTime := !c.started || distance(seconds, c.seconds) <= c.seconds/2+hour ||
		len(data) >= size+4 && distance(seconds, c.order.Uint32(data[size:])) <= hour
	return size, isInTime && c.isUsual(data)
}

// isUsual reports whether a packet's header is as a writer leaves it, whatever its date.
func (c *classic) isUsual(header []byte) bool {
	const shortestPacket = 20
	ticks, captured, sent := c.order.Uint32(header[4:]), c.order.Uint32(header[8:]), c.order.Uint32(header[12:])
	return time.Duration(ticks)*c.tick < time.Second && captured >= shortestPacket && (captured == sent || captured == c.snapLength)
}

func distance(a, b uint32) uint32 { return max(a, b) - min(a, b) }

func (c *classic) read(data []byte) (packet, error) {
	if kind, isHeader := classicKindOf(data); isHeader {
		*c = classic{classicKind: kind, snapLength: kind.order.Uint32(data[16:]), link: layers.LinkType(kind.order.Uint32(data[20:]))}
		return packet{}, nil
	}
	seconds := c.order.Uint32(data)
	if c.isUsual(data) { // the date of any other may be chance, and would put the next packet out of time
		c.seconds, c.started = seconds, true
	}
	at := time.Unix(int64(seconds), int64(c.order.Uint32(data[4:]))*int64(c.tick))
	return packet{c.link, at.UTC(), data[packetHeaderBytes:]}, nil
}
