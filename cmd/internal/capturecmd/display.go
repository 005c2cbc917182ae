package capturecmd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/phyauth/phyauth/cmd/internal/forward"
	"github.com/phyauth/phyauth/cmd/internal/jsonl"
	"github.com/phyauth/phyauth/internal/cli/terminal"
	"github.com/phyauth/phyauth/internal/periodic"
)

// display shows running totals: on a terminal in one line that it redraws, and elsewhere now and then.
type display struct {
	mutex      sync.Mutex
	out        *os.File
	isTerminal bool
	enrolling  bool
}

func newDisplay(out *os.File, enrolling bool) *display {
	return &display{out: out, isTerminal: term.IsTerminal(int(out.Fd())), enrolling: enrolling}
}

func (d *display) print(text string) {
	const eraseLine = "\r\x1b[K"
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.isTerminal {
		text = eraseLine + text
	}
	fmt.Fprint(d.out, text)
}

func (d *display) notify(sentence string) { d.print(terminal.Text(sentence) + "\n") }

// show starts showing totals, and returns the function that stops it.
func (d *display) show(totals func() forward.Totals) (stop func()) {
	period, end := 10*time.Second, "\n"
	if d.isTerminal {
		period, end = 250*time.Millisecond, ""
	}
	var showing sync.WaitGroup
	ctx, cancel := context.WithCancel(context.Background())
	showing.Go(func() { periodic.Run(ctx, period, func() { d.print(d.status(totals()) + end) }) })
	return func() {
		cancel()
		showing.Wait()
		d.print("")
	}
}

func (d *display) status(totals forward.Totals) string {
	status := describe(totals)
	if d.enrolling {
		status = fmt.Sprintf("%d frames to enrol; Ctrl-C ends the capture", totals.Read-totals.Ignored)
	}
	if skipped := totals.Skipped.Total(); skipped > 0 {
		status += fmt.Sprintf("; %d skipped", skipped)
	}
	if width, _, err := term.GetSize(int(d.out.Fd())); err == nil && width > 0 {
		status = status[:min(len(status), width-1)] // a line that wraps cannot be redrawn
	}
	return status
}

func describe(totals forward.Totals) string {
	text := fmt.Sprintf("%d frames: %d accepted, %d rejected, %d undecided", totals.Read, totals.Accepted, totals.Rejected, totals.Undecided)
	for _, other := range []struct {
		count int
		word  string
	}{{totals.Refused, "refused"}, {totals.Dropped, "dropped"}, {totals.Ignored, "ignored"}} {
		if other.count > 0 {
			text += fmt.Sprintf(", %d %s", other.count, other.word)
		}
	}
	return text
}

func printSummary(w io.Writer, totals forward.Totals) error {
	const mostRows = 20
	fmt.Fprintf(w, "%s.\n", describe(totals))
	if len(totals.Skipped) > 0 {
		fmt.Fprintf(w, "Skipped %s.\n", terminal.Text(totals.Skipped.String()))
	}
	if len(totals.Devices) == 0 {
		return nil
	}
	devices := slices.SortedFunc(maps.Keys(totals.Devices), func(a, b string) int {
		first, second := totals.Devices[a], totals.Devices[b]
		return cmp.Or(second.Judged()-first.Judged(), second.Refused-first.Refused, cmp.Compare(a, b))
	})
	fmt.Fprintln(w)
	table := terminal.NewTable(w)
	table.Row("CLAIMED DEVICE", "ACCEPTED", "REJECTED", "UNDECIDED", "REFUSED")
	for _, device := range devices[:min(len(devices), mostRows)] {
		own := totals.Devices[device]
		table.Row(device, own.Accepted, own.Rejected, own.Undecided, own.Refused)
	}
	if len(devices) > mostRows {
		table.Row("and others")
	}
	return table.Flush()
}

// verdictPrinter prints each verdict as the API spells it, with the frame's time, sender and device.
func verdictPrinter() func([]forward.Result) {
	lines := jsonl.New()
	return func(results []forward.Result) {
		for _, result := range results {
			lines.Add(result.Verdict, struct {
				Time   time.Time `json:"time"`
				Device string    `json:"deviceId"`
				Source string    `json:"source"`
			}{result.Frame.Time.UTC(), result.Device, result.Frame.Source})
		}
		_ = lines.Flush() // a closed pipe ends the program
	}
}
