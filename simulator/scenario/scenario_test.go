package scenario_test

import (
	"errors"
	"maps"
	"math"
	"math/cmplx"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/simulator/scenario"
)

func generate(t *testing.T, name string, settings scenario.Settings) scenario.Case {
	t.Helper()
	c, err := scenario.Generate(name, 1, settings)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func same(a, b csi.Frame) bool { return a.Time.Equal(b.Time) && slices.Equal(a.IQ, b.IQ) }

func byTime(a, b csi.Frame) int { return a.Time.Compare(b.Time) }

// clean removes what the chip adds to each packet but for its phase.
func clean(settings scenario.Settings) scenario.Settings {
	all := scenario.Settings{"timing": "0", "snr": "60", "antennas": "1", "bustle": "0", "enrolment": "1"}
	maps.Copy(all, settings)
	return all
}

// coherence is 1 for frames that differ only in gain and phase.
func coherence(a, b csi.Frame) float64 {
	var ab, aa, bb complex128
	for i := range a.IQ {
		x, y := complex128(a.IQ[i]), complex128(b.IQ[i])
		ab, aa, bb = ab+cmplx.Conj(x)*y, aa+cmplx.Conj(x)*x, bb+cmplx.Conj(y)*y
	}
	return cmplx.Abs(ab) / math.Sqrt(real(aa)*real(bb))
}

func TestPartsOfEveryScenarioShareATimeline(t *testing.T) {
	for _, info := range scenario.List() {
		t.Run(info.Name, func(t *testing.T) {
			settings := scenario.Settings{"rate": "4", "impostor_rate": "4", "enrolment": "3", "duration": "5"}
			if info.Radio == csi.NR {
				settings["blocks"], settings["rows"] = "12", "1"
			}
			c := generate(t, info.Name, settings)
			again, _ := scenario.New(info.Name, 1, settings)
			mixed := slices.SortedStableFunc(slices.Values(slices.Concat(c.Legit, c.Impostor)), byTime)
			for part, want := range map[scenario.Part][]csi.Frame{
				scenario.Enrolment: c.Enroll, scenario.Legit: c.Legit, scenario.Impostor: c.Impostor, scenario.Mixed: mixed, scenario.Malicious: c.Malicious,
			} {
				if got := slices.Collect(again.Frames(part, scenario.Past)); !slices.EqualFunc(got, want, same) || !slices.IsSortedFunc(got, byTime) {
					t.Errorf("part %d alone differs from the case's, or is out of order", part)
				}
			}
			for _, frame := range slices.Concat(c.Enroll, mixed) {
				if err := frame.Check(); err != nil || frame.Radio != info.Radio || frame.Source != "" {
					t.Fatalf("frame of radio %v from %q: %v", frame.Radio, frame.Source, err)
				}
			}
			if origin := scenario.Past.Origin; !c.Enroll[len(c.Enroll)-1].Time.Before(origin) || mixed[0].Time.Before(origin) {
				t.Error("the origin does not divide the enrolment from the test")
			}
			if other, _ := scenario.Generate(info.Name, 2, settings); slices.Equal(other.Enroll[0].IQ, c.Enroll[0].IQ) {
				t.Error("another seed gives the same values")
			}
		})
	}
}

func TestBadSettingsNameTheirCause(t *testing.T) {
	for _, c := range []struct{ name, setting, value, want string }{
		{"wifi", "snr", "3", "choose from wifi-still"},
		{"wifi-still", "distanse", "1", `no setting "distanse"; choose from distance`},
		{"wifi-still", "distance", "NaN", "must be 0 to 100"},
		{"wifi-still", "distance", "10cm", "metres"},
		{"wifi-still", "antennas", "5", "1 to 4"},
		{"wifi-still", "tones", "242,242", "one or more of"},
		{"wifi-still", "profile", "z", "one of b, d, e, flat"},
		{"wifi-still", "enrolment", "2h", "3600 seconds"},
		{"wifi-takeover", "duration", "3", "takeover is at 4 s"},
		{"nr-cell", "los", "true", `no setting "los"`},
		{"nr-cell", "group", "3", "blocks per value"},
		{"nr-crowd", "duration", "1h", "the limit is 2"},
	} {
		_, err := scenario.Generate(c.name, 0, scenario.Settings{c.setting: c.value})
		if !errors.Is(err, scenario.ErrInvalid) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %s=%s: got %v, want %q", c.name, c.setting, c.value, err, c.want)
		}
	}
}

