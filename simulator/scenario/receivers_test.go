package scenario_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/simulator/scenario"
)

func at(receiver string, frames []csi.Frame) []csi.Frame {
	return slices.DeleteFunc(slices.Clone(frames), func(f csi.Frame) bool { return f.Receiver != receiver })
}

func TestEachCoverageSaysWhoIsHeardWhere(t *testing.T) {
	// Each receiver's frames of the enrolment, of the device's test and of the impostor.
	for coverage, want := range map[string][3][3]int{
		"all":   {{10, 60, 60}, {10, 60, 60}, {10, 60, 60}},
		"clone": {{10, 60, 0}, {10, 60, 0}, {0, 0, 60}},
		"echo":  {{10, 60, 0}, {10, 60, 0}, {0, 0, 60}},
		"drown": {{10, 60, 0}, {10, 60, 0}, {10, 40, 20}},
		"cells": {{10, 25, 25}, {0, 25, 25}, {0, 25, 25}},
	} {
		settings := scenario.Settings{"receivers": "3", "coverage": coverage, "rate": "10", "enrolment": "1", "duration": "6", "dwell": "2", "overlap": "0.5", "tones": "30"}
		if coverage == "drown" {
			settings["takeover"] = "4"
		}
		c := generate(t, "wifi-still", settings)
		var got [3][3]int
		for i, receiver := range []string{"ap1", "ap2", "ap3"} {
			got[i] = [3]int{len(at(receiver, c.Enroll)), len(at(receiver, c.Legit)), len(at(receiver, c.Impostor))}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", coverage, diff)
		}
	}
}

func TestAnEchoCopiesTimesAndNumbersAndACloneDoesNot(t *testing.T) {
	for name, own := range map[string]scenario.Settings{"wifi-still": {"tones": "30"}, "nr-cell": {"blocks": "12", "rows": "1", "impostors": "1", "impostor_ports": "4"}} {
		for coverage, want := range map[string]bool{"echo": true, "clone": false} {
			own["receivers"], own["coverage"], own["numbered"], own["enrolment"], own["duration"] = "2", coverage, "true", "0.1", "0.2"
			own["clock_offset"], own["clock_drift"] = "3", "1000"
			c := generate(t, name, own)
			for i, frame := range c.Impostor {
				sent := c.Legit[i].Time
				due := sent.Add(3*time.Second + sent.Sub(scenario.Past.Origin)/1000)
				if (frame.Sequence == c.Legit[i].Sequence) != want || (frame.Time.Sub(due).Abs() <= time.Microsecond) != want || coherence(frame, c.Legit[i]) > 0.9 {
					t.Fatalf("%s, %s: frame %d is %v at %v, and the device's %v at %v", name, coverage, i, frame.Sequence, frame.Time, c.Legit[i].Sequence, sent)
				}
			}
		}
	}
}
