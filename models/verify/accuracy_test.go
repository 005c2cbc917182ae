package verify_test

import (
	"path/filepath"
	"testing"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/internal/sharedtest"
	"github.com/phyauth/phyauth/models/eval"
	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/simulator/scenario"
)

// mostAdmitted is of the impostor's frames, under any protocol.
const mostAdmitted = 0.001

// mostLoneRejected is of the frames of a device that has no impostor beside it.
const mostLoneRejected = 0.005

// bounds catch a detector that has broken, and leave room for other weights. They are not its targets.
type bounds struct {
	// unaided and stepUp are the most that is missed. rejected is the least of the impostor's frames, under step-up.
	unaided, stepUp, rejected float64
}

// unbounded is for a sender that stays lost after one break, so that the rate says only when that came.
const unbounded = 1

// wantAccuracy returns the share that is missed under step-up.
func wantAccuracy(t *testing.T, cases []eval.Case, want bounds) float64 {
	t.Helper()
	summaries := map[eval.Protocol][]eval.Summary{}
	for _, c := range cases {
		detector, err := eval.Verifier(t.Context(), c, verify.Options{}, false)
		if err != nil {
			t.Fatal(err)
		}
		for _, protocol := range eval.Protocols {
			result, err := eval.Run(t.Context(), detector, c, protocol)
			if err != nil {
				t.Fatal(err)
			}
			summaries[protocol] = append(summaries[protocol], result.Summary())
		}
	}
	for protocol, all := range summaries {
		rates := eval.Mean(all).Rates
		if rates.Admitted > mostAdmitted || rates.LoneRejected > mostLoneRejected ||
			protocol == eval.Unaided && rates.Missed > want.unaided ||
			protocol == eval.StepUp && (rates.Missed > want.stepUp || rates.Rejected < want.rejected) {
			t.Errorf("%s: %+v", protocol, rates)
		}
	}
	return eval.Mean(summaries[eval.StepUp]).Rates.Missed
}

func TestAccuracyOnRecordings(t *testing.T) {
	if testing.Short() {
		t.Skip("trains 31 models")
	}
	for set, want := range map[string]bounds{
		"robot": {unbounded, 0.15, 0.9}, "neighbour": {unbounded, 0.06, 0.9}, "corridor": {unbounded, 0.2, 0.9}, "days-later": {unbounded, 0.02, 0.85},
	} {
		t.Run(set, func(t *testing.T) {
			folders, err := filepath.Glob(filepath.Join(sharedtest.Path(t, "measured", set), "*"))
			if err != nil || len(folders) == 0 {
				t.Fatal("no cases: ", err)
			}
			var cases []eval.Case
			for _, folder := range folders {
				read := func(part string) []csi.Frame {
					recording, err := capture.ReadFile(filepath.Join(folder, part+".npz"), capture.Options{})
					if err != nil {
						t.Fatal(err)
					}
					return recording.Frames
				}
				cases = append(cases, eval.Case{Enroll: read("enroll"), Legit: read("legit"), Impostor: read("impostor")})
			}
			wantAccuracy(t, cases, want)
		})
	}
}

// Cases that are rare among seeds, and turn on a single frame.
func TestAccuracyWhenSendersMeet(t *testing.T) {
	if testing.Short() {
		t.Skip("simulates two 5G cells")
	}
	for name, c := range map[string]struct {
		scenario string
		seed     uint64
		settings scenario.Settings
	}{
		"a neighbour's first frame nearly fits, just after the device's": {"nr-neighbour", 107, scenario.Settings{"clusters": "shared", "duration": "0.4"}},
		"a young rival's track has no moving part":                       {"nr-paper", 0, scenario.Settings{"snr": "6", "impostors": "7", "duration": "0.4"}},
	} {
		t.Run(name, func(t *testing.T) {
			drawn, err := scenario.Generate(c.scenario, c.seed, c.settings)
			if err != nil {
				t.Fatal(err)
			}
			wantAccuracy(t, []eval.Case{eval.Case(drawn)}, bounds{unaided: unbounded, stepUp: 0.1})
		})
	}
}

// In these cells of a few paths, the UE is too fast to follow, and its neighbour has the channel that it has just had.
func TestANeighbourGainsLittleFromAUEThatIsTooFastToFollow(t *testing.T) {
	if testing.Short() {
		t.Skip("simulates two 5G cells")
	}
	const mostOfACase = 0.01
	for _, seed := range []uint64{2061, 2257} {
		drawn, err := scenario.Generate("nr-sparse", seed, scenario.Settings{"enrolment": "2", "duration": "3"})
		if err != nil {
			t.Fatal(err)
		}
		detector, err := eval.Verifier(t.Context(), eval.Case(drawn), verify.Options{}, false)
		if err != nil {
			t.Fatal(err)
		}
		if result, err := eval.Run(t.Context(), detector, eval.Case(drawn), eval.StepUp); err != nil || result.Summary().Rates.Admitted > mostOfACase {
			t.Errorf("seed %d: %d of %d frames admitted, %v", seed, result.Admitted, result.Impostor, err)
		}
	}
}

func TestAccuracyOnSimulatedChannels(t *testing.T) {
	if testing.Short() {
		t.Skip("trains a model for each case")
	}
	for _, set := range []struct {
		scenario string
		settings scenario.Settings
		want     bounds
	}{
		{"wifi-walking", scenario.Settings{"duration": "5"}, bounds{0.03, 0.01, 0.95}},
		{"wifi-walking", scenario.Settings{"duration": "5", "los": "true", "distance": "0.5"}, bounds{unbounded, 0.02, 0.95}},
		{"wifi-walking", scenario.Settings{"duration": "5", "amplitude": "true", "speed": "0.3"}, bounds{unbounded, 0.02, 0.95}},
		{"wifi-rest-then-walk", scenario.Settings{"duration": "5"}, bounds{unbounded, 0.02, 0.95}},
		{"wifi-return", scenario.Settings{"duration": "2", "drift": "24h"}, bounds{0.6, 0.02, 0.9}},
		{"wifi-shapes", scenario.Settings{"duration": "2"}, bounds{0.05, 0.02, 0.9}},
		{"wifi-shapes-slow", scenario.Settings{"enrolment": "30", "duration": "10"}, bounds{0.7, 0.03, 0.9}},
		{"nr-crowd", scenario.Settings{"duration": "1"}, bounds{0.05, 0.02, 0.85}},
		{"nr-neighbour", scenario.Settings{"duration": "2", "clusters": "shared"}, bounds{0.6, 0.02, 0.85}},
	} {
		t.Run(set.scenario, func(t *testing.T) {
			if set.settings["enrolment"] == "" {
				set.settings["enrolment"] = "2"
			}
			var cases []eval.Case
			for seed := range uint64(2) {
				c, err := scenario.Generate(set.scenario, seed+1, set.settings)
				if err != nil {
					t.Fatal(err)
				}
				cases = append(cases, eval.Case(c))
			}
			wantAccuracy(t, cases, set.want)
		})
	}
}
