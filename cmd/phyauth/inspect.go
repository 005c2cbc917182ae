package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/cmd/internal/inspect"
	"github.com/phyauth/phyauth/internal/cli/input"
	"github.com/phyauth/phyauth/internal/cli/terminal"
)

type inspectCommand struct {
	File   string      `arg:"" help:"A capture in any format, or - for standard input."`
	Frames bool        `help:"Print one Frame JSON a line, in place of the summary."`
	Raw    bool        `help:"Leave the values as the tool's own reader decodes them, unfit to authenticate."`
	Plot   string      `help:"Draw the commonest sender and layout, as .png, .svg or .pdf." placeholder:"FILE"`
	Input  input.Flags `embed:""`
}

func (c *inspectCommand) Run(ctx context.Context) error {
	format := strings.ToLower(strings.TrimPrefix(filepath.Ext(c.Plot), "."))
	if c.Plot != "" && !slices.Contains(inspect.Formats, format) {
		return fmt.Errorf("--plot %s: name a .png, .svg or .pdf file", c.Plot)
	}
	var summary inspect.Summary
	var picture inspect.Picture
	var line []byte
	out, options := bufio.NewWriterSize(os.Stdout, 1<<16), c.Input.Options()
	options.Raw = c.Raw
	reader, err := c.Input.Each(ctx, c.File, options, func(frame *csi.Frame) (err error) {
		if group := summary.Add(frame); c.Plot != "" {
			picture.Add(group, frame)
		}
		if c.Frames {
			line = inspect.AppendJSON(line[:0], frame)
			_, err = out.Write(line)
		}
		return err
	})
	if err := cmp.Or(err, out.Flush()); err != nil {
		return err
	}
	if c.Frames {
		input.NoteSkipped(os.Stderr, c.File, reader.Skipped())
	} else if err := printCapture(reader, &summary); err != nil {
		return err
	}
	if c.Plot == "" {
		return nil
	}
	var drawing bytes.Buffer
	if err := picture.Write(&drawing, format, summary.Groups()[0]); err != nil {
		return err
	}
	return os.WriteFile(c.Plot, drawing.Bytes(), 0o666)
}

func printCapture(reader *capture.Reader, summary *inspect.Summary) error {
	groups := summary.Groups()
	facts := terminal.NewTable(os.Stdout)
	facts.Row("Format:", reader.Format())
	for _, note := range reader.Notes() {
		facts.Row(note.Topic+":", note.Text)
	}
	facts.Row("Frames:", summary.All.Frames)
	facts.Row("Time:", describeTime(summary.All))
	facts.Row("Radio:", describeRadio(groups[0].Layout.Radio, reader.Assumed()))
	if skipped := reader.Skipped(); len(skipped) == 0 {
		facts.Row("Skipped:", "nothing")
	} else {
		label := "Skipped:"
		for _, count := range skipped {
			facts.Row(label, count)
			label = ""
		}
	}
	err := facts.Flush()

	const mostRows = 40
	fmt.Println()
	table, unlisted := terminal.NewTable(os.Stdout), summary.All.Frames
	table.Row("SOURCE", "FRAMES", "RATE", "TX x RX x TONES", "TONES", "SPACING", "VALUES")
	for _, group := range groups[:min(len(groups), mostRows)] {
		tones, values := group.Layout.Subcarriers, "amplitudes"
		if group.HasPhase {
			values = "complex"
		}
		if group.Receiver != "" {
			values += ", at " + group.Receiver
		}
		table.Row(cmp.Or(group.Source, "no address"), group.Frames, describeRate(group.Span), group.Layout.Shape(),
			fmt.Sprintf("%d to %d", tones[0], tones[len(tones)-1]), fmt.Sprintf("%g kHz", group.Layout.SpacingHz/1000), values)
		unlisted -= group.Frames
	}
	if unlisted > 0 {
		table.Row("others", unlisted)
	}
	return errors.Join(err, table.Flush())
}

func describeTime(all inspect.Span) string {
	length := all.Last.Sub(all.First).Round(time.Millisecond)
	switch {
	case all.Last.IsZero():
		return "none; other commands need --rate"
	case all.Frames > 1 && all.Last.Equal(all.First):
		return "the clock stands still; pass --rate"
	case csi.IsWallClock(all.First):
		return fmt.Sprintf("%v from %s UTC", length, all.First.UTC().Format(time.DateTime))
	default:
		return fmt.Sprintf("%v, without a date", length)
	}
}

func describeRadio(radio csi.Radio, assumed capture.Assumed) string {
	text := radio.String()
	if assumed.Radio {
		text += ", unless --radio or the device says otherwise"
	}
	if assumed.Subcarriers {
		text += "; the tone numbers are the usual ones for their count"
	}
	return text
}

func describeRate(span inspect.Span) string {
	if span.RateHz() == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f Hz", span.RateHz())
}
