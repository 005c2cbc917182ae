package table

import (
	"bytes"
	"encoding/csv"
	"regexp"
	"slices"
	"strings"

	"github.com/phyauth/phyauth/clients/capture/record"
)

// fewestColumns keeps other tables from passing as CSI.
const fewestColumns = 4

const mostJoinedBytes = 8 << 20

// row is a line that is not blank.
type row struct {
	line  int
	cells []string
}

// joinedLines rejoins a list that NumPy has wrapped, whose further lines start with a space.
type joinedLines struct {
	lines *record.Lines
	// following is a line that was read ahead, and failure the error in its place.
	following *row
	failure   error
}

// next returns a line that is not empty.
func (j *joinedLines) next() (number int, text string, err error) {
	if j.following != nil || j.failure != nil {
		following, failure := j.following, j.failure
		if j.following, j.failure = nil, nil; failure != nil {
			return 0, "", failure
		}
		number, text = following.line, following.cells[0]
	}
	for text == "" {
		line, err := j.lines.Next()
		if err != nil {
			return 0, "", err
		}
		number, text = j.lines.Number(), string(line)
	}
	open := strings.Count(text, "[")
	if open == 0 {
		return number, text, nil
	}
	joined := []byte(text)
	for open -= strings.Count(text, "]"); open > 0 && j.failure == nil && len(joined) < mostJoinedBytes; {
		var line []byte
		if line, j.failure = j.lines.Next(); len(line) > 0 && line[0] != ' ' {
			j.following = &row{j.lines.Number(), []string{string(line)}}
			break
		}
		joined, open = append(joined, line...), open+bytes.Count(line, []byte("["))-bytes.Count(line, []byte("]"))
	}
	return number, string(joined), nil
}

// appendCells splits one line, so that a stray quote cannot swallow the next. Empty cells at the end are left out.
func appendCells(cells []string, line string, separator rune) []string {
	switch {
	case strings.Contains(line, "["):
		cells = appendCellsWithLists(cells, line, byte(separator))
	case strings.Contains(line, `"`):
		reader := csv.NewReader(strings.NewReader(strings.Trim(line, " ")))
		reader.Comma, reader.LazyQuotes, reader.TrimLeadingSpace = separator, true, separator != '\t'
		quoted, _ := reader.Read() // a line that it refuses has no cells
		cells = append(cells, quoted...)
	case separator == ' ':
		cells = slices.AppendSeq(cells, strings.FieldsSeq(line))
	default:
		start := 0
		for i := range len(line) { // cells are too short for strings.Split's search to pay
			if line[i] == byte(separator) {
				cells, start = append(cells, line[start:i]), i+1
			}
		}
		cells = append(cells, line[start:])
	}
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// appendCellsWithLists keeps a list in brackets whole, whether or not it is quoted.
func appendCellsWithLists(cells []string, line string, separator byte) []string {
	start, depth, isQuoted := 0, 0, false
	for i := range len(line) + 1 {
		switch {
		case i == len(line), line[i] == separator && depth == 0 && !isQuoted:
			if cell := line[start:i]; separator != ' ' || cell != "" {
				cells = append(cells, strings.Trim(cell, ` "`))
			}
			start = i + 1
		case line[i] == '"':
			isQuoted = !isQuoted
		case line[i] == '[' && (depth > 0 || separator == ' ' || strings.Trim(line[start:i], ` "`) == ""):
			depth++
		case line[i] == ']':
			depth = max(depth-1, 0)
		}
	}
	return cells
}

func countNumbers(cells []string) (numbers int) {
	for _, cell := range cells {
		if isNumber(cell) {
			numbers++
		}
	}
	return numbers
}

// dataShare is the part of a row's text that is values, or 0 if it is no row of data. Of two ways to
// split a row that leave the same text, the one with more cells gets a little more.
func dataShare(cells []string) float64 {
	filled, values, hasList := 0, 0, false
	var read, all float64
	for _, cell := range cells {
		all += float64(len(cell))
		if form := formOf(cell); form.count > 0 {
			filled, values, hasList, read = filled+1, values+form.count, hasList || form.count >= fewestColumns, read+float64(len(cell))
		}
	}
	if !hasList && (values < fewestColumns || 2*filled <= len(cells)) {
		return 0
	}
	return read/all + 1e-6*float64(filled)/float64(len(cells)+1)
}

func isData(cells []string) bool { return dataShare(cells) > 0 }

// spacedDecimals, as in "1,25 800,5", could also be cells between commas with a space for thousands.
var spacedDecimals = regexp.MustCompile(`^[^,]*,\d{1,3} +\d{3},`)

// separatorOf returns the separator that makes most of the lines' cells numbers.
func separatorOf(lines []string) rune {
	best, bestScore := ',', 0.0
	for _, separator := range "\t;,| " {
		score := 0.0
		for _, line := range lines {
			// A space within a remark must not make a list of the rest of the row.
			if count := strings.Count(line, string(separator)); count >= fewestColumns-1 || count > 0 && separator != ' ' || strings.Contains(line, "[") {
				score += dataShare(appendCells(nil, line, separator))
			}
			if separator == ',' && spacedDecimals.MatchString(line) {
				score -= 1e-3
			}
		}
		if score > bestScore {
			best, bestScore = separator, score
		}
	}
	return best
}
