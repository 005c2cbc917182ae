package capture_test

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
	ct "github.com/phyauth/phyauth/internal/capturetest"
)

var wideTracer = ct.Tracer{Event: 5, Ports: true, FFTSize: 1536}

func traced(frames ...csi.Frame) []byte {
	return append(wideTracer.Header(), ct.File(frames, wideTracer.Encode)...)
}

// estimated returns soundings as the gNB makes them: the noise is smoothed over neighbouring tones,
// and each part is rounded down in steps of 4. The channel has an amplitude of about 55 times gain.
func estimated(layout csi.Layout, n int, seed uint64, gain, noise float64) []csi.Frame {
	frames, random := soundings(layout, n, seed), rand.New(rand.NewPCG(seed, 3))
	channel := frames[0].Clone().IQ
	for _, frame := range frames {
		var drawn [4]complex128
		for i := range frame.IQ {
			drawn[i%4] = complex(random.NormFloat64(), random.NormFloat64()) * complex(noise/math.Sqrt(8), 0)
			v := complex128(channel[i])*complex(gain, 0) + drawn[0] + drawn[1] + drawn[2] + drawn[3]
			frame.IQ[i] = complex(float32(4*math.Floor(real(v)/4)-4), float32(4*math.Floor(imag(v)/4)-4))
		}
	}
	return frames
}

var anyToneLayout = rapid.Custom(func(t *rapid.T) csi.Layout {
	blocks := 4 * rapid.Int32Range(5, 26).Draw(t, "fours of blocks")
	return toneLayout(rapid.IntRange(1, 2).Draw(t, "ports"), rapid.IntRange(1, 3).Draw(t, "antennas"), -6*blocks-12, 6*blocks-13)
})

func TestNoisyAndQuietChannelsAreNoFailures(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		gain, decibels := rapid.Float64Range(2, 100).Draw(t, "gain"), rapid.Float64Range(10, 35).Draw(t, "SNR")
		frames := estimated(anyToneLayout.Draw(t, "layout"), 4, rapid.Uint64().Draw(t, "seed"), gain, 55*gain*math.Pow(10, -decibels/20))
		wantFrames(t, traced(frames...), plain, frames)
	})
}

func TestAFlatChannelASpurAndADeafAntennaAreNoFailures(t *testing.T) {
	layout := toneLayout(1, 2, -636, 611)
	for name, change := range map[string]func(values []complex64){
		"flat": func(values []complex64) {
			for i := range values {
				values[i] = values[i] - 150 + 200i
			}
		},
		"spur": func(values []complex64) {
			for i := range values {
				values[i] += 150
			}
			values[636] += 900
		},
		"deaf antenna": func(values []complex64) {
			for i := range 1248 {
				values[i], values[1248+i] = values[i]+150, -4-4i
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			frames := estimated(layout, 4, 1, 0, 10)
			for _, frame := range frames {
				change(frame.IQ)
			}
			wantFrames(t, traced(frames...), plain, frames)
		})
	}
}

func TestUnmarkedFailuresNeverBecomeFrames(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		layout, seed := anyToneLayout.Draw(t, "layout"), rapid.Uint64().Draw(t, "seed")
		frames := estimated(layout, 5, seed, 5, 5)
		frames[2].Source = "rnti-0x4601" // memory holds whichever UE's estimate came last
		failed, tones := &frames[3], len(layout.Subcarriers)
		copy(failed.IQ, frames[2].IQ)
		from := rapid.IntRange(0, tones-1).Draw(t, "from")
		part := failed.IQ[from:rapid.IntRange(from+1, tones).Draw(t, "to")]
		switch rapid.SampledFrom([]string{"copy", "zeros", "some zeros", "huge values", "noise"}).Draw(t, "failure") {
		case "zeros":
			clear(failed.IQ)
		case "some zeros":
			clear(part)
		case "huge values":
			random := rand.New(rand.NewPCG(seed, 4))
			for i := range part {
				part[i] = complex(float32(random.IntN(30000)+2000), float32(random.IntN(60000)-30000)) * complex(float32(1-2*random.IntN(2)), 0)
			}
		case "noise":
			failed.IQ = estimated(layout, 1, seed+1, 0, rapid.Float64Range(0, 2000).Draw(t, "noise"))[0].IQ
		}
		skipped := wantFrames(t, traced(frames...), plain, slices.Delete(slices.Clone(frames), 3, 4))
		if len(skipped) != 1 || skipped[0].First != "rnti-0x0460 in frame 124" || skipped[0].Reason[:15] != "failed sounding" {
			t.Fatalf("skipped %v", skipped)
		}
	})
}

func TestAFadeAtTheEdgeKeepsTheBand(t *testing.T) {
	frames := soundings(toneLayout(1, 1, -636, 611), 3, 1)
	for i, faded := range []int{5, 0, 30} {
		for tone := range 200 {
			v := frames[i].IQ[tone] * complex(max(float32(tone-faded), 0)/200, 0)
			frames[i].IQ[tone] = complex(float32(int(real(v))), float32(int(imag(v))))
		}
		frames[i].IQ[faded] = 1
	}
	wantFrames(t, traced(frames...), plain, frames)
}

