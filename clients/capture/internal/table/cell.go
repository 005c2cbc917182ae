package table

import "strings"

// form is what a cell holds.
type form struct {
	// count is 0 for text, 1 for a number, and more for a list. A list of lists has several of equal length.
	count, lists int
	isComplex    bool
}

func formOf(cell string) form {
	if isNumber(cell) {
		return form{count: 1}
	}
	for _, mark := range []byte(".,") {
		if _, ok := parseComplex(cell, mark); ok {
			return form{count: 1, isComplex: true}
		}
	}
	// Without brackets, it takes more numbers than a date or a grouped number has.
	const fewestBare = 12
	isBare := !strings.HasPrefix(cell, "[")
	if isBare && len(cell) < 2*fewestBare {
		return form{}
	}
	f := form{lists: max(strings.Count(cell, "[")-1, 1), isComplex: strings.ContainsAny(cell, "ij")}
	numbers, ok := appendList(nil, cell, f.isComplex)
	if f.count = len(numbers); f.isComplex {
		f.count /= 2
	}
	if !ok || f.count < 2 || isBare && f.count < fewestBare {
		return form{}
	}
	if f.count%f.lists != 0 {
		f.lists = 1
	}
	return f
}

// appendCell appends the numbers of a cell that should have a form. A complex value is two.
func appendCell(dst []float32, cell string, f form, mark byte) ([]float32, bool) {
	if f.lists > 0 {
		return appendList(dst, cell, f.isComplex)
	}
	return appendValue(dst, cell, f.isComplex, mark)
}

func appendValue(dst []float32, text string, isComplex bool, mark byte) ([]float32, bool) {
	if !isComplex {
		number, ok := parseNumber(text, mark)
		return append(dst, float32(number)), ok
	}
	value, ok := parseComplex(text, mark)
	if !ok {
		var re float64
		re, ok = parseNumber(text, mark)
		value = complex(re, 0)
	}
	return append(dst, float32(real(value)), float32(imag(value))), ok
}

var betweenItems = [256]bool{' ': true, ',': true, ';': true, '[': true, ']': true, '(': true, ')': true, '\t': true}

// appendList reads a list as Python, NumPy and MATLAB print one. Programs write these, so the decimal mark is a point.
func appendList(dst []float32, cell string, isComplex bool) (_ []float32, ok bool) {
	if strings.HasPrefix(cell, "[") != strings.HasSuffix(cell, "]") {
		return dst, false
	}
	for i := 0; i < len(cell); i++ {
		start := i
		for i < len(cell) && !betweenItems[cell[i]] {
			i++
		}
		if isComplex {
			i = imaginaryEnd(cell, start, i)
		}
		if item := cell[start:i]; item != "" && !strings.HasPrefix(item, "np.") { // as in np.float64(1.5)
			if dst, ok = appendValue(dst, item, isComplex, '.'); !ok {
				return dst, false
			}
		}
	}
	return dst, true
}

// imaginaryEnd extends an item over the spaces with which NumPy aligns imaginary parts, as in "3.  -4.j".
func imaginaryEnd(cell string, start, end int) int {
	if start == end || cell[end-1] > '9' || end == len(cell) || cell[end] != ' ' {
		return end
	}
	next := end
	for next < len(cell) && cell[next] == ' ' {
		next++
	}
	if next == len(cell) || cell[next] != '+' && cell[next] != '-' {
		return end
	}
	for next++; next < len(cell) && cell[next] == ' '; {
		next++
	}
	for next < len(cell) && !betweenItems[cell[next]] {
		next++
	}
	if cell[next-1] != 'j' && cell[next-1] != 'i' {
		return end
	}
	return next
}
