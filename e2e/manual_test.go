package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/phyauth/phyauth/clients/phyauth"
)

func readPage(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(checkout, page))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// wantPatterns fails the test unless text matches each regular expression, in which . spans lines.
func wantPatterns(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?s)" + pattern).MatchString(text) {
			t.Errorf("nothing matches %q in:\n%s", pattern, text)
		}
	}
}

func TestTheDemo(t *testing.T) {
	if testing.Short() {
		t.Skip("it trains three models")
	}
	u := newUser(t)
	u.setenv("TMPDIR", u.dir)
	wantPatterns(t, u.run("phyauth", "demo"),
		`bob +1500 +(1500|14[5-9]\d) `, `impostor +1500 +0 `,
		`carol +300 +(300|29\d) `, `attackers +\d+ +0 `,
		`key delivered.*contested.*key withheld.*key manager: 1\n`)
	if left, err := os.ReadDir(u.dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestTheREADME(t *testing.T) {
	wantPatterns(t, newUser(t).followPage("README.md"),
		`walk/legit.npz +accept +track continues +(1500|149\d) `, `walk/impostor.npz +reject +other sender +(1500|149\d) `,
		`"framesAdded": 300`, `JOB_STATE_SUCCEEDED`, `(100|9\d) +"reason": "REASON_TRACK_CONTINUES"`, `REASON_OTHER_SENDER`)
}

func TestTheCoreNetworkPage(t *testing.T) {
	const page = "docs/core-network.md"
	wantPatterns(t, newUser(t).followPage(page), `STANDING_REASON_NEVER_ANCHORED.*ASSURANCE_ANCHORED.*STANDING_GOOD`)
	wantText(t, readPage(t, page), phyauth.ServiceConfig)
}

func TestTheCommandsPageListsEveryCommand(t *testing.T) {
	page := readPage(t, "docs/commands.md")
	commands := regexp.MustCompile(`(?m)^  ([a-z][a-z-]+)  `).FindAllStringSubmatch(newUser(t).run("phyauth", "--help"), -1)
	if len(commands) == 0 {
		t.Fatal("the help lists no command")
	}
	for _, command := range commands {
		if !strings.Contains(page, "`"+command[1]+"`") && !strings.Contains(page, "`"+command[1]+" ") {
			t.Errorf("no row for %s", command[1])
		}
	}
}
