package terminal_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/internal/cli/terminal"
)

func TestTextHoldsNoControlCharacter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shown := terminal.Text(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")) + rapid.String().Draw(t, "text"))
		if !utf8.ValidString(shown) || strings.ContainsFunc(shown, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf) }) {
			t.Fatalf("%q", shown)
		}
	})
}

func TestTable(t *testing.T) {
	var out strings.Builder
	table := terminal.NewTable(&out)
	table.Row("Zoë's", 1)
	table.Row("a\tb\n\x1b[2J", 22)
	if err := table.Flush(); err != nil {
		t.Fatal(err)
	}
	if want := "Zoë's          1\n" + `a\tb\n\x1b[2J  22` + "\n"; out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}

func TestErrorKeepsOnlyTheServersWords(t *testing.T) {
	remote := func(text string) error { return apierror.New(apierror.Untrained, "%s", text) }
	for want, err := range map[string]error{
		"untrained":            remote("untrained"),
		`training: a\x1bb`:     fmt.Errorf("training: %w", remote("a\x1bb")),
		"first\nthen: second":  errors.Join(remote("first"), fmt.Errorf("then: %w", remote("second"))),
		"senders:\n  aa  3 fr": errors.New("senders:\n  aa  3 fr"),
	} {
		if got := terminal.Error(err); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
