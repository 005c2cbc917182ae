package verify_test

import (
	"testing"
	"time"

	"github.com/phyauth/phyauth/models/eval"
	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/simulator/scenario"
)

func TestAWalkThroughThreeCellsKeepsItsStanding(t *testing.T) {
	if testing.Short() {
		t.Skip("simulates two long walks")
	}
	for name, settings := range map[string]scenario.Settings{
		"wifi-roaming": {"enrolment": "2", "duration": "9", "dwell": "3"},
		"nr-handover":  {"enrolment": "1", "duration": "6"},
	} {
		t.Run(name, func(t *testing.T) {
			c := stage(t, name, settings)
			walk := eval.Case{Enroll: c.Enroll, Legit: c.Legit, Impostor: c.Impostor[:10]}
			detector, err := eval.Verifier(t.Context(), walk, verify.Options{}, false)
			if err != nil {
				t.Fatal(err)
			}
			result, err := eval.Plan{AnchorDelay: 200 * time.Millisecond}.Run(t.Context(), detector, walk, eval.StepUp)
			if b := result.Bridged; err != nil || b.Good < 0.99*b.Seconds || b.Contested > 0 || b.Proofs < 2 {
				t.Errorf("%+v, error %v", b, err)
			}
		})
	}
}

func TestASimulatedCloneContestsAndItsEchoGainsNothing(t *testing.T) {
	for name, want := range map[string]verify.Standing{"wifi-clone": verify.Contested, "wifi-echo": verify.Good} {
		for _, skew := range []time.Duration{-5 * time.Second, 0, 5 * time.Second} {
			c := stage(t, name, scenario.Settings{"enrolment": "1", "duration": "2", "speed": "0"})
			session := verify.NewSession(c.model, verify.Live)
			for _, frame := range byTime(c.Legit, c.Impostor) {
				if frame.Receiver == "ap1" {
					judge(session, frame)
				} else {
					wantNoneAccepted(t, judgeSkewed(session, frame.Receiver, skew, frame)...)
				}
			}
			wantStanding(t, session, last(c.Legit).Time, want)
		}
	}
}
