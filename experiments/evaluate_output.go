package experiments

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/phyauth/phyauth/experiments/internal/evaluate"
	"github.com/phyauth/phyauth/internal/cli/terminal"
)

func printSets(sets []*evaluate.Set) error {
	table := terminal.NewTable(os.Stdout)
	for i, set := range sets {
		if i > 0 {
			table.Row()
		}
		if len(set.Means) == 0 {
			continue
		}
		if len(set.Cases) == 1 {
			table.Row(set.Cases[0].Path)
		} else {
			list := listCases
			if len(set.Places) > 0 {
				list = listPlaces
			}
			list(table, set)
			table.Row(fmt.Sprintf("%s: mean of %d cases", set.Name, len(set.Cases)))
		}
		listMeans(table, set)
	}
	return table.Flush()
}

func listMeans(table terminal.Table, set *evaluate.Set) {
	table.Row(append([]any{"RECIPE", "PROTOCOL"}, headings(evaluate.Columns)...)...)
	for _, mean := range set.Means {
		row := append([]any{mean.Recipe, mean.Protocol}, cells(mean.Cells())...)
		if mean.Cases < len(set.Cases) {
			row = append(row, fmt.Sprintf("only %d of the cases", mean.Cases))
		}
		table.Row(row...)
		if mean.Cases > 1 {
			table.Row(append([]any{"", "  worst case"}, cells(mean.WorstCells())...)...)
		}
	}
}

// listCases gives each case a line for the set's first run, with what that recipe admitted in all its runs.
func listCases(table terminal.Table, set *evaluate.Set) {
	shown := set.Means[0]
	table.Row(fmt.Sprintf("%s: %s recipe, %s", set.Name, shown.Recipe, shown.Protocol))
	columns := append([]any{"CASE"}, headings(evaluate.Columns)...)
	if len(set.Means) > 1 && set.Means[1].Recipe == shown.Recipe {
		columns = append(columns, "ADMITTED IN ALL PROTOCOLS")
	}
	table.Row(columns...)
	for _, c := range set.Cases {
		var admitted, impostor int
		for _, run := range c.Runs {
			if run.Recipe == shown.Recipe {
				admitted, impostor = admitted+run.Counts.Admitted, impostor+run.Counts.Impostor
			}
		}
		if i := slices.IndexFunc(c.Runs, shown.SameSetup); i >= 0 {
			all := evaluate.Share(float64(admitted)/float64(impostor), admitted, impostor)
			table.Row(slices.Concat([]any{c.Name}, cells(c.Runs[i].Cells()), []any{all})[:len(columns)]...)
		}
	}
	table.Row()
}

// listPlaces gives each place of a survey a line, which names those that can pass for it.
func listPlaces(table terminal.Table, set *evaluate.Set) {
	rows := set.Matrix()
	shown := slices.MaxFunc(rows, func(a, b evaluate.Row) int { return cmp.Compare(a.Shown.Cases, b.Shown.Cases) }).Shown
	table.Row(fmt.Sprintf("%s: %s recipe", set.Name, shown.Recipe))
	table.Row("DEVICE", "MISSED, "+strings.ToUpper(string(shown.Protocol)), "WEAK CHANNEL", "WHO PASSES FOR IT")
	for _, row := range rows {
		if row.Shown.Cases > 0 {
			table.Row(row.Place, fmt.Sprintf("%6.2f%%", 100*row.Shown.Rates.Missed), fmt.Sprintf("%6.2f%%", 100*row.Weak), whoPasses(row))
		}
	}
	table.Row()
}

func whoPasses(row evaluate.Row) string {
	const mostNamed = 3
	passing := slices.DeleteFunc(slices.Clone(row.Impostors), func(p evaluate.Passing) bool { return !p.Passes() })
	slices.SortStableFunc(passing, func(a, b evaluate.Passing) int {
		return cmp.Or(cmp.Compare(b.Admitted, a.Admitted), cmp.Compare(b.Takeovers, a.Takeovers))
	})
	var named []string
	for _, p := range passing[:min(len(passing), mostNamed)] {
		named = append(named, fmt.Sprintf("%s (%s)", p.Case.Impostor, p))
	}
	if len(passing) > mostNamed {
		named = append(named, fmt.Sprintf("and %d more", len(passing)-mostNamed))
	}
	return cmp.Or(strings.Join(named, ", "), "nobody")
}

func headings(columns []string) (row []any) {
	for _, column := range columns {
		row = append(row, strings.ToUpper(column))
	}
	return row
}

func cells[T any](values []T) (row []any) {
	for _, value := range values {
		row = append(row, value)
	}
	return row
}
