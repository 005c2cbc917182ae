// Package terminal prints for people: errors, tables and progress bars. Text that came from a user,
// a file or a server is shown as text, and never reaches the terminal as a control sequence.
package terminal

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// Text returns s with each character that does not print, newlines included, as its Go escape.
func Text(s string) string {
	var shown strings.Builder
	for _, r := range s {
		if strconv.IsGraphic(r) {
			shown.WriteRune(r)
		} else {
			shown.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return shown.String()
}

// Percent spells a fraction, as in "12.5%".
func Percent(fraction float64) string { return fmt.Sprintf("%.1f%%", 100*fraction) }

// grpcPreamble is what gRPC puts before the server's words.
var grpcPreamble = regexp.MustCompile(`rpc error: code = \w+ desc = `)

// Error returns the message of err as [Text], line by line, and without gRPC's preamble.
func Error(err error) string {
	lines := strings.Split(grpcPreamble.ReplaceAllString(err.Error(), ""), "\n")
	for i, line := range lines {
		lines[i] = Text(line)
	}
	return strings.Join(lines, "\n")
}

// Table aligns rows in columns.
type Table struct{ writer *tabwriter.Writer }

// NewTable returns a table that Flush writes to w.
func NewTable(w io.Writer) Table { return Table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

// Row adds a row.
func (t Table) Row(cells ...any) {
	shown := make([]string, len(cells))
	for i, cell := range cells {
		shown[i] = Text(fmt.Sprint(cell))
	}
	fmt.Fprintln(t.writer, strings.Join(shown, "\t"))
}

// Flush writes the rows.
func (t Table) Flush() error { return t.writer.Flush() }

// Progress returns a bar on standard error, which shows only on a terminal and goes when it finishes.
func Progress(description string, total int) *progressbar.ProgressBar {
	return progressbar.NewOptions(total,
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))),
		progressbar.OptionSetDescription(description),
		progressbar.OptionShowCount(),
		progressbar.OptionSetPredictTime(false),
		progressbar.OptionThrottle(50*time.Millisecond),
		progressbar.OptionClearOnFinish(),
	)
}
