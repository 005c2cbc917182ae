package verify_test

import (
	"testing"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/internal/benchtest"
	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/simulator/scenario"
)

// BenchmarkJudge times a whole verdict on a device's own frames, and on an impostor's that come
// with no device on the air, so that the profile is asked each time.
func BenchmarkJudge(b *testing.B) {
	for _, c := range []struct {
		name, scenario string
		settings       scenario.Settings
	}{
		{"wifi-1x2x242", "wifi-walking", scenario.Settings{"enrolment": "2", "duration": "5"}},
		{"wifi-4x4x484", "wifi-still", scenario.Settings{"enrolment": "1", "duration": "2", "antennas": "4", "streams": "4", "tones": "484"}},
		{"nr-4x32x104", "nr-neighbour", scenario.Settings{"enrolment": "2", "duration": "2"}},
		{"nr-4x64x272", "nr-neighbour", scenario.Settings{"enrolment": "1", "duration": "1", "columns": "8", "blocks": "273", "spacing": "30"}},
	} {
		b.Run(c.name, func(b *testing.B) {
			staged := stage(b, c.scenario, c.settings)
			b.Run("device", func(b *testing.B) { benchmarkJudge(b, staged.model, staged.Legit) })
			b.Run("impostor", func(b *testing.B) { benchmarkJudge(b, staged.model, staged.Impostor) })
		})
	}
}

// BenchmarkReceivers times a verdict on a device that one receiver hears, or three.
func BenchmarkReceivers(b *testing.B) {
	for _, receivers := range []string{"1", "3"} {
		for layout, settings := range map[string]scenario.Settings{"1x2x242": {}, "1x1x30": {"tones": "30", "antennas": "1", "speed": "0.1", "numbered": "false"}} {
			b.Run(layout+"/"+receivers, func(b *testing.B) {
				settings["receivers"], settings["enrolment"], settings["duration"] = receivers, "2", "10"
				staged := stage(b, "wifi-three-aps", settings)
				benchmarkJudge(b, staged.model, staged.Legit)
			})
		}
	}
}

func benchmarkJudge(b *testing.B, model *verify.Model, frames []csi.Frame) {
	b.ReportAllocs()
	session, next := verify.NewSession(model, verify.Live), 0
	clock := benchtest.Start(b)
	for b.Loop() {
		clock.Lap()
		if next == len(frames) { // they would now be replays
			session, next = verify.NewSession(model, verify.Live), 0
		}
		session.Judge(&frames[next], verify.Context{Now: frames[next].Time.Add(time.Millisecond)})
		next++
	}
}
