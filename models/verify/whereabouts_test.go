package verify_test

import (
	"flag"
	"strings"
	"testing"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/internal/buffers"
	"github.com/phyauth/phyauth/internal/casedir"
	"github.com/phyauth/phyauth/internal/sharedtest"
	"github.com/phyauth/phyauth/models/verify"
)

// steadySets are the surveys on which a device's own proofs must pass: most with a cohort, and some without. A stranger's must pass on none.
const steadySets = "surveys/furniture,surveys/periods,surveys/homes"

var placeSets = flag.String("place-sets", steadySets, "the surveys that samePlace is measured on")

// TestSamePlaceOnRecordings enrols the first third of each place's first take, and takes the second as anchored.
// Frames of the last third, its own and every other place's, then bring proofs after a restart.
func TestSamePlaceOnRecordings(t *testing.T) {
	if testing.Short() {
		t.Skip("trains a model for each pair of places")
	}
	for set := range strings.SplitSeq(*placeSets, ",") {
		t.Run(set, func(t *testing.T) {
			takes := firstTakes(t, set)
			for withCohort, leastTenths := range map[bool]int{false: 3, true: 8} {
				passed := map[bool]int{}
				for device := range takes {
					for sender := range takes {
						passed[sender == device] += passesOf(t, takes, device, sender, withCohort)
					}
				}
				own := placeTries * len(takes)
				others := own * (len(takes) - 1)
				t.Logf("cohort %t: %d of %d pass from the device's place, and %d of %d from others", withCohort, passed[true], own, passed[false], others)
				if passed[false] > 0 || strings.Contains(steadySets, set) && 10*passed[true] < leastTenths*own {
					t.Fail()
				}
			}
		})
	}
}

const placeTries = 10

// passesOf counts a sender's proofs that pass. The cohort is all places but the two.
func passesOf(t *testing.T, takes [][]csi.Frame, device, sender int, withCohort bool) (passed int) {
	take, sent := takes[device], takes[sender]
	third := len(take) / 3
	enrolment := verify.Enrolment{Frames: take[:third]}
	for i, other := range takes {
		if withCohort && i != device && i != sender {
			enrolment.Others = append(enrolment.Others, other[:len(other)/3])
		}
	}
	model := train(t, enrolment, verify.Options{Brief: true})
	for try := range placeTries {
		frame := sent[len(sent)-1-try*len(sent)/3/placeTries]
		frame.Time = last(take).Time.Add(time.Hour)
		session := verify.NewSession(model, verify.Resumed)
		proof := verify.Proof{Verdict: judge(session, frame)[0].ID, SamePlace: true, Anchored: buffers.Thin(take[third:2*third], 32)}
		if session.Prove(proof, frame.Time) == nil {
			passed++
		}
	}
	return passed
}

func firstTakes(t *testing.T, set string) (takes [][]csi.Frame) {
	surveys, err := casedir.FindSurveys(sharedtest.Path(t, set))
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
