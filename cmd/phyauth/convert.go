package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/phyauth/phyauth/internal/cli/input"
	"github.com/phyauth/phyauth/internal/cli/terminal"
	"github.com/phyauth/phyauth/internal/npz"
)

type convertCommand struct {
	File  string      `arg:"" help:"A capture in any format, or - for standard input."`
	Out   string      `arg:"" help:"The .npz file to write (default: the capture's name). Further layouts go to NAME-2.npz and so on." optional:""`
	Force bool        `help:"Replace files that exist."`
	Input input.Flags `embed:""`
}

func (c *convertCommand) Run(ctx context.Context) error {
	unpacked := strings.TrimSuffix(c.File, ".gz")
	out := cmp.Or(c.Out, strings.TrimSuffix(unpacked, filepath.Ext(unpacked))+".npz")
	if !strings.EqualFold(filepath.Ext(out), ".npz") || out == "-.npz" {
		return fmt.Errorf("name the file to write, ending in .npz, as in: phyauth convert %s out.npz", c.File)
	}
	if err := c.checkFree(out); err != nil {
		return err
	}
	set := npz.NewFileSet(out)
	defer set.Close()
	reader, err := c.Input.Each(ctx, c.File, c.Input.Options(), set.Add)
	if err != nil {
		return err
	}
	input.NoteSkipped(os.Stderr, c.File, reader.Skipped())
	stale, others := set.Leftovers()
	replaced := slices.Clone(stale)
	for _, file := range set.Files() {
		replaced = append(replaced, file.Path)
	}
	for _, path := range replaced {
		if err := c.checkFree(path); err != nil {
			return err
		}
	}
	if err := set.Save(); err != nil {
		return err
	}
	for _, file := range set.Files() {
		fmt.Printf("Wrote %d frames of %s to %s.\n", file.Frames, file.Layout.Shape(), terminal.Text(file.Path))
	}
	for _, path := range stale {
		fmt.Printf("Removed %s, a part of the recording that was replaced.\n", terminal.Text(path))
	}
	for _, path := range others {
		fmt.Fprintf(os.Stderr, "%s is no part of this recording, and was left as it is.\n", terminal.Text(path))
	}
	if reader.Assumed().Radio {
		fmt.Fprintln(os.Stderr, "The capture names no radio, so the frames are marked as Wi-Fi. For 5G, pass --radio nr.")
	}
	return nil
}

func (c *convertCommand) checkFree(path string) error {
	// An .npz holds only the frames, so it must never take the place of the file that they came from.
	if input, err := os.Stat(c.File); err == nil {
		if output, err := os.Stat(path); err == nil && os.SameFile(input, output) {
			return fmt.Errorf("%s is the capture itself; name another file to write", path)
		}
	}
	if _, err := os.Lstat(path); err == nil && !c.Force {
		return fmt.Errorf("%s exists; name another file, or pass --force to replace it", path)
	}
	return nil
}
