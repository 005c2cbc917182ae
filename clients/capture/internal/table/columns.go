package table

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/phyauth/phyauth/clients/capture/internal/matrix"
	"github.com/phyauth/phyauth/clients/capture/internal/stamp"
	"github.com/phyauth/phyauth/clients/capture/record"
)

// columns says what the cells of a row mean. An absent column is -1.
type columns struct {
	names        []string
	forms        []form
	endsInNumber bool
	// date is set if the time of day has a column of its own.
	date, time, source int
	// second holds the other part of first's values, if it is not nil.
	first, second *series
	values        record.Values
}

var otherName = regexp.MustCompile(`^(#|i|n|no\.?|nr|x|y|z|unnamed: 0)$|` +
	`(^|[^a-z])(id|idx|index|row|frame|packet|sample|seq|sequence|count|rssi?|snr|noise|agc|gain|label|class|channel|rate|mcs)$|` +
	`^(rssi?|snr|noise|agc|label|class)`)

// findColumns reads the rows above the data and the first rows of it, which are of one width.
func findColumns(above, data []row, options record.Options) (c columns, err error) {
	c = columns{date: -1, time: -1, source: -1}
	if c.names, err = namesIn(above, data[0]); err != nil {
		return c, err
	}
	var open []int
	for i, name := range c.names {
		cells := column(data, i)
		c.forms = append(c.forms, usualForm(cells))
		switch c.endsInNumber = c.forms[i].count > 0; {
		case stamp.IsName(name) || name == "" && c.time < 0 && !c.endsInNumber && stamp.IsText(cells[0]):
			c.noteTime(i, data[0])
		case matrix.IsSourceName(name) || name == "" && c.source < 0 && macAddress.MatchString(cells[0]):
			c.source = i
		case c.endsInNumber && !otherName.MatchString(strings.ToLower(name)):
			open = append(open, i)
		}
	}
	if options.Columns != "" {
		if open, err = c.parseColumns(options.Columns); err != nil {
			return c, err
		}
	}
	if len(open) > 0 && c.names[open[0]] == "" && c.forms[open[0]] == (form{count: 1}) && options.Columns == "" {
		if open, err = c.examineFirst(open, data, options.DecimalMark); err != nil {
			return c, err
		}
	}
	if options.Times == record.NoTimes {
		c.date, c.time = -1, -1
	}
	return c, c.chooseSeries(open, options)
}

var macAddress = regexp.MustCompile(`^[[:xdigit:]]{2}([:-][[:xdigit:]]{2}){5}$`)

// noteTime takes the first column of times, and joins one of dates alone with one of the time of day.
func (c *columns) noteTime(i int, first row) {
	switch {
	case c.time < 0:
		c.time = i
	case c.date < 0 && stamp.IsText(first.cells[c.time]+" "+first.cells[i]):
		c.date, c.time = c.time, i
	case c.date < 0 && stamp.IsText(first.cells[i]+" "+first.cells[c.time]):
		c.date = i
	}
}

func column(rows []row, i int) []string {
	cells := make([]string, len(rows))
	for j, r := range rows {
		cells[j] = r.cells[i]
	}
	return cells
}

// usualForm is that of most cells. A column is complex if any is.
func usualForm(cells []string) (usual form) {
	counts, filled, isComplex := map[form]int{}, 0, false
	for _, cell := range cells {
		if f := formOf(cell); f.count > 0 {
			filled, isComplex, f.isComplex = filled+1, isComplex || f.isComplex, false
			if counts[f]++; counts[f] > counts[usual] {
				usual = f
			}
		}
	}
	if usual.isComplex = isComplex; 2*filled <= len(cells) {
		return form{}
	}
	return usual
}

func (c *columns) parseColumns(text string) ([]int, error) {
	chosen, err := matrix.ParseColumns(text, c.names)
	if empty := slices.IndexFunc(chosen, func(i int) bool { return c.forms[i].count == 0 }); empty >= 0 {
		return nil, fmt.Errorf("--columns: column %d does not hold numbers", chosen[empty]+1)
	}
	return chosen, err
}

// chooseSeries finds the CSI among the open columns.
func (c *columns) chooseSeries(open []int, options record.Options) error {
	all := seriesIn(open, c.names, c.forms)
	largest := 0
	for _, s := range all {
		largest = max(largest, s.values())
	}
	if options.Columns == "" {
		// A few columns of one name are something else, such as a signal strength for each antenna.
		all = slices.DeleteFunc(all, func(s *series) bool { return s.values() < max(fewestColumns, largest/fewestColumns) })
	}
	patterns := make([]string, len(all))
	for i, s := range all {
		patterns[i] = s.pattern
	}
	takesPairs := options.Values == "" || options.Values.IsPair()
	candidates := matrix.Candidates(patterns, func(i, j int) bool {
		return takesPairs && !all[i].form.isComplex && all[i].form == all[j].form && slices.Equal(all[i].shape, all[j].shape)
	})
	switch {
	case len(candidates) == 1 && largest >= fewestColumns:
		chosen := candidates[0]
		if c.first, c.values = all[chosen.First], chosen.Values; chosen.Second >= 0 {
			c.second = all[chosen.Second]
		}
		return c.checkWhole(options)
	case options.Columns != "" || len(all) == 0 && (len(open) < fewestColumns || !slices.ContainsFunc(open, c.isWord)):
		return c.takeAll(open)
	case len(all) == 0:
		return fmt.Errorf("no CSI: the table's columns of numbers are %s, and subcarriers are numbered or unnamed; "+
			"if these are subcarriers after all, pass --columns %s", record.List(c.namesOf(open)), matrix.SpellColumns(open))
	case len(candidates) == 0:
		return fmt.Errorf("no CSI: the columns %s hold phases or imaginary parts alone", record.List(patterns))
	}
	ambiguity := &record.Ambiguity{Cause: "several sets of columns may hold the CSI"}
	for _, candidate := range candidates {
		sets := []*series{all[candidate.First]}
		if candidate.Second >= 0 {
			sets = append(sets, all[candidate.Second])
		}
		var chosen []int
		for _, s := range sets {
			chosen = append(chosen, slices.Sorted(slices.Values(s.columns))...)
		}
		ambiguity.Choices = append(ambiguity.Choices, record.Choice{Flag: "--columns", Value: matrix.SpellColumns(chosen), Meaning: c.describe(sets...)})
	}
	return ambiguity
}