func TestAnySettingsGiveValidFramesOrAnError(t *testing.T) {
	values := rapid.SampledFrom([]string{"0", "1", "2", "4", "0.001", "0.5", "-10", "1e-320", "16", "true", "e", "56,242", "preshape", ""})
	rapid.Check(t, func(t *rapid.T) {
		info := rapid.SampledFrom(scenario.List()).Draw(t, "scenario")
		settings := scenario.Settings{}
		if info.Radio == csi.NR {
			settings["blocks"], settings["impostors"] = "12", "1"
		}
		for _, s := range rapid.SliceOfN(rapid.SampledFrom(info.Settings), 0, 2).Draw(t, "settings") {
			settings[s.Name] = values.Draw(t, s.Name)
		}
		drawn, err := scenario.New(info.Name, rapid.Uint64().Draw(t, "seed"), settings)
		if err != nil {
			if !errors.Is(err, scenario.ErrInvalid) {
				t.Fatal(err)
			}
			return
		}
		for frame := range drawn.Frames(scenario.Impostor, scenario.Past) {
			if err := frame.Check(); err != nil {
				t.Fatal(err)
			}
			break
		}
	})
}

func TestATinyTimeGivesFiniteFrames(t *testing.T) {
	frame := generate(t, "wifi-shapes", scenario.Settings{"drift": "1e-320", "flip": "1e-320", "hold": "1e-320", "enrolment": "0.1", "duration": "0.1"}).Legit[0]
	if err := frame.Check(); err != nil {
		t.Error(err)
	}
}

func TestRestThenWalk(t *testing.T) {
	c := generate(t, "wifi-rest-then-walk", clean(scenario.Settings{"duration": "1"}))
	rest, step, second := coherence(c.Enroll[0], c.Legit[0]), coherence(c.Legit[50], c.Legit[51]), coherence(c.Legit[0], c.Legit[99])
	if rest < 0.99 || step < 0.9 || step > 0.999 || second > 0.9 {
		t.Errorf("coherence is %.3f at rest, %.3f over a centimetre and %.3f over a metre", rest, step, second)
	}
}

func TestShapesRecur(t *testing.T) {
	var shapes []csi.Frame
	for _, frame := range generate(t, "wifi-shapes", clean(scenario.Settings{"duration": "1"})).Legit {
		if !slices.ContainsFunc(shapes, func(shape csi.Frame) bool { return coherence(shape, frame) > 0.999 }) {
			shapes = append(shapes, frame)
		}
	}
	if len(shapes) != 3 {
		t.Errorf("the device shows %d shapes, want 3", len(shapes))
	}
}

func TestFlatChannelMakesSendersAlike(t *testing.T) {
	c := generate(t, "wifi-flat", clean(scenario.Settings{"duration": "0.1"}))
	if got := coherence(c.Legit[0], c.Impostor[0]); got < 0.97 {
		t.Errorf("senders a metre apart have coherence %.3f", got)
	}
}

func TestBurstsHavePauses(t *testing.T) {
	legit, pauses := generate(t, "wifi-bursts", scenario.Settings{"enrolment": "3", "duration": "12"}).Legit, 0
	for i := 1; i < len(legit); i++ {
		if legit[i].Time.Sub(legit[i-1].Time) > time.Second {
			pauses++
		}
	}
	if pauses != 3 || math.Abs(float64(len(legit)-200)) > 4 {
		t.Errorf("%d frames with %d pauses, want 200 with 3", len(legit), pauses)
	}
}

