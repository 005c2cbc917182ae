package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/cmd/internal/trained"
	"github.com/phyauth/phyauth/internal/cli/connect"
	"github.com/phyauth/phyauth/internal/enum"
)

type modelsCommand struct {
	List     listModelsCommand    `cmd:"" default:"withargs" help:"List the versions of a model, newest first. This is the default."`
	Activate activateModelCommand `cmd:"" help:"Make a stored version the one that serves."`
	Export   exportModelCommand   `cmd:"" help:"Write a version as a safetensors file."`
}

var modelListing = listing[*phyauthv1.Model]{
	none:    "No model has been trained. `phyauth train` makes one.",
	columns: []any{"VERSION", "STATE", "RECIPE", "TRAINED", "LAYOUTS"},
	row: func(model *phyauthv1.Model) []any {
		state := "stored"
		if model.GetActive() {
			state = "active"
		}
		if model.GetOutdated() {
			state += ", outdated"
		}
		var layouts []string
		for _, profile := range model.GetProfiles() {
			layouts = append(layouts, trained.LayoutName(profile))
		}
		return []any{model.GetVersion(), state, enum.Word(model.GetRecipe()), localTime(model.GetCreateTime()), orDash(strings.Join(layouts, ", "))}
	},
}

type listModelsCommand struct {
	modelOwner
	listFlags
}

func (c *listModelsCommand) Run(ctx context.Context, client *phyauth.Client) error {
	if err := c.check(); err != nil {
		return err
	}
	found, err := client.Registry().ListModels(ctx, &phyauthv1.ListModelsRequest{DeviceId: c.Device, Shared: c.Shared})
	return modelListing.print(each(err, found.GetModels()...), c.JSON, 0)
}

// modelVersion is the arguments DEVICE VERSION, or --shared VERSION.
type modelVersion struct {
	modelOwner
	Version string `arg:"" help:"The version." optional:""`
	connect.Flags
}

// parse returns the version, which is 0 if none was given.
func (v *modelVersion) parse() (uint32, error) {
	if v.Shared && v.Version == "" {
		v.Device, v.Version = "", v.Device
	}
	if err := v.check(); err != nil || v.Version == "" {
		return 0, err
	}
	version, err := strconv.ParseUint(v.Version, 10, 32)
	if err != nil {
		return 0, fmt.Errorf("%q is no version; give a number that `phyauth models` lists", v.Version)
	}
	return uint32(version), nil
}

type activateModelCommand struct{ modelVersion }

func (c *activateModelCommand) Run(ctx context.Context, client *phyauth.Client) error {
	version, err := c.parse()
	if err != nil {
		return err
	}
	if c.Version == "" {
		return errors.New("name the version to activate; `phyauth models` lists them")
	}
	active, err := client.Registry().ActivateModel(ctx, &phyauthv1.ActivateModelRequest{DeviceId: c.Device, Shared: c.Shared, Version: version})
	if active.GetModel().GetOutdated() {
		return confirm(err, "Activated %s. It is outdated, so frames get UNDECIDED until the server has rebuilt it as a new version.", trained.ModelName(active.GetModel()))
	}
	return confirm(err, "Activated %s.", trained.ModelName(active.GetModel()))
}

type exportModelCommand struct {
	modelVersion
	Out string `help:"The file to write." placeholder:"FILE" required:"" type:"path"`
}

func (c *exportModelCommand) Run(ctx context.Context, client *phyauth.Client) error {
	version, err := c.parse()
	if err != nil {
		return err
	}
	if old, err := os.Stat(c.Out); err == nil && old.Mode().IsRegular() && old.Size() > 0 && filepath.Ext(c.Out) != ".safetensors" {
		return fmt.Errorf("%s exists, and only a .safetensors file is replaced; name another", c.Out)
	}
	file, err := client.ExportModel(ctx, &phyauthv1.ExportModelRequest{DeviceId: c.Device, Shared: c.Shared, Version: version})
	if err != nil {
		return err
	}
	return confirm(os.WriteFile(c.Out, file, 0o600), "Wrote %s.", c.Out)
}
