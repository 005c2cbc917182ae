package experiments

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/phyauth/phyauth/experiments/internal/reproduce"
	"github.com/phyauth/phyauth/internal/cli/terminal"
)

type reproduceCommand struct {
	Quick bool   `help:"Use short recordings and narrow networks, which takes minutes. This is the default." xor:"size"`
	Full  bool   `help:"Use the papers' sizes, which takes tens of minutes." xor:"size"`
	Only  string `help:"Run one paper's experiments: wifi or nr." enum:"wifi,nr," default:"" placeholder:"RADIO"`
	Seed  uint64 `help:"Seed of the rooms, the cell and the training."`
	JSON  bool   `help:"Print each table as a line of JSON, with null for a figure that was not published."`
}

func (c reproduceCommand) Run(ctx context.Context) error {
	plan := reproduce.Quick()
	if c.Full {
		plan = reproduce.Full()
	}
	plan.Seed = c.Seed
	for _, paper := range []struct {
		radio string
		run   func(context.Context, reproduce.Plan) ([]reproduce.Table, error)
	}{{"wifi", reproduce.WiFi}, {"nr", reproduce.NR}} {
		if c.Only != "" && c.Only != paper.radio {
			continue
		}
		bar := terminal.Progress(paper.radio, 1)
		plan.Progress = func(done, steps int) {
			bar.ChangeMax(steps)
			_ = bar.Set(done)
		}
		tables, err := paper.run(ctx, plan)
		if err := errors.Join(err, bar.Finish()); err != nil {
			return err
		}
		for _, table := range tables {
			if err := c.print(table); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c reproduceCommand) print(result reproduce.Table) error {
	if c.JSON {
		return json.NewEncoder(os.Stdout).Encode(result)
	}
	table := terminal.NewTable(os.Stdout)
	table.Row(result.Title)
	table.Row(headings(result.Columns)...)
	for _, row := range result.Rows {
		line := cells(row.Labels)
		for _, value := range row.Values {
			if value == nil {
				line = append(line, "not available")
			} else {
				line = append(line, fmt.Sprintf("%.3f", *value))
			}
		}
		table.Row(line...)
	}
	for _, note := range result.Notes {
		table.Row(note)
	}
	table.Row()
	return table.Flush()
}