func TestAttacks(t *testing.T) {
	short := func(more scenario.Settings) scenario.Settings {
		more["rate"], more["impostor_rate"], more["duration"] = "10", "10", "6"
		return clean(more)
	}
	t.Run("late takeover", func(t *testing.T) {
		c := generate(t, "wifi-late-takeover", short(scenario.Settings{}))
		if wait := c.Impostor[0].Time.Sub(c.Legit[39].Time).Truncate(time.Second); len(c.Legit) != 40 || len(c.Impostor) != 20 || wait != time.Hour {
			t.Errorf("%d and %d frames, %v apart", len(c.Legit), len(c.Impostor), wait)
		}
	})
	t.Run("replay", func(t *testing.T) {
		for _, name := range []string{"wifi-still", "nr-neighbour"} {
			c := generate(t, name, scenario.Settings{"replay": "1", "rate": "20", "enrolment": "1", "duration": "4"})
			seen, latest := slices.Concat(c.Enroll, c.Legit[:len(c.Legit)/40]), 0
			for i, frame := range c.Impostor {
				source := slices.IndexFunc(seen, func(sent csi.Frame) bool { return sent.Time.Before(frame.Time) && slices.Equal(sent.IQ, frame.IQ) })
				if latest = max(latest, source); source < 0 {
					t.Fatalf("%s: frame %d is none that the device sent before a takeover", name, i)
				}
			}
			if latest < len(c.Enroll) {
				t.Errorf("%s: only the enrolment is replayed", name)
			}
		}
	})
	t.Run("approach", func(t *testing.T) {
		c := generate(t, "wifi-approach", short(scenario.Settings{"closest": "0"}))
		if far, near := coherence(c.Legit[0], c.Impostor[0]), coherence(c.Legit[0], c.Impostor[59]); far > 0.9 || near < 0.99 {
			t.Errorf("coherence goes from %.3f to %.3f", far, near)
		}
	})
	t.Run("flood", func(t *testing.T) {
		c, sum := generate(t, "wifi-flood", short(scenario.Settings{})), 0.0
		for i := range 50 {
			sum += coherence(c.Impostor[i], c.Impostor[i+1])
		}
		if sum/50 > 0.7 {
			t.Errorf("consecutive tries have mean coherence %.3f", sum/50)
		}
	})
	t.Run("preshape", func(t *testing.T) {
		for db, least := range map[string]float64{"-10": 0.85, "-40": 0.999} {
			c := generate(t, "wifi-preshape", short(scenario.Settings{"forgery_error": db}))
			if got := coherence(c.Legit[0], c.Impostor[0]); got < least || (least < 0.9 && got > 0.995) {
				t.Errorf("with an error of %s dB, coherence is %.4f", db, got)
			}
		}
	})
}

func TestLayoutsChange(t *testing.T) {
	for name, want := range map[string][]string{
		"wifi-layouts": {"1x2x242", "1x2x52", "1x2x56"},
		"nr-ports":     {"1x32x104", "2x32x104", "4x32x104"},
	} {
		shapes := map[string]bool{}
		for _, frame := range generate(t, name, scenario.Settings{"rate": "5", "enrolment": "0.2", "duration": "3"}).Legit {
			shapes[frame.Shape()] = true
		}
		if diff := cmp.Diff(want, slices.Sorted(maps.Keys(shapes))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestALateListenerHearsTheSameFrames(t *testing.T) {
	drawn, _ := scenario.New("wifi-walking", 1, scenario.Settings{"duration": "1", "rate": "10"})
	late := scenario.Timeline{Origin: scenario.Past.Origin, Elapsed: 2 * time.Second}
	heard := slices.Collect(drawn.Frames(scenario.Legit, late))
	late.CatchUp = true
	if all := slices.Collect(drawn.Frames(scenario.Legit, late)); len(all) != 30 || !slices.EqualFunc(all[20:], heard, same) {
		t.Errorf("a listener that catches up hears %d frames, and one that does not hears %d", len(all), len(heard))
	}
}

func BenchmarkFrames(b *testing.B) {
	for _, name := range []string{"wifi-walking", "nr-cell"} {
		b.Run(name, func(b *testing.B) {
			drawn, _ := scenario.New(name, 1, scenario.Settings{"enrolment": "2", "rate": "50"})
			frames := 0
			for b.Loop() {
				frames += len(slices.Collect(drawn.Frames(scenario.Enrolment, scenario.Past)))
			}
			b.ReportMetric(float64(frames)/b.Elapsed().Seconds(), "frames/s")
		})
	}
}
