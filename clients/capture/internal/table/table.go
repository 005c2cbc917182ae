// Package table reads CSV or TSV text, as programs and spreadsheets save it. Its cells may be
// numbers, complex numbers or lists.
//
// The first lines settle the separator, the decimal mark and what the columns mean. Where they leave
// two readings, the error names both.
package table

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/internal/matrix"
	"github.com/phyauth/phyauth/clients/capture/internal/stamp"
	"github.com/phyauth/phyauth/clients/capture/record"
)

// The sample that settles a table's form ends at the first of these.
const sampleLines, liveSampleLines, sampleBytes = 64, 12, 1 << 17

// Starts reports whether text is the start of a table of numbers.
func Starts(text []byte) bool {
	d := &Decoder{lines: joinedLines{lines: record.NewLines(record.NewWindow(bytes.NewReader(text)))}}
	rows := d.sample(true)
	if !slices.ContainsFunc(rows, func(r row) bool { return isData(r.cells) }) {
		rows = append(rows, d.sample(false)...)
	}
	isJSON := len(rows) == 1 && bytes.HasPrefix(text, []byte("[["))
	return !isJSON && slices.ContainsFunc(rows, func(r row) bool { return isData(r.cells) })
}

// Decoder reads a table.
type Decoder struct {
	lines     joinedLines
	separator rune
	mark      byte
	columns   columns
	times     *times
	frames    *matrix.Decoder
	// fewestCells reach the last column that is read, and numbers is how many a row must give.
	fewestCells, numbers int
	// sampled holds the rows that were read ahead, and failure what ended the input if it has.
	sampled []row
	failure error
	cells   []string
	parts   [2][]float32
}

// NewDecoder reads the first lines of a table.
func NewDecoder(window *record.Window, options record.Options) (*Decoder, error) {
	return NewSheetDecoder(window, options, false)
}

// NewSheetDecoder is [NewDecoder] for the text of a workbook, whose days may count from 1904.
func NewSheetDecoder(window *record.Window, options record.Options, from1904 bool) (*Decoder, error) {
	d := &Decoder{lines: joinedLines{lines: record.NewLines(window)}}
	above, data, err := d.split(d.sample(options.Live))
	if err != nil {
		return nil, err
	}
	if options.DecimalMark == 0 {
		if options.DecimalMark, err = decimalMark(data, d.separator); err != nil {
			return nil, err
		}
	}
	width := usualWidth(data)
	d.mark, data = options.DecimalMark, slices.DeleteFunc(data, func(r row) bool { return len(r.cells) != width })
	if d.columns, err = findColumns(above, data, options); err != nil {
		return nil, err
	}
	if d.columns.time >= 0 {
		if d.times, err = findTimes(&d.columns, above, data, options); err != nil {
			return nil, err
		}
		const daysTo1904 = 1462
		if from1904 && d.times.unit == stamp.Unit(record.Days) {
			d.times.shift = daysTo1904
		}
	}
	d.frames, err = matrix.NewDecoder(d.matrix(options), options)
	return d, err
}

// split returns the rows above the data, and those of data.
func (d *Decoder) split(rows []row) (above, data []row, err error) {
	first := slices.IndexFunc(rows, func(r row) bool { return isData(r.cells) })
	if first < 0 {
		if d.failure != nil && !errors.Is(d.failure, io.EOF) {
			return nil, nil, d.failure
		}
		return nil, nil, errors.New("no CSI: this seems to be text without rows of numbers")
	}
	if rest := rows[first+1:]; isNumberedHeader(rows[first].cells) && len(rest) > 0 && isData(rest[0].cells) && !isNumberedHeader(rest[0].cells) {
		first++
	}
	d.sampled = rows[first:]
	return rows[:first], slices.DeleteFunc(slices.Clone(d.sampled), func(r row) bool { return !isData(r.cells) }), nil
}

func (d *Decoder) matrix(options record.Options) *matrix.Matrix {
	c := &d.columns
	m := &matrix.Matrix{
		Name: "the table", Shape: append([]int{matrix.Uncounted}, c.first.cellShape()...), Values: c.values, Next: d.next,
		Layout: csi.Layout{Subcarriers: c.first.tones}, Picked: options.Columns != "" || c.first.isNamed() || c.first.form.lists > 0,
	}
	if c.time >= 0 || c.source >= 0 || c.first.form.lists > 0 {
		m.Frames = matrix.Uncounted
	}
	if d.numbers = c.first.values(); c.first.form.isComplex {
		m.Values, d.numbers = record.RealImag, 2*d.numbers
	}
	if !m.Picked && len(m.Shape) == 2 {
		m.Columns = c.first.columns
	}
	d.fewestCells = 1 + max(slices.Max(c.csi()), c.date, c.time, c.source)
	return m
}

