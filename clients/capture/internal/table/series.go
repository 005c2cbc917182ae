package table

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var numberInName = regexp.MustCompile(`-?\d{1,6}`)

// series is columns whose names differ only in their numbers, such as sc1, sc2 and so on.
type series struct {
	// pattern is their name, with # for each number.
	pattern string
	columns []int
	form    form
	// shape is that of the columns, and tones is set if their names run from negative to positive.
	shape []int
	tones []int32
}

func patternOf(name string) string { return numberInName.ReplaceAllString(name, "#") }

// seriesIn groups columns by their names and by what their cells hold.
func seriesIn(chosen []int, names []string, forms []form) (all []*series) {
	type key struct {
		pattern string
		form    form
	}
	// A complex number may be written as a real one.
	complexFrom, complexTo := map[string]int{}, map[string]int{}
	for _, i := range chosen {
		if pattern := patternOf(names[i]); forms[i] == (form{count: 1, isComplex: true}) {
			if _, isKnown := complexFrom[pattern]; !isKnown {
				complexFrom[pattern] = i
			}
			complexTo[pattern] = i
		}
	}
	known := map[key]*series{}
	for _, i := range chosen {
		k := key{patternOf(names[i]), forms[i]}
		if from, isComplex := complexFrom[k.pattern]; isComplex && k.form.count == 1 && (k.pattern != "" || i > from && i < complexTo[""]) {
			k.form.isComplex = true
		}
		if known[k] == nil {
			known[k] = &series{pattern: k.pattern, form: k.form}
			all = append(all, known[k])
		}
		known[k].columns = append(known[k].columns, i)
	}
	for _, s := range all {
		s.arrange(names)
	}
	return all
}

func (s *series) values() int { return len(s.columns) * s.form.count }

// isNamed reports whether its names say more than the columns' places do.
func (s *series) isNamed() bool { return strings.Trim(s.pattern, "#_") != "" }

// arrange sorts the columns by the numbers in their names. Where each name has several, as in rx2_sc17, each is an axis.
func (s *series) arrange(names []string) {
	s.shape = []int{len(s.columns)}
	numbers := map[int][]int{}
	for _, i := range s.columns {
		for _, text := range numberInName.FindAllString(names[i], -1) {
			number, _ := strconv.Atoi(text) // six digits at most
			numbers[i] = append(numbers[i], number)
		}
	}
	var shape, last []int
	cells := 1
	for place := range strings.Count(s.pattern, "#") {
		seen := map[int]bool{}
		for _, i := range s.columns {
			if place >= len(numbers[i]) {
				return // a # of the name's own
			}
			seen[numbers[i][place]] = true
		}
		distinct := slices.Sorted(maps.Keys(seen))
		if isHyphen := distinct[len(distinct)-1] <= 0 && s.pattern != "#"; isHyphen {
			for _, i := range s.columns {
				numbers[i][place] = -numbers[i][place]
			}
		}
		if len(distinct) > 1 {
			shape, last, cells = append(shape, len(distinct)), distinct, min(cells*len(distinct), len(s.columns)+1)
		}
	}
	byNumbers := func(a, b int) int { return slices.Compare(numbers[a], numbers[b]) }
	sorted := slices.SortedFunc(slices.Values(s.columns), byNumbers)
	if len(shape) == 0 || cells != len(sorted) || len(slices.CompactFunc(slices.Clone(sorted), func(a, b int) bool { return byNumbers(a, b) == 0 })) < cells {
		return
	}
	s.columns, s.shape = sorted, shape
	if last[0] < 0 && (last[len(last)-1] > 0 || s.pattern == "#") && s.form.count == 1 {
		for _, k := range last {
			s.tones = append(s.tones, int32(k))
		}
	}
}

// cellShape is the shape of what each row holds of the series.
func (s *series) cellShape() []int {
	shape := slices.Clone(s.shape)
	if s.form.lists > 0 {
		shape = slices.DeleteFunc(append(shape, s.form.lists, s.form.count/s.form.lists), func(n int) bool { return n == 1 })
	}
	return shape
}
