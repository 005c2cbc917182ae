package verify_test

import (
	"testing"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/internal/casedir"
	"github.com/phyauth/phyauth/internal/sharedtest"
	"github.com/phyauth/phyauth/models/verify"
)

// TestSamePlaceOnRecordings enrols the first third of each place's first take, and takes the second as anchored.
// Frames of the last third, its own and every other place's, then bring proofs after a restart.
func TestSamePlaceOnRecordings(t *testing.T) {
	if testing.Short() {
		t.Skip("trains 15 models")
	}
	const tries = 10
	for set, mostOthers := range map[string]float64{"homes": 0.1, "periods": 0.1, "furniture": 0.3} {
		t.Run(set, func(t *testing.T) {
			takes := firstTakes(t, set)
			passed := map[bool]int{}
			for device, take := range takes {
				third := len(take) / 3
				model := train(t, verify.Enrolment{Frames: take[:third]}, verify.Options{})
				for sender, sent := range takes {
					for try := range tries {
						frame := sent[len(sent)-1-try*len(sent)/3/tries]
						frame.Time = last(take).Time.Add(time.Hour)
						session := verify.NewSession(model, verify.Resumed)
						proof := verify.Proof{Verdict: judge(session, frame)[0].ID, SamePlace: true, Anchored: take[third : 2*third]}
						if session.Prove(proof, frame.Time) == nil {
							passed[sender == device]++
						}
					}
				}
			}
			own := tries * len(takes)
			others := own * (len(takes) - 1)
			t.Logf("passed: %d of %d from the device's place, and %d of %d from others", passed[true], own, passed[false], others)
			if 4*passed[true] < 3*own || float64(passed[false]) > mostOthers*float64(others) {
				t.Fail()
			}
		})
	}
}

func firstTakes(t *testing.T, set string) (takes [][]csi.Frame) {
	surveys, err := casedir.FindSurveys(sharedtest.Path(t, "surveys", set))
	if err != nil {
		t.Fatal(err)
	}
	for _, place := range surveys[0].Places {
		recording, err := capture.ReadFile(place.Takes[0], capture.Options{})
		if err != nil {
			t.Fatal(err)
		}
		takes = append(takes, recording.Frames)
	}
	return takes
}
