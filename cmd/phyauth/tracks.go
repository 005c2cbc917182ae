package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/cmd/internal/jsonl"
	"github.com/phyauth/phyauth/internal/cli/connect"
	"github.com/phyauth/phyauth/internal/cli/terminal"
	"github.com/phyauth/phyauth/internal/enum"
	"github.com/phyauth/phyauth/internal/periodic"
)

type tracksCommand struct {
	Device string `arg:"" help:"The device, or an alias of it."`
	Watch  bool   `help:"List them again each second, until interrupted."`
	JSON   bool   `help:"Print each list as a line of JSON."`
	rntiReceiver
	connect.Flags
}

func (c *tracksCommand) Run(ctx context.Context, client *phyauth.Client) error {
	for range periodic.Ticks(ctx, time.Second) {
		list, err := client.At(c.Receiver).Tracks(ctx, c.Device)
		if err == nil {
			err = c.print(list)
		}
		if !c.Watch || err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

const clearScreen = "\x1b[H\x1b[2J"

func (c *tracksCommand) print(list *phyauthv1.ListTracksResponse) error {
	if c.JSON {
		return jsonl.Print(list)
	}
	var text strings.Builder
	if c.Watch {
		separator := "\n"
		if term.IsTerminal(int(os.Stdout.Fd())) {
			separator = clearScreen
		}
		text.WriteString(separator + list.GetTime().AsTime().Local().Format(time.TimeOnly+"  "))
	}
	text.WriteString(describeStanding(list.GetStanding().GetDeviceId(), list.GetStanding()))
	if advice := list.GetStanding().GetCause().GetAdvice(); advice != "" {
		fmt.Fprintf(&text, "%s\n", terminal.Text(advice))
	}
	if len(list.GetTracks()) == 0 {
		text.WriteString("\nNobody has used its name within 20 s.\n")
	} else {
		text.WriteString("\n")
		writeTracks(&text, list)
	}
	_, err := os.Stdout.WriteString(text.String())
	return err
}

// A track of fewer frames is a stray, and is only counted unless it has trust or the blame.
const fewestListedFrames = 3

func writeTracks(text *strings.Builder, list *phyauthv1.ListTracksResponse) {
	table, strays := terminal.NewTable(text), uint64(0)
	table.Row("TRACK", "TRUST", "RECEIVER", "LAYOUT", "ALIAS", "FIRST", "LAST", "FRAMES", "RATE", "MISMATCH", "NOTES")
	for _, track := range list.GetTracks() {
		if track.GetFrames() < fewestListedFrames && track.GetTrust() >= phyauthv1.Trust_TRUST_OVERHEARD && track.GetId() != list.GetStanding().GetCause().GetTrackId() {
			strays += track.GetFrames()
			continue
		}
		last, mismatch := "on air", "-"
		if !track.GetOnAir() {
			last = fmt.Sprintf("%.0f s ago", list.GetTime().AsTime().Sub(track.GetLastTime().AsTime()).Seconds())
		}
		if track.Mismatch != nil {
			mismatch = fmt.Sprintf("%.3f", track.GetMismatch())
		}
		table.Row(track.GetId(), enum.Word(track.GetTrust()), orDash(track.GetReceiverId()), track.GetLayout(), orDash(track.GetAlias()),
			track.GetFirstTime().AsTime().Local().Format(time.TimeOnly), last, track.GetFrames(), fmt.Sprintf("%.1f/s", track.GetRate()), mismatch, notesOn(track))
	}
	_ = table.Flush() // a builder never fails
	if strays > 0 {
		fmt.Fprintf(text, "Stray frames besides: %d. --json lists them.\n", strays)
	}
}

func notesOn(track *phyauthv1.Track) string {
	var notes []string
	if track.GetWeak() {
		notes = append(notes, "weak channel")
	}
	if track.GetNeedsProof() {
		notes = append(notes, "needs a proof")
	}
	if track.GetRival() {
		notes = append(notes, "contests")
	}
	return cmp.Or(strings.Join(notes, ", "), "-")
}
