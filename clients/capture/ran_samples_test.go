package capture_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
	ct "github.com/phyauth/phyauth/internal/capturetest"
	"github.com/phyauth/phyauth/internal/sharedtest"
)

// expectedSoundings is what a separate decoder found in a recording of a real gNB.
type expectedSoundings struct {
	Format     string
	Frames     int
	RNTIs      map[string]int
	Failed     []int `json:"failed_frames"`
	Shape      [3]int
	FirstTone  int32   `json:"first_tone"`
	LastTone   int32   `json:"last_tone"`
	FirstBlock int32   `json:"first_block"`
	LastBlock  int32   `json:"last_block"`
	SpacingHz  float64 `json:"spacing_hz"`
	SumAbs     float64 `json:"sum_abs_of_good_frames"`
	First      struct {
		RNTI        string
		Seconds     int64 `json:"unix_seconds"`
		Nanoseconds int64
		FirstValue  [2]float32 `json:"first_value"`
		LastValue   [2]float32 `json:"last_value"`
		SumAbs      float64    `json:"sum_abs"`
	} `json:"first_frame"`
}

func sumOfMagnitudes(frames ...csi.Frame) (sum float64) {
	for _, frame := range frames {
		for i := range frame.Values() {
			sum += math.Sqrt(frame.Power(i))
		}
	}
	return sum
}

func TestRecordingsOfARealGNB(t *testing.T) {
	var files map[string]expectedSoundings
	if err := json.Unmarshal(contents(t, sharedtest.Path(t, "ran", "expected.json")), &files); err != nil {
		t.Fatal(err)
	}
	formats, tried := map[string]capture.Format{"t": capture.OAITracer, "nfapi p7": capture.NFAPI, "npz": capture.NumPy}, map[capture.Format]bool{}
	for name, want := range files {
		if format, holdsFrames := formats[want.Format]; holdsFrames {
			tried[format] = true
			t.Run(name, func(t *testing.T) {
				got, err := capture.ReadFile(sharedtest.Path(t, "ran", name), plain)
				if err != nil || got.Format != format || len(got.Frames) != want.Frames-len(want.Failed) {
					t.Fatalf("%d frames of %q, skipped %v, error %v", len(got.Frames), got.Format, got.Skipped, err)
				}
				want.compare(t, got)
			})
		}
	}
	if len(tried) != len(formats) {
		t.Errorf("there are only recordings of %v", tried)
	}
}

func (want *expectedSoundings) compare(t *testing.T, got capture.Recording) {
	first, last := want.FirstTone, want.LastTone
	if got.Format == capture.NFAPI {
		first, last = want.FirstBlock, want.LastBlock // a report does not say where its band lies
	}
	missing, failed := 0, 0
	for rnti, count := range want.RNTIs {
		missing += count - len(slices.DeleteFunc(slices.Clone(got.Frames), func(frame csi.Frame) bool { return frame.Source != "rnti-"+rnti }))
	}
	for _, count := range got.Skipped {
		if strings.HasPrefix(count.Reason, "failed sounding") {
			failed += count.Count
		} else if !strings.HasPrefix(count.Reason, "event other than") {
			t.Errorf("skipped %v", count)
		}
	}
	if missing != len(want.Failed) || failed != len(want.Failed) {
		t.Errorf("%d soundings are missing and %d failed, want %d", missing, failed, len(want.Failed))
	}
	for i, frame := range got.Frames {
		tones := frame.Subcarriers
		if [3]int{frame.Tx, frame.Rx, len(tones)} != want.Shape || tones[0] != first || tones[len(tones)-1] != last || frame.SpacingHz != want.SpacingHz || frame.Radio != csi.NR {
			t.Fatalf("frame %d is %s from tone %d, %g Hz apart", i, frame.Shape(), tones[0], frame.SpacingHz)
		}
	}
	frame := got.Frames[0]
	if sum := sumOfMagnitudes(frame); math.Abs(sum/want.First.SumAbs-1) > 1e-6 {
		t.Errorf("the first frame's magnitudes add up to %g, want %g", sum, want.First.SumAbs)
	}
	if got.Format == capture.NumPy {
		return
	}
	ends := fmt.Sprint(frame.Source, frame.IQ[0], frame.IQ[len(frame.IQ)-1])
	if w := want.First; ends != fmt.Sprint("rnti-"+w.RNTI, complex(w.FirstValue[0], w.FirstValue[1]), complex(w.LastValue[0], w.LastValue[1])) ||
		w.Seconds != 0 && !frame.Time.Equal(time.Unix(w.Seconds, w.Nanoseconds)) {
		t.Errorf("the first frame is %s at %v", ends, frame.Time)
	}
	if sum := sumOfMagnitudes(got.Frames...); math.Abs(sum/want.SumAbs-1) > 1e-8 {
		t.Errorf("magnitudes add up to %f, want %f", sum, want.SumAbs)
	}
}

func TestTheTracerAndNFAPIAgreeOnTheSameSoundings(t *testing.T) {
	traced, _ := decode(contents(t, sharedtest.Path(t, "ran", "t-four-antennas.bin")), plain)
	for i := range traced.Frames {
		frame := &traced.Frames[i]
		for block := range len(frame.IQ) / 12 {
			frame.IQ[block] = frame.IQ[12*block]
		}
		frame.IQ = frame.IQ[:len(frame.IQ)/12]
	}
	reported, err := decode(contents(t, sharedtest.Path(t, "ran", "p7-unsegmented.pcap")), plain)
	if err != nil || !slices.EqualFunc(traced.Frames, reported.Frames, func(a, b csi.Frame) bool { return slices.Equal(a.IQ, b.IQ) }) {
		t.Errorf("%d and %d frames differ: %v", len(traced.Frames), len(reported.Frames), err)
	}
}

func TestTheRequestIsThatOfOpenAirInterfacesOwnTool(t *testing.T) {
	var request bytes.Buffer
	_, err := capture.NewTracerReader(struct {
		io.Reader
		io.Writer
	}{bytes.NewReader(contents(t, sharedtest.Path(t, "ran", "t-one-ue.bin"))), &request}, plain)
	if err != nil || !bytes.Equal(request.Bytes(), contents(t, sharedtest.Path(t, "ran", "t-request.bin"))) {
		t.Errorf("sent %d bytes, error %v", request.Len(), err)
	}
}

// BenchmarkRead5G reads 64 MB of each recording of a real gNB, over and over.
func BenchmarkRead5G(b *testing.B) {
	for _, name := range []string{"t-two-ues.bin", "t-four-antennas.bin", "t-mixed-events.bin", "p7-1x4.pcap", "p7-unsegmented.pcap"} {
		b.Run(name, func(b *testing.B) {
			file, headerBytes := contents(b, sharedtest.Path(b, "ran", name)), 24
			if name[0] == 't' {
				greeting, _ := ct.SplitTracer(file)
				headerBytes = len(greeting)
			}
			benchmarkSoundings(b, file[:headerBytes], file[headerBytes:], 64<<20)
		})
	}
}
