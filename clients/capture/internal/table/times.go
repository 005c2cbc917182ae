package table

import (
	"cmp"
	"fmt"
	"time"

	"github.com/phyauth/phyauth/clients/capture/internal/stamp"
	"github.com/phyauth/phyauth/clients/capture/record"
)

// times reads the time of a row.
type times struct {
	*columns
	mark byte
	unit stamp.Unit
	// parser is set if they are text.
	parser *stamp.Parser
	// shift is added to a count of days.
	shift float64
}

func findTimes(c *columns, above, data []row, options record.Options) (t *times, err error) {
	t = &times{columns: c, mark: options.DecimalMark}
	what, named := "the column "+c.describeColumn(c.time), record.TimeForm("")
	var texts []string
	var numbers []float64
	for _, r := range data {
		if number, ok := t.number(r); ok {
			numbers = append(numbers, number)
		} else if r.cells[c.time] != "" {
			texts = append(texts, t.text(r))
		}
	}
	if len(texts) >= len(numbers) {
		t.parser, err = stamp.NewParser(what, texts, options.Times)
		return t, err
	}
	for _, r := range above {
		if c.time < len(r.cells) {
			named = cmp.Or(named, stamp.UnitIn(r.cells[c.time]))
		}
	}
	t.unit, err = stamp.UnitOf(what, numbers, cmp.Or(options.Times, named))
	return t, err
}

func (t *times) text(r row) string {
	if t.date < 0 {
		return r.cells[t.time]
	}
	return r.cells[t.date] + " " + r.cells[t.time]
}

func (t *times) number(r row) (float64, bool) {
	if number, ok := parseNumber(t.text(r), t.mark); ok {
		return number, true
	}
	return parseNumber(t.text(r), '.') // a spreadsheet may have kept it as text
}

func (t *times) of(r row) (time.Time, error) {
	if t.parser != nil {
		return t.parser.Parse(t.text(r))
	}
	number, ok := t.number(r)
	if !ok {
		return time.Time{}, fmt.Errorf("%.40q is no number", t.text(r))
	}
	return t.unit.Time(number + t.shift)
}

func (t *times) String() string {
	switch {
	case t.date >= 0:
		return fmt.Sprintf("columns %s and %s, as text", t.describeColumn(t.date), t.describeColumn(t.time))
	case t.parser != nil:
		return fmt.Sprintf("column %s, as text", t.describeColumn(t.time))
	default:
		return fmt.Sprintf("column %s, in %s", t.describeColumn(t.time), t.unit)
	}
}
