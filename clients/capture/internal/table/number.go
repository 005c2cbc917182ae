package table

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

var (
	spaces = strings.NewReplacer(" ", "", "\u00a0", "", "\u202f", "", "'", "", "’", "")
	// By decimal mark, a number whose whole part may be grouped in thousands, by one kind of sign.
	withPoint = regexp.MustCompile(`^[+-]?([1-9]\d{0,2}((,\d{3})+|([ '’\x{a0}\x{202f}]\d{3})+)|\d*)(\.\d*)?([eE][+-]?\d+)?$`)
	withComma = regexp.MustCompile(`^[+-]?([1-9]\d{0,2}((\.\d{3})+|([ '’\x{a0}\x{202f}]\d{3})+)|\d*)(,\d*)?([eE][+-]?\d+)?$`)
)

// parseNumber reads a cell whose decimal mark is known.
func parseNumber(cell string, mark byte) (float64, bool) {
	if number, ok := parseShort(cell, mark); ok {
		return number, true
	}
	pattern, grouping, plain := withPoint, ",", cell
	if mark == ',' {
		pattern, grouping, plain = withComma, ".", strings.Replace(cell, ",", ".", 1)
	}
	// ParseFloat also takes words such as "inf", and underscores, which here are no numbers.
	if cell == "" || cell[len(cell)-1] > '9' || cell[len(cell)-1] == ')' {
		return 0, false
	}
	if !strings.Contains(cell, grouping) && !strings.Contains(cell, "_") {
		if number, err := strconv.ParseFloat(plain, 64); err == nil {
			return number, true
		}
	}
	if signless, isNegative := strings.CutPrefix(cell, "−"); isNegative {
		number, ok := parseNumber(strings.TrimLeft(signless, "−"), mark)
		return -number, ok
	}
	if !pattern.MatchString(cell) {
		return 0, false
	}
	number, err := strconv.ParseFloat(strings.Replace(strings.ReplaceAll(spaces.Replace(cell), grouping, ""), ",", ".", 1), 64)
	return number, err == nil
}

// parseShort is the quick way for the usual cell: a few digits, and perhaps the mark. Both operands
// of its division are exact, so it rounds as ParseFloat does.
func parseShort(cell string, mark byte) (float64, bool) {
	const exactDigits = 15
	if len(cell) > exactDigits {
		return 0, false
	}
	digits, decimals, marks, sign := int64(0), 0, 0, 1.0
	if cell != "" && cell[0] == '-' {
		cell, sign = cell[1:], -1
	}
	for i := range len(cell) {
		switch digit := cell[i] - '0'; {
		case digit <= 9:
			digits = 10*digits + int64(digit)
		case cell[i] == mark:
			decimals, marks = len(cell)-1-i, marks+1
		default:
			return 0, false
		}
	}
	return sign * float64(digits) / math.Pow10(decimals), marks <= 1 && len(cell) > marks
}

// parseComplex reads a cell such as (3-4j), 3 - 4i or 4j, as Python, MATLAB and spreadsheets write them.
func parseComplex(cell string, mark byte) (value complex128, ok bool) {
	if len(cell) > 2 && cell[0] == '(' && cell[len(cell)-1] == ')' {
		cell = cell[1 : len(cell)-1]
	}
	last := len(cell) - 1
	if last < 1 || cell[last] != 'i' && cell[last] != 'j' {
		return 0, false
	}
	cell = strings.ReplaceAll(cell[:last], " ", "")
	sign := len(cell) - 1
	for sign > 0 && (cell[sign] != '+' && cell[sign] != '-' || cell[sign-1]|0x20 == 'e') {
		sign--
	}
	var re float64
	if sign > 0 {
		if re, ok = parseNumber(strings.TrimSuffix(cell[:sign], "+"), mark); !ok { // some write 3+-4i
			return 0, false
		}
		if cell = cell[sign:]; len(cell) == 1 { // a spreadsheet writes 3+i
			cell += "1"
		}
	}
	im, ok := parseNumber(strings.TrimPrefix(cell, "+"), mark)
	return complex(re, im), ok
}

func isNumber(cell string) bool {
	if _, ok := parseNumber(cell, '.'); ok {
		return true
	}
	_, ok := parseNumber(cell, ',')
	return ok
}

// decimalMark finds the mark that the rows' numbers use. A number such as 1,234 has two readings,
// and only others can settle which.
func decimalMark(rows []row, separator rune) (byte, error) {
	var points, commas int
	var doubt error
	for _, r := range rows {
		for _, cell := range r.cells {
			asPoint, isPoint := parseNumber(cell, '.')
			asComma, isComma := parseNumber(cell, ',')
			if !isPoint && !isComma {
				_, isPoint = parseComplex(cell, '.')
				_, isComma = parseComplex(cell, ',')
			}
			switch {
			case isPoint && !isComma:
				points++
			case isComma && !isPoint:
				commas++
			// Where commas separate no cells and mark no number, only semicolons hint at points for thousands.
			case asPoint != asComma && doubt == nil && (separator == ';' || strings.Contains(cell, ",")):
				doubt = fmt.Errorf("line %d: %s could be %g or %g; pass --decimal point or --decimal comma", r.line, cell, asPoint, asComma)
			}
		}
	}
	switch {
	case commas > points:
		return ',', nil
	case points > 0:
		return '.', nil
	default:
		return '.', doubt
	}
}
