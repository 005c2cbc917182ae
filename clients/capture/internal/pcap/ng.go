package pcap

import (
	"encoding/binary"
	"math"
	"math/bits"
	"time"

	"github.com/gopacket/gopacket/layers"

	"github.com/phyauth/phyauth/clients/capture/record"
)

const (
	sectionMagic = "\x0a\x0d\x0d\x0a"
	// A block has a type and a length, and after its body the length again.
	emptyBlockBytes = 12
	// Blocks that hold a packet have this much before it.
	packetBlockHead, simpleBlockHead = 28, 12
	maxInterfaces                    = 1 << 12
)

// The types of block that are read. Those up to lastBlock are in common use.
const (
	interfaceBlock, oldPacketBlock, simplePacketBlock, packetBlock, lastBlock = 1, 2, 3, 6, 10
	sectionBlock                                                              = 0x0a0d0d0a
)

// ng is the pcapng format.
type ng struct {
	order      binary.ByteOrder
	interfaces []ngInterface
}

type ngInterface struct {
	link           layers.LinkType
	ticksPerSecond uint64
	offsetSeconds  int64
}

func (n *ng) framing() record.Framing {
	return record.Framing{Head: emptyBlockBytes, Measure: n.measure}
}

// orderOf returns the byte order of the block that data starts with, or nil if it has none.
func (n *ng) orderOf(data []byte) binary.ByteOrder {
	switch {
	case string(data[:4]) != sectionMagic:
		return n.order
	case string(data[8:12]) == "\x4d\x3c\x2b\x1a":
		return binary.LittleEndian
	case string(data[8:12]) == "\x1a\x2b\x3c\x4d":
		return binary.BigEndian
	default:
		return nil
	}
}

func (n *ng) measure(data []byte) (size int, sure bool) {
	if len(data) < emptyBlockBytes {
		return 0, false
	}
	order := n.orderOf(data)
	if order == nil {
		return 0, false
	}
	kind, length := order.Uint32(data), order.Uint32(data[4:])
	if length < emptyBlockBytes || length > maxPacketBytes || length%4 != 0 {
		return 0, false
	}
	if size = int(length); size <= len(data) && order.Uint32(data[size-4:]) != length {
		return 0, false
	}
	if kind == packetBlock && len(data) >= packetBlockHead {
		const mostOptionBytes = 1 << 17 // so that a false length is not waited for
		if options := int64(size) - packetBlockHead - int64(order.Uint32(data[20:])); options < 0 || options > mostOptionBytes {
			return 0, false
		}
	}
	return size, kind == sectionBlock || kind >= interfaceBlock && kind <= lastBlock
}

var errDamagedBlock = &record.Skip{Reason: record.Damaged, Detail: "a block is too short, or names an interface that the file does not describe"}

func (n *ng) read(block []byte) (packet, error) {
	n.order = n.orderOf(block)
	switch kind, block := n.order.Uint32(block), block[:len(block)-4]; {
	case kind == sectionBlock:
		n.interfaces = n.interfaces[:0]
	case kind == interfaceBlock && len(block) >= 16 && len(n.interfaces) < maxInterfaces:
		n.interfaces = append(n.interfaces, n.readInterface(block))
	case kind == simplePacketBlock && len(block) >= simpleBlockHead && len(n.interfaces) > 0:
		return packet{link: n.interfaces[0].link, data: block[simpleBlockHead:]}, nil
	case (kind == packetBlock || kind == oldPacketBlock) && len(block) >= packetBlockHead:
		id, captured, data := n.order.Uint32(block[8:]), n.order.Uint32(block[20:]), block[packetBlockHead:]
		if kind == oldPacketBlock {
			id = uint32(n.order.Uint16(block[8:]))
		}
		if id >= uint32(len(n.interfaces)) || captured > uint32(len(data)) {
			return packet{}, errDamagedBlock
		}
		from, ticks := n.interfaces[id], uint64(n.order.Uint32(block[12:]))<<32|uint64(n.order.Uint32(block[16:]))
		return packet{from.link, from.time(ticks), data[:captured]}, nil
	case kind <= simplePacketBlock || kind == packetBlock:
		return packet{}, errDamagedBlock
	}
	return packet{}, nil
}

func (n *ng) readInterface(block []byte) ngInterface {
	const resolutionOption, offsetOption, powerOfTwo = 9, 14, 0x80
	described := ngInterface{link: layers.LinkType(n.order.Uint16(block[8:])), ticksPerSecond: 1e6}
	for options := block[16:]; len(options) >= 4; {
		code, length := n.order.Uint16(options), int(n.order.Uint16(options[2:]))
		switch value := options[4:]; {
		case length > len(value):
			return described
		case code == resolutionOption && length == 1 && value[0] >= powerOfTwo:
			described.ticksPerSecond = 1 << min(value[0]-powerOfTwo, 63)
		case code == resolutionOption && length == 1:
			described.ticksPerSecond = uint64(math.Pow10(int(min(value[0], 18))))
		case code == offsetOption && length == 8:
			described.offsetSeconds = int64(n.order.Uint64(value))
		}
		options = options[4+(length+3)&^3:]
	}
	return described
}

func (i ngInterface) time(ticks uint64) time.Time {
	high, low := bits.Mul64(ticks%i.ticksPerSecond, uint64(time.Second))
	nanoseconds, _ := bits.Div64(high, low, i.ticksPerSecond)
	return time.Unix(int64(ticks/i.ticksPerSecond)+i.offsetSeconds, int64(nanoseconds)).UTC()
}
