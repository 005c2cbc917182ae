package capturetest

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/phyauth/phyauth/api/csi"
)

// Tracer writes the stream of OpenAirInterface's T tracer.
type Tracer struct {
	// Event is the number of the channel estimate.
	Event int
	// Ports adds the field of newer versions, and Centred puts tone 0 in the middle bin, as the newest do.
	Ports, Centred bool
	// FFTSize defaults to 512, and Symbols to 1.
	FFTSize, Symbols int
}

// TracerEvent returns an event with its header.
func TracerEvent(at time.Time, number int, fields []byte) []byte {
	event := le.AppendUint64(le.AppendUint64(le.AppendUint32(nil, uint32(20+len(fields))), uint64(at.Unix())), uint64(at.Nanosecond()))
	return append(le.AppendUint32(event, uint32(number)), fields...)
}

// TracerGreeting returns what a gNB with this T_messages.txt sends first, in several pieces.
func TracerGreeting(text string) (greeting []byte) {
	at := time.Unix(1, 1)
	for piece := range slices.Chunk([]byte(text), 200) {
		greeting = append(greeting, TracerEvent(at, -1, append(le.AppendUint32(nil, uint32(len(piece))), piece...))...)
	}
	return append(greeting, TracerEvent(at, -2, nil)...)
}

// Header returns the start of a stream. Every other event is a tick, with one number.
func (e Tracer) Header() []byte {
	var text strings.Builder
	for number := range e.Event + 3 {
		name, format := fmt.Sprintf("TICK_%d", number), "int,frame"
		if number == e.Event {
			name, format = "GNB_PHY_UL_FREQ_CHANNEL_ESTIMATE", "int,gNB_ID : int,rnti : int,frame : int,subframe : int,antenna : buffer,chest"
			if e.Ports {
				format = strings.Replace(format, "buffer", "int,port : buffer", 1)
			}
		}
		fmt.Fprintf(&text, "#ID = a comment\nID = %s\n    GROUP = ALL\n    FORMAT = %s\n", name, format)
	}
	return TracerGreeting(text.String())
}

// Events returns one for each antenna and port of a frame, whose source must be an RNTI.
func (e Tracer) Events(frame *csi.Frame) (events [][]byte) {
	size, symbols := cmp.Or(e.FFTSize, 512), cmp.Or(e.Symbols, 1)
	for stream := range frame.Streams() {
		antenna, port := stream/frame.Tx, stream%frame.Tx
		numbers := []int{0, int(rnti(frame)), int(frame.Time.UnixMilli() / 10 % 1024), 0, antenna}
		if e.Ports {
			numbers = append(numbers, port)
		}
		var fields []byte
		for _, number := range append(numbers, 4*size*symbols) {
			fields = le.AppendUint32(fields, uint32(number))
		}
		for bin := range size * symbols {
			tone := (bin+size/2)%size - size/2
			if e.Centred {
				tone = bin%size - size/2
			}
			v, _ := value(frame, port, antenna, int32(tone))
			fields = appendPair(fields, real(v), imag(v))
		}
		events = append(events, TracerEvent(frame.Time, e.Event, fields))
	}
	return events
}

// Encode returns a frame's events one after another.
func (e Tracer) Encode(frame *csi.Frame) []byte { return slices.Concat(e.Events(frame)...) }

// NFAPI writes the P7 datagrams of OpenAirInterface's PNF.
type NFAPI struct {
	// Long is the header of 18 bytes. The shorter one comes with a word for each byte of a report.
	Long, NoChecksum bool
	// SegmentBytes defaults to 1400.
	SegmentBytes int
}

// Segments returns the datagrams of a message.
func (e NFAPI) Segments(message uint16, sequence uint8, body []byte) (datagrams [][]byte) {
	headerBytes := 16
	if e.Long {
		headerBytes = 18
	}
	parts := slices.Collect(slices.Chunk(body, cmp.Or(e.SegmentBytes, 1400)-headerBytes))
	for i, part := range parts {
		start := append(be.AppendUint16([]byte{0, 1}, message), make([]byte, headerBytes-16)...)
		start = append(be.AppendUint16(start, uint16(headerBytes+len(part))), byte(i), sequence)
		if i < len(parts)-1 {
			start[len(start)-2] |= 0x80
		}
		var checksum uint32
		if !e.NoChecksum {
			checksum = ^crc32.ChecksumIEEE(slices.Concat(start, make([]byte, 4), part))
		}
		datagrams = append(datagrams, slices.Concat(be.AppendUint32(start, checksum), make([]byte, 4), part))
	}
	return datagrams
}

// Datagrams returns an SRS.indication with one frame. Its sequence number follows from the frame's time.
func (e NFAPI) Datagrams(frame *csi.Frame) [][]byte {
	return e.Segments(0x88, uint8(frame.Time.UnixMilli()/10), e.Body(*frame))
}

// Body returns an SRS.indication of a cell of 30 kHz, without a header.
func (e NFAPI) Body(frame csi.Frame) []byte {
	frame.SpacingHz /= 2
	return FAPI{BigEndian: true, SwappedWords: true, WordPerByte: !e.Long}.Encode(&frame)
}

// Encode returns those datagrams one after another.
func (e NFAPI) Encode(frame *csi.Frame) []byte { return slices.Concat(e.Datagrams(frame)...) }