func (d *Decoder) sample(live bool) []row {
	var rows []row
	var lines []string
	const fewestLines = 4
	mostLines := sampleLines
	if live {
		mostLines = liveSampleLines
	}
	for size := 0; len(lines) < mostLines && (size < sampleBytes || len(lines) < fewestLines); {
		number, line, err := d.lines.next()
		if d.failure = err; err != nil {
			break
		}
		rows, lines, size = append(rows, row{line: number}), append(lines, line), size+len(line)
	}
	d.separator = separatorOf(lines)
	for i := range rows {
		rows[i].cells = appendCells(nil, lines[i], d.separator)
	}
	return slices.DeleteFunc(rows, func(r row) bool { return len(r.cells) == 0 })
}

func (d *Decoder) nextRow() (row, error) {
	if len(d.sampled) > 0 {
		r := d.sampled[0]
		d.sampled = d.sampled[1:]
		return r, nil
	}
	if err := d.failure; err != nil {
		d.failure = nil
		return row{}, err
	}
	for {
		number, line, err := d.lines.next()
		if err != nil {
			return row{}, err
		}
		if d.cells = appendCells(d.cells[:0], line, d.separator); len(d.cells) > 0 {
			return row{number, d.cells}, nil
		}
	}
}

const otherLength = "row of another length"

func (d *Decoder) next(into *matrix.Row) error {
	r, err := d.nextRow()
	if err != nil {
		return err
	}
	c := &d.columns
	// Remarks at the end of a row may come and go, but a number too many or too few shifts the others.
	if width := len(c.names); len(r.cells) < d.fewestCells || len(r.cells) > width && isNumber(r.cells[width]) || len(r.cells) < width && c.endsInNumber {
		return record.Skipf(otherLength, "line %d has %d cells, not %d", r.line, len(r.cells), width)
	}
	if c.second == nil {
		into.Numbers, err = d.appendSeries(into.Numbers[:0], r, c.first)
	} else if d.parts[0], err = d.appendSeries(d.parts[0][:0], r, c.first); err == nil {
		if d.parts[1], err = d.appendSeries(d.parts[1][:0], r, c.second); err == nil {
			into.Numbers = matrix.Interleave(into.Numbers[:0], d.parts[0], d.parts[1])
		}
	}
	if err != nil {
		return err
	}
	if c.source >= 0 {
		into.Source = strings.ToValidUTF8(r.cells[c.source], "?")
	}
	if d.times != nil {
		if into.Time, err = d.times.of(r); err != nil {
			return record.Skipf("row with an unreadable time", "line %d: %v", r.line, err)
		}
	}
	return nil
}

func (d *Decoder) appendSeries(dst []float32, r row, s *series) ([]float32, error) {
	dst, each := slices.Grow(dst, d.numbers), d.numbers/len(s.columns)
	isPlain := s.form == form{count: 1}
	for n, i := range s.columns {
		if isPlain { // the usual cell, without the calls that the others need
			if number, ok := parseShort(r.cells[i], d.mark); ok {
				dst = append(dst, float32(number))
				continue
			}
		}
		var ok bool
		if dst, ok = appendCell(dst, r.cells[i], s.form, d.mark); !ok {
			return dst, record.Skipf("row with a cell that is no number", "line %d, column %d: %.40q", r.line, i+1, r.cells[i])
		}
		if len(dst) != (n+1)*each {
			return dst, record.Skipf(otherLength, "line %d, column %d has %d numbers, not %d", r.line, i+1, len(dst)-n*each, each)
		}
	}
	return dst, nil
}

// Next implements [record.Decoder].
func (d *Decoder) Next(frame *csi.Frame) error { return d.frames.Next(frame) }

// Notes implements [record.Explainer].
func (d *Decoder) Notes() []record.Note {
	c := &d.columns
	notes := append([]record.Note{{Topic: "Columns", Text: c.describe(c.first, c.second)}}, d.frames.Notes()...)
	if d.times != nil {
		notes = append(notes, record.Note{Topic: "Times", Text: d.times.String()})
	}
	if c.source >= 0 {
		notes = append(notes, record.Note{Topic: "Senders", Text: "column " + c.describeColumn(c.source)})
	}
	if ignored := c.ignored(); len(ignored) > 0 {
		notes = append(notes, record.Note{Topic: "Ignored", Text: record.List(c.namesOf(ignored))})
	}
	return notes
}
