// Package picoscenes reads the files and datagrams of PicoScenes: Intel AX200, AX210 and 5300,
// QCA9300 and software radios.
package picoscenes

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/record"
	"github.com/phyauth/phyauth/internal/dot11"
)

const (
	magic = 0x20150315
	// maxFrameBytes leaves room for the baseband samples of a software radio.
	maxFrameBytes = 16 << 20
)

var le = binary.LittleEndian

// Framing finds the frames of a file.
var Framing = record.Framing{Head: 20, Measure: measure}

func measure(data []byte) (size int, sure bool) {
	if len(data) < 20 || le.Uint32(data[4:]) != magic || le.Uint32(data) > maxFrameBytes || le.Uint32(data) < 16 {
		return 0, false
	}
	size = 4 + int(le.Uint32(data))
	// An injected frame has the magic in its payload too, but no segment after it.
	if start := segmentsStart(data); start > 0 {
		first := data[start:]
		sure = le.Uint32(first) < uint32(size) && first[4] > 1 && first[5] >= 'A' && first[5] <= 'z'
	}
	return size, sure
}

// Starts reports whether head is the start of a file, of any version.
func Starts(head []byte) bool {
	size, _ := measure(head)
	return size > 0
}

// segmentsStart is 0 for an unknown version of frame.
func segmentsStart(frame []byte) int {
	switch le.Uint16(frame[8:]) {
	case 1:
		return 11
	case 2:
		return 13
	default:
		return 0
	}
}

// NewDecoder reads a file.
func NewDecoder(window *record.Window, options record.Options) record.Decoder {
	return record.NewScanner(window, Framing, options.Live).Decoder((&decoder{raw: options.Raw}).decode)
}

type decoder struct {
	raw       bool
	clock     record.Clock
	addresses dot11.Addresses
	shifted   map[shift][]int32
}

type segment struct {
	version int
	body    []byte
}

// segments are those of a frame that matter here.
type segments struct{ basic, csi, firmware segment }

func damaged(what string) error { return &record.Skip{Reason: record.Damaged, Detail: what} }

// unknownVersion is never read as a known one, because new fields have always been put in the middle.
func unknownVersion(name string, version int) error {
	return &record.Skip{Reason: fmt.Sprintf("unknown %s version %d", name, version)}
}

func (d *decoder) decode(frame *csi.Frame, data []byte) error {
	found, mpdu, err := split(data)
	if err != nil {
		return err
	}
	if found.csi.body == nil {
		return &record.Skip{Reason: "record without CSI"}
	}
	at, err := d.timeOf(found)
	if err != nil {
		return err
	}
	if err := d.decodeCSI(frame, found.csi); err != nil {
		return err
	}
	frame.Source, frame.Sequence, frame.Time = d.addresses.Sender(mpdu), dot11.SequenceOf(mpdu), at
	return nil
}

// split returns a frame's segments and its first 802.11 frame.
func split(frame []byte) (found segments, mpdu []byte, err error) {
	start, version := segmentsStart(frame), int(le.Uint16(frame[8:]))
	if start == 0 {
		return found, nil, unknownVersion("frame", version)
	}
	rest := frame[start:]
	for range frame[10] {
		if len(rest) < 5 || le.Uint32(rest) > uint32(len(rest)-4) || le.Uint32(rest) < 3+uint32(rest[4]) {
			return found, nil, damaged("a segment overruns its frame")
		}
		end, nameEnd := 4+int(le.Uint32(rest)), 5+int(rest[4])
		next := segment{int(le.Uint16(rest[nameEnd:])), rest[nameEnd+2 : end]}
		switch string(bytes.TrimSuffix(rest[5:nameEnd], []byte{0})) {
		case "RxSBasic":
			found.basic = next
		case "CSI":
			found.csi = next
		case "MVMExtra":
			found.firmware = next
		}
		rest = rest[end:]
	}
	if version == 1 {
		return found, rest, nil
	}
	if le.Uint16(frame[11:]) == 0 || len(rest) < 4 {
		return found, nil, nil
	}
	return found, rest[4:][:min(le.Uint32(rest), uint32(len(rest)-4))], nil
}

// timeOf takes the best clock that is not zero: the host's, the card's, then its firmware's.
func (d *decoder) timeOf(found segments) (time.Time, error) {
	const newestVersion, firstWithHostTime, firmwareClock = 6, 4, 90
	switch basic := found.basic; {
	case basic.body == nil:
	case basic.version < 1 || basic.version > newestVersion:
		return time.Time{}, unknownVersion("RxSBasic", basic.version)
	case len(basic.body) < 18:
		return time.Time{}, damaged("the RxSBasic segment is too short")
	case basic.version >= firstWithHostTime && le.Uint64(basic.body[10:]) != 0:
		return time.Unix(0, int64(le.Uint64(basic.body[10:]))), nil
	case isSoftwareRadio(le.Uint16(basic.body)) && le.Uint64(basic.body[2:]) != 0:
		return time.Unix(0, int64(le.Uint64(basic.body[2:]))), nil
	case le.Uint64(basic.body[2:]) != 0:
		return d.clock.At(le.Uint32(basic.body[2:])), nil // the cards count in 32 bits
	}
	if body := found.firmware.body; found.firmware.version == 1 && len(body) >= firmwareClock+4 && le.Uint32(body[firmwareClock:]) != 0 {
		return d.clock.At(le.Uint32(body[firmwareClock:])), nil
	}
	return time.Time{}, nil
}
