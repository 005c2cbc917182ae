package table

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/phyauth/phyauth/clients/capture/internal/stamp"
)

var numbered = regexp.MustCompile(`\d\D?$`)

func usualWidth(rows []row) (width int) {
	counts := map[int]int{}
	for _, r := range rows {
		counts[len(r.cells)]++
		if n := len(r.cells); cmp.Or(counts[n]-counts[width], n-width) > 0 {
			width = n
		}
	}
	return width
}

// namesIn returns a name for each column, from the row with most different cells: titles, units and group names have fewer.
func namesIn(above []row, first row) ([]string, error) {
	var header row
	width := len(first.cells)
	distinct := func(r row) int { return len(slices.Compact(slices.Sorted(slices.Values(r.cells)))) }
	for _, r := range above {
		if distinct(r) >= max(distinct(header), min(fewestColumns, width)) {
			header = r
		}
	}
	names := make([]string, max(width, len(header.cells)))
	for i, cell := range header.cells {
		names[i] = strings.TrimPrefix(cell, "# ")
	}
	switch missing := width - len(header.cells); {
	case missing < 0 && !numbered.MatchString(names[width]):
		// A last column of remarks may be mostly empty.
	case missing == 1 && len(header.cells) > 0 && !stamp.IsName(names[0]) && (first.cells[0] == "1" || !isNumber(first.cells[0])):
		return slices.Concat([]string{"index"}, names[:width-1]), nil // as R writes row names
	case missing == 1 && len(header.cells) > 0 && (first.cells[width-1] == "0" || first.cells[width-1] == "1"):
		names[width-1] = "index" // which pandas leaves without a name
	case missing != 0 && (slices.ContainsFunc(names, stamp.IsName) || countNumbered(names) >= fewestColumns):
		return nil, fmt.Errorf("line %d names %d columns, but line %d has %d; fill or remove empty columns, and if commas both "+
			"separate cells and mark decimals, save the table with semicolons", header.line, len(header.cells), first.line, width)
	case missing != 0:
		clear(names) // a title
	}
	return names[:width], nil
}

func countNumbered(names []string) int {
	return len(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !numbered.MatchString(name) }))
}

// isNumberedHeader reports whether cells count up as column or tone numbers do.
func isNumberedHeader(cells []string) bool {
	var numbers []int
	for _, cell := range cells {
		if number, err := strconv.Atoi(cell); err == nil {
			numbers = append(numbers, number)
		}
	}
	if len(numbers) != countNumbers(cells) || len(numbers) < fewestColumns || !slices.IsSorted(numbers) {
		return false
	}
	if numbers[0] < 0 {
		return numbers[len(numbers)-1] > 0
	}
	// Columns may have been deleted from a long row, such as the nulls of an FFT.
	const longRow, latestStart = 24, 8
	span, distinct := numbers[len(numbers)-1]-numbers[0]+1, len(slices.Compact(slices.Clone(numbers)))
	return numbers[0] <= 1 && distinct == span || distinct == len(numbers) && distinct >= longRow && numbers[0] <= latestStart && span < 2*distinct
}