func TestJunkBesideTheBandCostsOneSounding(t *testing.T) {
	frames := estimated(toneLayout(1, 1, -636, 611), 5, 1, 5, 5)
	for junk := 1; junk < 48; junk++ {
		damaged := slices.Clone(frames)
		damaged[2].Layout, damaged[2].IQ = toneLayout(1, 1, -636, 611+int32(junk)), append(slices.Clone(frames[2].IQ), frames[2].IQ[:junk]...)
		wantFrames(t, traced(damaged...), plain, slices.Delete(slices.Clone(frames), 2, 3))
	}
}

func TestAUEMayChangeItsBand(t *testing.T) {
	frames := slices.Concat(soundings(toneLayout(1, 1, -636, 611), 2, 1), soundings(toneLayout(1, 1, -144, 95), 4, 2)[2:], soundings(toneLayout(1, 1, -636, 611), 6, 3)[4:])
	wantFrames(t, traced(frames...), plain, frames)
}

func TestTheEventsOfTwoUEsMayAlternate(t *testing.T) {
	first, second := soundings(toneLayout(2, 2, -144, 95), 4, 1), soundings(toneLayout(1, 4, -636, 611), 4, 2)
	data, want := wideTracer.Header(), []csi.Frame(nil)
	for i := range first {
		second[i].Source = "rnti-0x4601"
		a, b := wideTracer.Events(&first[i]), wideTracer.Events(&second[i])
		for event := range a {
			data = slices.Concat(data, a[event], ct.TracerEvent(first[i].Time, 0, []byte{1, 0, 0, 0}), b[event])
		}
		want = append(want, first[i], second[i])
	}
	wantText(t, wantFrames(t, data, plain, want), "16 x event other than")
}

func TestASoundingThatLacksAnEventIsNoFrame(t *testing.T) {
	frames := soundings(toneLayout(1, 4, -144, 95), 5, 1)
	for lost := 1; lost < len(frames); lost++ {
		for event := range 4 {
			records := ct.Each(frames, wideTracer.Encode)
			records[lost] = slices.Concat(slices.Delete(wideTracer.Events(&frames[lost]), event, event+1)...)
			skipped := wantFrames(t, append(wideTracer.Header(), slices.Concat(records...)...), plain, slices.Delete(slices.Clone(frames), lost, lost+1))
			wantText(t, skipped, "1 x sounding with lost events")
		}
	}
}

func TestAUEMayChangeItsPorts(t *testing.T) {
	one, two := soundings(toneLayout(1, 2, -144, 95), 9, 1), soundings(toneLayout(2, 2, -144, 95), 9, 2)
	frames := slices.Concat(one[:3], two[3:6], one[6:])
	// The first that is smaller may have lost events.
	wantFrames(t, traced(frames...), plain, slices.Delete(slices.Clone(frames), 6, 7))
}

func TestTheTracersFieldsAreTakenFromItsOwnList(t *testing.T) {
	frames := soundings(toneLayout(1, 1, -144, 95), 1, 1)
	buffer := ct.Tracer{}.Encode(&frames[0])[44:]
	fields := slices.Concat([]byte("cell\x00"), binary.LittleEndian.AppendUint32(make([]byte, 8), 100), buffer, []byte{0x60, 4, 0, 0})
	greeting := ct.TracerGreeting("ID=OTHER\r\n FORMAT=int,rnti\r\nID = GNB_PHY_UL_FREQ_CHANNEL_ESTIMATE\r\n\tFORMAT = string,name:ulong,count : int,frame : buffer,h : int , RNTI\r\n")
	wantFrames(t, append(greeting, ct.TracerEvent(frames[0].Time, 1, fields)...), plain, frames)
}

func TestAnotherVersionMayFollowInTheSameFile(t *testing.T) {
	frames, older := soundings(toneLayout(1, 1, -144, 95), 4, 1), ct.Tracer{Event: 6}
	wantFrames(t, slices.Concat(older.Header(), ct.File(frames[:2], older.Encode), traced(frames[2:]...)), plain, frames)
}

func TestATracerWithoutEstimatesSaysWhatItLacks(t *testing.T) {
	frames := soundings(toneLayout(1, 1, -144, 95), 5, 1)
	for i := range frames {
		frames[i].Time = time.Unix(1_800_000_000+int64(i), 7)
	}
	wantFailure(t, ct.File(frames, wideTracer.Encode), plain, "from its first byte")
	wantFailure(t, ct.TracerGreeting("ID = UE_PHY_MEAS\n"), plain, "GNB_PHY_UL_FREQ_CHANNEL_ESTIMATE", "nr-softmodem")
	wantFailure(t, ct.TracerGreeting("ID = GNB_PHY_UL_FREQ_CHANNEL_ESTIMATE\nFORMAT = int,frame : buffer,h\n"), plain, "needs an rnti")
	wantFailure(t, wideTracer.Header(), plain, string(capture.OAITracer), "0 usable frames")
}
