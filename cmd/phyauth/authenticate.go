package main

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"os"
	"slices"
	"time"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/cmd/internal/jsonl"
	"github.com/phyauth/phyauth/internal/cli/connect"
	"github.com/phyauth/phyauth/internal/cli/input"
	"github.com/phyauth/phyauth/internal/cli/terminal"
	"github.com/phyauth/phyauth/internal/enum"
)

type authenticateCommand struct {
	Device string   `arg:"" help:"The claimed device, or an alias of it."`
	Files  []string `arg:"" help:"Captures, which are merged by time. They never touch the device's live tracks or standing." name:"file"`
	JSON   bool     `help:"Print one verdict a line, in place of the summary."`
	receiverFlag
	input.Judging
	Input input.Flags `embed:""`
	connect.Flags
}

// origin is where frames came from.
type origin struct {
	file   int
	source string
}

// outcome is a row of the summary.
type outcome struct {
	origin
	reason   phyauthv1.Reason
	decision phyauthv1.Decision
}

// tally counts frames by their outcome.
type tally map[outcome]int

// sumBy adds up the counts that share a key, and all of them.
func sumBy[Key comparable](counts tally, keyOf func(outcome) Key) (sums map[Key]int, total int) {
	sums = map[Key]int{}
	for row, count := range counts {
		sums[keyOf(row)] += count
		total += count
	}
	return sums, total
}

func (t tally) decisions() (counts map[phyauthv1.Decision]int, total int) {
	return sumBy(t, func(row outcome) phyauthv1.Decision { return row.decision })
}

func (c *authenticateCommand) Run(ctx context.Context, client *phyauth.Client) error {
	if err := checkDeviceFirst("authenticate", c.Device); err != nil {
		return err
	}
	counts, senders, lines := tally{}, input.Senders{}, jsonl.New()
	claims := c.claims(ctx, func(from origin, at time.Time, verdict *phyauthv1.Verdict) {
		counts[outcome{origin{from.file, senders.Count(from.source)}, verdict.GetReason(), verdict.GetDecision()}]++
		if c.JSON {
			lines.Add(verdict, struct {
				Time   time.Time `json:"time"`
				File   string    `json:"file"`
				Source string    `json:"source,omitempty"`
			}{at.UTC(), c.Files[from.file], from.source})
		}
	})
	err := client.AuthenticateClaims(ctx, c.Device, claims, c.Options())
	if err := cmp.Or(err, lines.Flush()); err != nil {
		return err
	}
	if !c.JSON {
		err = c.printSummary(counts)
	}
	if hint := c.hint(counts); hint != "" {
		fmt.Fprintf(os.Stderr, "\n%s\n", hint)
	}
	return err
}

func (c *authenticateCommand) claims(ctx context.Context, judged func(origin, time.Time, *phyauthv1.Verdict)) iter.Seq2[phyauth.Claim, error] {
	return func(yield func(phyauth.Claim, error) bool) {
		trusted := c.GenuineStart
		for claim, err := range c.Input.Merge(ctx, c.Files, os.Stderr) {
			if trusted && claim.File != 0 {
				err = fmt.Errorf("--genuine-start trusts the earliest frame, which is in %s; if that is the device's, name the file first", c.Files[claim.File])
			}
			trusted = false
			capture.SetReceiver(&claim.Frame, c.Receiver)
			from, at := origin{claim.File, claim.Frame.Source}, claim.Frame.Time
			if !yield(phyauth.Claim{Frame: claim.Frame, Judged: func(verdict *phyauthv1.Verdict) { judged(from, at, verdict) }}, err) {
				return
			}
		}
	}
}

func (c *authenticateCommand) printSummary(counts tally) error {
	decisions, total := counts.decisions()
	frames, _ := sumBy(counts, func(row outcome) origin { return row.origin })
	fmt.Printf("%d frames claim to be %s: %d accepted, %d rejected, %d undecided.\n\n", total, terminal.Text(c.Device),
		decisions[phyauthv1.Decision_DECISION_ACCEPT], decisions[phyauthv1.Decision_DECISION_REJECT], decisions[phyauthv1.Decision_DECISION_UNDECIDED])
	table := terminal.NewTable(os.Stdout)
	table.Row("FROM", "DECISION", "REASON", "FRAMES", "SHARE")
	for _, row := range slices.SortedFunc(maps.Keys(counts), func(a, b outcome) int {
		return cmp.Or(a.file-b.file, cmp.Compare(a.source, b.source), cmp.Compare(a.reason, b.reason), cmp.Compare(a.decision, b.decision))
	}) {
		share := float64(counts[row]) / float64(frames[row.origin])
		table.Row(c.Files[row.file]+" "+row.source, enum.Word(row.decision), enum.Word(row.reason), counts[row], terminal.Percent(share))
	}
	return table.Flush()
}

// hint names the likely mistake when next to nothing is accepted and one reason stands out.
func (c *authenticateCommand) hint(outcomes tally) string {
	if decisions, total := outcomes.decisions(); 10*decisions[phyauthv1.Decision_DECISION_ACCEPT] > total {
		return ""
	}
	counts, _ := sumBy(outcomes, func(row outcome) phyauthv1.Reason { return row.reason })
	commonest := slices.MaxFunc(slices.Sorted(maps.Keys(counts)), func(a, b phyauthv1.Reason) int { return counts[a] - counts[b] })
	device := terminal.Text(c.Device)
	switch commonest {
	case phyauthv1.Reason_REASON_REPLAY:
		return "These frames have been seen before. If this is the enrolment's own file, authenticate a later recording."
	case phyauthv1.Reason_REASON_REVOKED:
		return "The device is revoked. `phyauth devices reinstate " + device + "` lifts that."
	case phyauthv1.Reason_REASON_UNKNOWN_LAYOUT:
		return "The device never enrolled with these antennas and tones, or only one side has phases. `phyauth inspect`\nshows the layouts of a file, and `phyauth models " + device + "` those of the model."
	case phyauthv1.Reason_REASON_UNKNOWN_RECEIVER:
		return "The device never enrolled at this receiver. Give --receiver one that `phyauth models " + device + "` lists."
	case phyauthv1.Reason_REASON_WEAK_CHANNEL:
		return "The signal is too weak, or the channel too flat, to tell senders apart. More antennas or bandwidth help."
	case phyauthv1.Reason_REASON_LATE:
		return "These frames are older than the end of the enrolment. If the clocks differ, say how the recording starts:\n" + startFlags
	case phyauthv1.Reason_REASON_TRACK_LOST, phyauthv1.Reason_REASON_PLACE_ONLY:
		return c.untrackedHint(counts[phyauthv1.Reason_REASON_PLACE_ONLY] > 0)
	default:
		return ""
	}
}

const startFlags = `  --continues      its first frame comes right after the enrolment's last
  --genuine-start  its first frame is the device's`

func (c *authenticateCommand) untrackedHint(placeMatches bool) string {
	hint := "No track leads from the enrolment to these frames. If you know how the recording starts, say so:\n" + startFlags
	if c.Continues || c.GenuineStart {
		hint = "The track was lost early: the frames are another sender's, or too far apart for how fast the channel changes."
	}
	if placeMatches {
		hint += "\nSome frames come from the enrolled place. --allow-place accepts those, and a neighbour's too."
	}
	return hint
}
