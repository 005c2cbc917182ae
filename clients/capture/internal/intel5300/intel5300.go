// Package intel5300 reads the logs of the Linux 802.11n CSI Tool, for the Intel Wi-Fi Link 5300.
package intel5300

import (
	"encoding/binary"
	"math/bits"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/internal/channel"
	"github.com/phyauth/phyauth/clients/capture/record"
	"github.com/phyauth/phyauth/internal/dot11"
)

const (
	codeCSI   = 0xbb
	codeFrame = 0xc1
	// A record has a length and a code before its body.
	prefixBytes = 3
	headerBytes = 20
	tones       = 30
	maxAntennas = 3
)

var tones20, _ = csi.UsualGrid(csi.WiFi, tones)

var tones40 = func() (numbers []int32) {
	for k := int32(-58); k <= 58; k += 4 {
		numbers = append(numbers, k)
	}
	return numbers
}()

// Framing finds the records of a log.
var Framing = record.Framing{Head: prefixBytes + headerBytes, Measure: measure}

func measure(data []byte) (size int, sure bool) {
	const longestRecord, shortestFrame = 4096, 10
	if len(data) <= prefixBytes {
		return 0, false
	}
	size, body := 2+int(binary.BigEndian.Uint16(data)), data[prefixBytes:]
	switch code := data[2]; {
	case size < prefixBytes || size > longestRecord && code != codeFrame:
		return 0, false
	case code != codeCSI:
		// So little marks an 802.11 frame that the next record's code must bear it out.
		leadsOn := size <= len(data) && (len(data) < size+prefixBytes || data[size+2] == codeCSI || data[size+2] == codeFrame)
		return size, leadsOn && code == codeFrame && size >= prefixBytes+shortestFrame && size <= longestRecord && body[0]&3 == 0
	case len(body) < headerBytes:
		return max(size, prefixBytes+headerBytes), false
	}
	length := int(binary.LittleEndian.Uint16(body[16:]))
	if length != dataBytes(int(body[9]), int(body[8])) || size < prefixBytes+headerBytes+length {
		return 0, false
	}
	return size, true
}

// Starts reports whether head is the start of a log, whose records then lead to one with CSI.
func Starts(head []byte) bool {
	for {
		size, sure := measure(head)
		if sure && head[2] == codeCSI {
			return true
		}
		if size == 0 || size > len(head) {
			return false
		}
		head = head[size:]
	}
}

// dataBytes is the size of a matrix, and -1 for a shape that the card cannot have.
func dataBytes(tx, rx int) int {
	if min(tx, rx) < 1 || max(tx, rx) > maxAntennas {
		return -1
	}
	return 2*tones*tx*rx + 12
}

type decoder struct {
	scanner   *record.Scanner
	clock     record.Clock
	addresses dot11.Addresses
	// Records with so many bytes beyond the stock layout have been seen to have so many before the matrix.
	extra, before int
}

// NewDecoder reads a log.
func NewDecoder(window *record.Window, options record.Options) record.Decoder {
	return &decoder{scanner: record.NewScanner(window, Framing, options.Live)}
}

// Next gives a frame a source only if the log holds its 802.11 header.
func (d *decoder) Next(frame *csi.Frame) error {
	for source, sequence := "", (csi.Sequence{}); ; {
		data, err := d.scanner.Next()
		if err != nil {
			return err
		}
		switch body := data[prefixBytes:]; data[2] {
		case codeFrame:
			source, sequence = d.addresses.Sender(body), dot11.SequenceOf(body)
		case codeCSI:
			err := d.decode(frame, body, source)
			frame.Sequence = sequence
			return err
		default:
			return record.Skipf("record without CSI", "code %#x", data[2])
		}
	}
}

