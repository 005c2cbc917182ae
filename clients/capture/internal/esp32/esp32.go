// Package esp32 reads the text that ESP32 boards print: ESP32-CSI-Tool and Espressif's esp-csi,
// on the classic chips, on the C5 and C6, and in its radar demo. Columns are found by the names in a
// header where there is one, and otherwise by their number.
package esp32

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/record"
	"github.com/phyauth/phyauth/internal/dot11"
)

var marker = []byte("CSI_DATA")

// Occurs reports whether text holds the start of a record, or a header with names that only these boards have.
func Occurs(text []byte) bool {
	for rest := text; ; {
		start := bytes.Index(rest, marker)
		if start < 0 {
			break
		}
		if separatorOf(rest[start:]) != 0 {
			return true
		}
		rest = rest[start+len(marker):]
	}
	const mostTitles = 8
	lines := bytes.FieldsFunc(text[:min(len(text), 1<<12)], func(r rune) bool { return r == '\n' || r == '\r' })
	return slices.ContainsFunc(lines[:min(len(lines), mostTitles)], func(line []byte) bool {
		d := dialectIn(line)
		return d != nil && (d.clock != absent || d.secondary != absent || d.firstWordInvalid != absent || bytes.Contains(text, marker))
	})
}

// Decoder reads lines, among which may be anything else that the board's console prints.
type Decoder struct {
	window *record.Window
	lines  *record.Lines
	board  board
}

// NewDecoder returns a decoder.
func NewDecoder(window *record.Window, options record.Options) *Decoder {
	return &Decoder{window: window, lines: record.NewLines(window), board: board{raw: options.Raw}}
}

// Next implements [record.Decoder].
func (d *Decoder) Next(frame *csi.Frame) error {
	for {
		text, err := d.lines.Next()
		if err != nil {
			return err
		}
		switch skip := d.board.read(frame, text, d.window.Peek(0)); skip {
		case nil:
			return nil
		case noRecord:
		default:
			return record.Skipf(skip.Reason, "line %d%s", d.lines.Number(), skip.Detail)
		}
	}
}

// Notes implements [record.Explainer].
func (d *Decoder) Notes() []record.Note {
	if d.board.used == nil {
		return nil
	}
	return d.board.used.notes()
}

// board reads the lines of one board.
type board struct {
	raw  bool
	line line
	// named is the dialect of the last header, and used that of the last frame.
	named, used *dialect
	// unknownCount is how many columns the last line had, if that fitted no dialect.
	unknownCount int
	mappings     map[lineFormat]*mapping
	clock        record.Clock
	previous     []complex64
	addresses    dot11.Addresses
}

// noRecord is the outcome of a header or a blank line.
var noRecord = &record.Skip{}

// read fills frame from a line, given the text that has already arrived after it.
func (b *board) read(frame *csi.Frame, text, following []byte) *record.Skip {
	l := &b.line
	if b.named != nil && l.split(text, b.named.separator) && l.fits(b.named) && l.parse(b.named) == "" {
		return b.decode(frame)
	}
	first := bytes.Index(text, marker)
	if first >= 0 && b.parseFromMarker(text[first:]) == "" {
		return b.decode(frame)
	}
	if named := dialectIn(text); named != nil {
		b.named = named
		return noRecord
	}
	if isHeaderOrBlank(text) {
		return noRecord
	}
	// A line that lost its end runs into the next, which may be whole.
	last := bytes.LastIndex(text, marker)
	if last < 0 {
		return &record.Skip{Reason: "line without CSI"}
	}
	fault := b.parseFromMarker(text[last:])
	if fault == unknownColumns && b.used == nil && b.named == nil {
		fault = b.parseUnknown(text[last:], following)
	}
	if fault != "" {
		return &record.Skip{Reason: "damaged line", Detail: ": " + fault}
	}
	return b.decode(frame)
}

const unknownColumns = "its columns match no header and no known firmware; save it without grouped thousands, or add a header row"

func (b *board) parseFromMarker(text []byte) (fault string) {
	fault = unknownColumns
	if l := &b.line; l.split(text, separatorOf(text)) {
		// A header that fits has the last word, so that moved columns are never read by their places.
		if b.named != nil && l.fits(b.named) {
			return l.parse(b.named)
		}
		for _, d := range [...]*dialect{b.used, stock, csiTool, oneField, radar, olderRadar} {
			if d != nil && l.fits(d) {
				if fault = l.parse(d); fault == "" {
					break
				}
			}
		}
	}
	return fault
}

// parseUnknown reads the line of a changed firmware without a header. Damage does not give two lines
// in a row the same columns.
func (b *board) parseUnknown(text, following []byte) (fault string) {
	l := &b.line
	before, after := b.unknownCount, 0
	if next := bytes.Index(following, marker); next >= 0 && l.split(following[next:min(len(following), next+maxValues)], separatorOf(following[next:])) {
		after = l.count
	}
	// Quotes come from a spreadsheet, whose grouped thousands may be what adds columns.
	if !l.split(text, separatorOf(text)) || l.list == nil || bytes.Count(text, []byte(`"`)) > 2 {
		return unknownColumns
	}
	if b.unknownCount = l.count; l.count != before && l.count != after || !l.parseList(l.list[1:]) {
		return unknownColumns
	}
	if d := dialectOf(l); d != nil {
		return l.parse(d)
	}
	return unknownColumns
}

func isHeaderOrBlank(text []byte) bool {
	text = bytes.Trim(text, " \t,;\"")
	return len(text) == 0 || len(text) > 4 && bytes.EqualFold(text[:4], []byte("type"))
}

func (b *board) decode(frame *csi.Frame) *record.Skip {
	l := &b.line
	m := b.mappings[l.lineFormat]
	if m == nil {
		if m = mappingOf(l.lineFormat); m == nil {
			return &record.Skip{Reason: fmt.Sprintf("line of %d values, whose tones are unknown", len(l.values))}
		}
		if b.mappings == nil {
			b.mappings = map[lineFormat]*mapping{}
		}
		b.mappings[l.lineFormat] = m
	}
	if b.used = l.dialect; l.failed && !b.raw {
		return &record.Skip{Reason: "frame received with an error"}
	}
	values := record.ResetIQ(frame, csi.Layout{Radio: csi.WiFi, Tx: 1, Rx: 1, Subcarriers: m.tones, SpacingHz: m.spacingHz})
	for i, at := range m.positions {
		values[i] = complex(float32(l.values[2*at+1]), float32(l.values[2*at]))
	}
	if l.dialect.source != absent {
		frame.Source = b.addresses.Text(l.source[:])
	}
	if l.dialect.clock != absent {
		frame.Time = b.clock.At(l.clock)
	}
	// Some firmware prints a measurement twice, and a server would take the second for a replay.
	if !b.raw && frame.Time.IsZero() && slices.Equal(values, b.previous) {
		return &record.Skip{Reason: "repeated line"}
	}
	b.previous = append(b.previous[:0], values...)
	return nil
}