// isWord reports whether a column's name is more than a spreadsheet's own, such as AB.
func (c *columns) isWord(i int) bool { return len(c.names[i]) > 2 }

// takeAll reads columns as one row of values, in their order.
func (c *columns) takeAll(chosen []int) error {
	if len(chosen) == 0 || len(chosen)*c.forms[chosen[0]].count < fewestColumns {
		return fmt.Errorf("no CSI: this seems to be a table with %d columns of values, and a frame needs at least %d", len(chosen), fewestColumns)
	}
	c.first = &series{columns: chosen, form: c.forms[chosen[0]], shape: []int{len(chosen)}}
	for _, i := range chosen {
		if c.first.form.isComplex = c.first.form.isComplex || c.forms[i].isComplex; c.forms[i].count != c.first.form.count {
			return fmt.Errorf("--columns: columns %d and %d hold different numbers of values", chosen[0]+1, i+1)
		}
	}
	return nil
}

// checkWhole refuses a series with a gap, whose other columns would pass for the tones before them.
func (c *columns) checkWhole(options record.Options) error {
	from, to := slices.Min(c.first.columns), slices.Max(c.first.columns)
	for i, name := range c.names {
		isInside := name != "" || i > from && i < to && i != c.time && i != c.date && i != c.source
		if c.forms[i].count == 0 && options.Columns == "" && c.first.form.lists == 0 && patternOf(name) == c.first.pattern && isInside {
			return fmt.Errorf("the column %s does not hold numbers; fill it in or remove it, or pick the CSI with --columns", c.describeColumn(i))
		}
	}
	return nil
}

// examineFirst deals with a first column without a name, which may hold times or row numbers.
func (c *columns) examineFirst(open []int, data []row, mark byte) ([]int, error) {
	const telling = 8 // rows, which amplitudes rise through by chance once in 40,000 tables
	rises := func(i int) bool {
		previous := math.Inf(-1)
		for _, cell := range column(data, i) {
			if number, ok := parseNumber(cell, mark); ok {
				if number <= previous {
					return false
				}
				previous = number
			}
		}
		return true
	}
	first, last := open[0], open[len(open)-1]
	start, _ := parseNumber(data[0].cells[first], mark)
	end, _ := parseNumber(data[0].cells[last], mark)
	switch {
	case start >= stamp.EarliestDate && end < stamp.EarliestDate/1000 && c.time < 0:
		c.time = first
		return open[1:], nil
	case slices.Max(c.names) != "" && rises(first):
		return open[1:], nil
	case len(data) >= telling && rises(first) && !rises(last) && !rises(open[len(open)/2]) && !rises(open[min(1, len(open)-1)]):
		return nil, &record.Ambiguity{
			Cause: fmt.Sprintf(`column %d rises in every row; if it holds times, add a header row that names it "time"`, first+1),
			Choices: []record.Choice{
				{Flag: "--columns", Value: matrix.SpellColumns(open[1:]), Meaning: "it holds row numbers, or times to do without"},
				{Flag: "--columns", Value: matrix.SpellColumns(open), Meaning: "it is a subcarrier"},
			},
		}
	}
	return open, nil
}

func (c *columns) namesOf(chosen []int) []string {
	names := make([]string, len(chosen))
	for j, i := range chosen {
		names[j] = cmp.Or(c.names[i], fmt.Sprint("column ", i+1))
	}
	return names
}

func (c *columns) describeColumn(i int) string {
	if c.names[i] == "" {
		return fmt.Sprint(i + 1)
	}
	return fmt.Sprintf("%.40q", c.names[i])
}

func (c *columns) describe(sets ...*series) string {
	var texts []string
	for _, s := range sets {
		if s == nil {
			continue
		}
		text := c.describeColumn(s.columns[0])
		if len(s.columns) > 1 {
			text += " to " + c.describeColumn(s.columns[len(s.columns)-1])
		}
		if s.form.lists > 0 {
			text += fmt.Sprintf(" (lists of %d)", s.form.count)
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, " with ")
}

// ignored returns the columns that have no part in a frame.
func (c *columns) ignored() (ignored []int) {
	isUsed := map[int]bool{c.date: true, c.time: true, c.source: true}
	for _, i := range c.csi() {
		isUsed[i] = true
	}
	for i := range c.names {
		if !isUsed[i] {
			ignored = append(ignored, i)
		}
	}
	return ignored
}

func (c *columns) csi() []int {
	if c.second == nil {
		return c.first.columns
	}
	return slices.Concat(c.first.columns, c.second.columns)
}
