package capturetest

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/phyauth/phyauth/api/csi"
)

// FAPI writes SRS.indication messages for a cell of 15 kHz.
type FAPI struct {
	BigEndian bool
	// Header adds the message header, and Offsets puts the reports after the control part, as Aerial does.
	Header, Offsets bool
	// SwappedWords and WordPerByte are the habits of OpenAirInterface's nFAPI path.
	SwappedWords, WordPerByte bool
	Int8                      bool
	// Beams puts Aerial's beam-management result before each matrix, and Failed marks the soundings as failed.
	Beams, Failed bool
}

func rnti(frame *csi.Frame) uint16 {
	number, _ := strconv.ParseUint(strings.TrimPrefix(frame.Source, "rnti-"), 0, 16)
	return uint16(number)
}

func (e FAPI) order() binary.AppendByteOrder {
	if e.BigEndian {
		return be
	}
	return le
}

// Report returns a channel matrix report.
func (e FAPI) Report(frame *csi.Frame) []byte {
	report := []byte{1}
	for _, field := range []int{frame.Rx, frame.Tx, int(frame.SpacingHz / csi.BlockSpacingHz), len(frame.Subcarriers)} {
		report = e.order().AppendUint16(report, uint16(field))
	}
	for _, v := range frame.IQ {
		if e.Int8 {
			report = append(report, byte(int8(real(v))), byte(int8(imag(v))))
			report[0] = 0
		} else {
			report = appendPair(report, real(v), imag(v))
		}
	}
	return report
}

// Encode returns a message with one frame.
func (e FAPI) Encode(frame *csi.Frame) []byte { return e.Indication(*frame) }

// Indication returns a message, sent at the time of the first frame. Each source must be an RNTI.
func (e FAPI) Indication(frames ...csi.Frame) []byte {
	order, slots := e.order(), frames[0].Time.UnixMilli()
	body := append(order.AppendUint16(order.AppendUint16(nil, uint16(slots/10%1024)), uint16(slots%10)), 0, 0, byte(len(frames)))
	var reports []byte
	for i := range frames {
		report, advance := e.Report(&frames[i]), uint16(31)
		if e.Failed {
			advance = 0xffff
		}
		start := append(order.AppendUint16(order.AppendUint16(order.AppendUint32(nil, uint32(i)), rnti(&frames[i])), advance), 0, 0)
		if e.Beams {
			const snrBytes = 33
			body = order.AppendUint32(order.AppendUint16(slices.Concat(body, start, []byte{0, 1}), 2), snrBytes)
			body = append(order.AppendUint32(body, 0xffffffff), slices.Repeat([]byte{170}, snrBytes)...)
			body[6]++
		}
		body = append(append(body, start...), 1, 1)
		if e.Offsets {
			body = order.AppendUint32(order.AppendUint32(order.AppendUint16(body, 1), uint32(len(report))), uint32(len(reports)))
			reports = append(reports, report...)
			continue
		}
		body = order.AppendUint32(order.AppendUint16(body, 0), uint32(len(report)))
		padding := -len(report) & 3
		if e.WordPerByte {
			padding = 3 * len(report)
		}
		for word := range slices.Chunk(append(report, make([]byte, padding)...), 4) {
			if e.SwappedWords {
				slices.Reverse(word)
			}
			body = append(body, word...)
		}
	}
	if e.Header {
		body = append(order.AppendUint32(order.AppendUint16([]byte{1, 0}, 0x88), uint32(len(body))), body...)
	}
	return append(body, reports...)
}
