package esp32

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
)

// maxValues is more than any chip prints, and maxColumns more than any logger adds.
const maxValues, maxColumns = 1024, 64

// line is one parsed record.
type line struct {
	dialect    *dialect
	source     [6]byte
	clock      uint32
	lineFormat lineFormat
	failed     bool
	values     []int32

	// count columns lie before the list, and those after it follow them if the dialect needs them.
	columns   [maxColumns][]byte
	count     int
	separator byte
	list      []byte
	buffer    [maxValues]int32
}

// parse reads what split has found, and says what is wrong with it, if anything.
// Characters get lost on a serial link, and no value can be guessed, so it allows no gap.
func (l *line) parse(d *dialect) (fault string) {
	l.dialect = d
	list, ok := l.listOf(d)
	if !ok {
		return "it lacks columns"
	}
	number := func(column int) int64 {
		if column == absent {
			return 0
		}
		n, isNumber := parseInteger(l.columns[column])
		ok = ok && isNumber
		return n
	}
	length, state := number(d.length), number(d.state)
	l.clock, l.failed = uint32(number(d.clock)), state != 0 && state != number(d.mode)
	l.lineFormat = lineFormat{
		oneField: d.oneField, wide: number(d.width) != 0, stbc: number(d.stbc) != 0, secondary: int(number(d.secondary)),
		firstWordInvalid: d.firstWordInvalid == absent || number(d.firstWordInvalid) != 0,
	}
	if !ok {
		return "a column does not hold a plain whole number"
	}
	if d.source != absent && !parseAddress(&l.source, l.columns[d.source]) {
		return "its address is damaged"
	}
	if len(list) > 0 && list[0] == '[' {
		ok = l.parseList(list[1:])
	} else {
		ok = d.mayBeBase64 && l.parseBase64(trim(list))
	}
	// ESP32-CSI-Tool can print only the legacy field, while its length counts all. A C5 may count the bytes of 12-bit values.
	isShort := d.isCSITool && len(l.values) == legacyValues && length > legacyValues || length == twelveBitBytes && len(l.values) == twelveBitValues
	switch {
	case !ok:
		return "its list is unclosed or damaged"
	case d.length != absent && int64(len(l.values)) != length && !isShort:
		return "its list is not of the stated length"
	}
	if len(l.values) == twelveBitBytes && isTwelveBit(l.values) {
		l.values = joinBytes(l.values)
	}
	l.lineFormat.complete(d, l.values)
	return ""
}

// split fills the columns before the list. A spreadsheet may have changed their separator and quoted them.
// It reports false for two lines that ran together, whose columns could add up to another dialect's.
func (l *line) split(text []byte, separator byte) bool {
	head := text
	l.count, l.separator, l.list = 0, separator, nil
	if open := bytes.IndexByte(text, '['); open >= 0 {
		head, l.list = text[:open], text[open:]
	}
	if first := bytes.Index(head, marker); first >= 0 && bytes.Contains(head[first+1:], marker) {
		return false
	}
	start := 0
	for i, c := range head {
		if c == separator && l.count < maxColumns-1 {
			l.columns[l.count], start = head[start:i], i+1
			l.count++
		}
	}
	l.columns[l.count] = head[start:]
	return true
}

// fits reports whether the list is where a dialect has it. One in base64 has no bracket, and a logger's columns may follow it.
func (l *line) fits(d *dialect) bool {
	return l.count == d.list || l.list == nil && d.mayBeBase64 && l.count > d.list
}

// listOf returns the list, and fills the columns after it that a dialect needs.
func (l *line) listOf(d *dialect) (list []byte, ok bool) {
	if l.list == nil {
		return l.columns[d.list], l.count >= d.last
	}
	if d.last <= d.list {
		return l.list, true
	}
	column := d.list
	for cell := range bytes.SplitSeq(l.list[bytes.IndexByte(l.list, ']')+1:], []byte{l.separator}) {
		if l.columns[column] = cell; column == d.last {
			return l.list, true
		}
		column++
	}
	return nil, false
}

// separatorOf returns what follows the marker that text starts with, or 0 if that is no separator.
func separatorOf(text []byte) byte {
	if rest := bytes.TrimLeft(text[len(marker):], ` "`); len(rest) > 0 && (rest[0] == ',' || rest[0] == ';' || rest[0] == '\t') {
		return rest[0]
	}
	return 0
}

func trim(column []byte) []byte {
	if n := len(column); n > 0 && column[0] > '"' && column[n-1] > '"' {
		return column
	}
	return bytes.Trim(column, ` "`)
}

func parseInteger(column []byte) (n int64, ok bool) {
	const mostDigits = 10
	digits, negative := bytes.CutPrefix(bytes.TrimSuffix(trim(column), []byte(".0")), []byte("-")) // as pandas may save it
	for _, c := range digits {
		if c-'0' > 9 {
			return 0, false
		}
		n = 10*n + int64(c-'0')
	}
	if negative {
		n = -n
	}
	return n, len(digits) > 0 && len(digits) <= mostDigits
}

func parseAddress(address *[6]byte, column []byte) bool {
	if column = trim(column); len(column) != len("aa:bb:cc:dd:ee:ff") {
		return false
	}
	for i := range address {
		if _, err := hex.Decode(address[i:], column[3*i:][:2]); err != nil {
			return false
		}
	}
	return true
}

// parseList reads integers up to a closing bracket. A comma, a space or both lie between them.
func (l *line) parseList(text []byte) bool {
	const mostDigits = 5
	end := bytes.IndexByte(text, ']')
	if end < 0 {
		return false
	}
	text = text[:end+1] // the bracket stops every inner loop
	count, i := 0, 0
	for text[i] == ' ' {
		i++
	}
	for ; text[i] != ']' && count < maxValues; count++ {
		var negative int32
		if text[i] == '-' {
			negative = 1
		}
		i += int(negative)
		first, n := i, int32(0)
		for ; text[i]-'0' <= 9; i++ {
			n = 10*n + int32(text[i]-'0')
		}
		if uint(i-first-1) >= mostDigits {
			return false
		}
		l.buffer[count] = n ^ -negative + negative
		last := i
		if text[i] == ',' {
			i++
		}
		for text[i] == ' ' {
			i++
		}
		if i == last && text[i] != ']' {
			return false
		}
	}
	l.values = l.buffer[:count]
	return text[i] == ']'
}

func (l *line) parseBase64(text []byte) bool {
	var decoded [maxValues]byte
	if base64.StdEncoding.DecodedLen(len(text)) > maxValues {
		return false
	}
	n, err := base64.StdEncoding.Decode(decoded[:], text)
	l.values = l.buffer[:n]
	for i := range l.values {
		l.values[i] = int32(int8(decoded[i]))
	}
	return err == nil
}
