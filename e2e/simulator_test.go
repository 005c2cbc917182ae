package e2e

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

func TestSimulatorPage(t *testing.T) {
	u := newUser(t)
	wantText(t, u.followPage("docs/simulator.md"), "nr-paper", "walk/legit.npz", "STANDING_GOOD", "STANDING_REASON_CONTESTED")
	impostor, err := os.ReadFile(u.path("impostor.json"))
	if err != nil || !strings.Contains(string(impostor), "DECISION_") || strings.Contains(string(impostor), "DECISION_ACCEPT") {
		t.Errorf("the impostor was admitted, or not judged: %v", err)
	}
}

func TestReceiversPage(t *testing.T) {
	t.Parallel()
	wantPatterns(t, newUser(t).followPage("docs/receivers.md"), `STANDING.*step-up.*\d% \(\d+\.\d proofs/min\)`)
}

func TestEvaluationPage(t *testing.T) {
	u := newUser(t)
	output := u.followPage("docs/evaluation.md")
	wantText(t, output, "cases: mean of 2 cases", "late-takeover", "svm", "(0/500,")
	var printed struct {
		Sets []struct {
			Means []struct {
				Protocol string
				Counts   struct{ Legit, Impostor int }
			}
		}
	}
	lines := strings.Split(strings.TrimSpace(output), "\n")
	if err := json.Unmarshal([]byte(lines[len(lines)-1]), &printed); err != nil {
		t.Fatal(err)
	}
	if means := printed.Sets[0].Means; len(means) != 1 || means[0].Protocol != "step-up" || means[0].Counts.Legit != 500 || means[0].Counts.Impostor != 500 {
		t.Errorf("got %+v", means)
	}
	if _, err := os.Stat(u.path("report.html")); err != nil {
		t.Error(err)
	}

	if err := os.WriteFile(u.path("cases/still/legit.npz"), []byte("not a capture"), 0o600); err != nil {
		t.Fatal(err)
	}
	wantText(t, u.fail("phyauth", "evaluate", "cases", "--recipe", "svm"), "cases/still/legit.npz")
	wantText(t, u.fail("phyauth", "evaluate", "cases", "--report", "cases/walking/legit.npz"), "ends in .html")
	wantText(t, u.fail("phyauth", "simulate", "wifi-still", "--out", "x", "--set", "speed=fast"), "metres a second")
}
