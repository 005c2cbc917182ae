package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/phyauth/phyauth/internal/casedir"
	"github.com/phyauth/phyauth/internal/cli/terminal"
	"github.com/phyauth/phyauth/models/eval"
	"github.com/phyauth/phyauth/simulator"
	"github.com/phyauth/phyauth/simulator/scenario"
)

type simulatorCommand struct {
	Listen string `help:"Address to listen on, in plaintext." default:"127.0.0.1:7451" placeholder:"ADDRESS"`
}

func (c simulatorCommand) Run(ctx context.Context) error {
	return listenAndServe(ctx, c.Listen, simulator.Serve)
}

type simulateCommand struct {
	Scenario string            `arg:"" optional:"" help:"The scenario. Without one, all are listed."`
	Out      string            `help:"Folder to write the case to." placeholder:"DIR"`
	Seed     uint64            `help:"The same seed gives the same frames."`
	Set      map[string]string `help:"Override a setting, as in --set distance=0.5. Repeatable." placeholder:"NAME=VALUE"`
	Settings bool              `help:"List the scenario's settings, and write nothing."`
}

func (c simulateCommand) Run() error {
	table := terminal.NewTable(os.Stdout)
	if c.Scenario == "" && c.Out == "" {
		for _, info := range scenario.List() {
			table.Row(info.Name, info.Summary)
		}
		return table.Flush()
	}
	drawn, err := scenario.New(c.Scenario, c.Seed, c.Set)
	switch {
	case err != nil:
		return err
	case c.Settings:
		table.Row("SETTING", "VALUE", "MEANING")
		for _, s := range drawn.Settings {
			table.Row(s.Name, s.Value, fmt.Sprintf("%s (%s)", s.Help, s.Allowed))
		}
		return table.Flush()
	case c.Out == "":
		return errors.New("give --out DIR to write the case, or --settings to see what can be set")
	}
	if err := c.write(drawn, table); err != nil {
		return err
	}
	listUEs(table, drawn.UEs())
	return table.Flush()
}

func (c simulateCommand) write(drawn *scenario.Scenario, table terminal.Table) error {
	frames, err := drawn.Case()
	if err != nil {
		return err
	}
	inForce := scenario.Settings{}
	for _, s := range drawn.Settings {
		inForce[s.Name] = s.Value
	}
	files, err := casedir.Write(c.Out, eval.Case(frames), casedir.Origin{Scenario: c.Scenario, Seed: c.Seed, Settings: inForce})
	for _, file := range files {
		table.Row(file.Path, fmt.Sprintf("%d frames of %s", file.Frames, file.Layout.Shape()))
	}
	return err
}

func listUEs(table terminal.Table, ues []scenario.UE) {
	for i, ue := range ues {
		name, sinr := fmt.Sprint("impostor ", i), fmt.Sprintf("%.1f dB", ue.SINRdB)
		if !ue.Impostor {
			name = "device"
			table.Row()
			table.Row("UE", "PORTS", "AZIMUTH", "DISTANCE", "SINR AFTER ZERO FORCING")
		}
		if math.IsNaN(ue.SINRdB) {
			sinr = "too few antennas"
		}
		table.Row(name, ue.Ports, fmt.Sprintf("%.1f°", ue.AzimuthDegrees), fmt.Sprintf("%.1f m", ue.Metres), sinr)
	}
}