func (d *decoder) decode(frame *csi.Frame, body []byte, source string) error {
	const fortyMegahertz = 0x0800
	le, rest := binary.LittleEndian, body[headerBytes:]
	matrix := Matrix{Rx: int(body[8]), Selection: body[15], Wide: le.Uint16(body[18:])&fortyMegahertz != 0}
	length := int(le.Uint16(body[16:]))
	extra := rest[:d.extraHeader(frame, rest, length, matrix)]
	err := Unpack(frame, rest[len(extra):][:length], matrix)
	frame.Source, frame.Time = source, d.clock.At(le.Uint32(body))
	// One fork adds the date in seconds and microseconds, the sender, and a counter.
	const datedBytes = 18
	if len(extra) == datedBytes {
		if at := time.Unix(int64(le.Uint32(extra)), 1000*int64(le.Uint32(extra[4:]))); csi.IsWallClock(at) && le.Uint32(extra[4:]) < 1e6 {
			frame.Source, frame.Time = d.addresses.Text(extra[8:]), at
		}
	}
	return err
}

// extraHeader returns how many bytes lie between the stock header and the matrix. Forks of the driver
// add fields before or after it and mark neither, so it is taken from the end at which it is a channel.
func (d *decoder) extraHeader(frame *csi.Frame, rest []byte, length int, matrix Matrix) int {
	extra := len(rest) - length
	if extra == d.extra {
		return d.before
	}
	var evidence [2]channel.Evidence
	for i, before := range []int{0, extra} {
		if Unpack(frame, rest[before:][:length], matrix) == nil {
			evidence[i].Add(frame)
		}
	}
	best := 0
	if evidence[1].Coherence() > evidence[0].Coherence() {
		best = 1
	}
	if evidence[best].IsChannel() {
		d.extra, d.before = extra, best*extra
	}
	return best * extra
}

// Matrix describes the card's packed values.
type Matrix struct {
	Rx int
	// Selection holds, in two bits for each stored chain, the antenna that it came from.
	Selection byte
	// Wide is set at 40 MHz.
	Wide bool
}

// Unpack fills frame from the card's packed values, with the chains in the order of their antennas.
func Unpack(frame *csi.Frame, data []byte, matrix Matrix) error {
	rx := matrix.Rx
	tx := len(data) / (2 * tones * max(rx, 1))
	if len(data) != dataBytes(tx, rx) {
		return record.Skipf(record.Damaged, "%d bytes of Intel 5300 values for %d chains", len(data), rx)
	}
	layout := dot11.Layout(tx, rx, tones20)
	if matrix.Wide {
		layout.Subcarriers = tones40
	}
	values := record.ResetIQ(frame, layout)
	rows, antennas := antennaOrder(matrix)
	frame.Receiver = antennas
	// Each tone has 3 spare bits, then a byte each of real and imaginary part for every chain and stream.
	var padded [2*tones*maxAntennas*maxAntennas + 16]byte
	copy(padded[:], data)
	toneBits := uint(3 + 16*tx*rx)
	for chain := range rx {
		for stream := range tx {
			row := values[(stream*rx+rows[chain])*tones:][:tones]
			bit := uint(3 + 16*(chain*tx+stream))
			for i := range row {
				pair := binary.LittleEndian.Uint32(padded[bit/8:]) >> (bit % 8)
				row[i] = complex(byteValues[byte(pair)], byteValues[byte(pair>>8)])
				bit += toneBits
			}
		}
	}
	return nil
}

// byteValues is quicker than a conversion.
var byteValues = func() (values [256]float32) {
	for i := range values {
		values[i] = float32(int8(i))
	}
	return values
}()

// antennaOrder returns each stored chain's place among the antennas present, and names them.
func antennaOrder(matrix Matrix) (rows [maxAntennas]int, antennas string) {
	var present uint
	for chain := range matrix.Rx {
		present |= 1 << (matrix.Selection >> (2 * chain) & 3)
	}
	if bits.OnesCount(present) != matrix.Rx || present >= 1<<maxAntennas {
		return [...]int{0, 1, 2}, csi.AntennasPrefix + "unknown"
	}
	for chain := range matrix.Rx {
		rows[chain] = bits.OnesCount(present & (1<<(matrix.Selection>>(2*chain)&3) - 1))
	}
	return rows, record.Antennas(present)
}
