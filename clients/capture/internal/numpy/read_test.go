package numpy_test

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
)

// NumPy wrote the files in testdata. Each holds n - 0.5jn, or n itself, for n = 0..89 in C order.
func TestReadsWhatNumPyWrites(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.np?")
	if len(paths) == 0 {
		t.Fatal("no files")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			recording, err := capture.ReadFile(path, capture.Options{RateHz: 100})
			if err != nil || len(recording.Frames) != 3 || len(recording.Skipped) > 0 {
				t.Fatalf("%d frames, skipped %v, error %v", len(recording.Frames), recording.Skipped, err)
			}
			for i, frame := range recording.Frames {
				if err := frame.Check(); err != nil || frame.Values() != 30 {
					t.Fatalf("shape %s: %v", frame.Shape(), err)
				}
				for j := range 30 {
					n := float32(30*i + j)
					if frame.HasPhase() && frame.IQ[j] != complex(n, -n/2) || !frame.HasPhase() && frame.Amplitude[j] != n {
						t.Fatalf("value %d of frame %d is wrong: %v%v", j, i, frame.IQ, frame.Amplitude)
					}
				}
				if got := frame.Time.Sub(recording.Frames[0].Time); got != time.Duration(i)*10*time.Millisecond {
					t.Errorf("frame %d comes after %v", i, got)
				}
			}
		})
	}
}

func TestOptionalEntries(t *testing.T) {
	recording, err := capture.ReadFile("testdata/compressed_fortran_nr.npz", capture.Options{})
	if err != nil {
		t.Fatal(err)
	}
	frame := recording.Frames[2]
	if frame.Radio != csi.NR || frame.Shape() != "2x3x5" || frame.SpacingHz != 312500 || frame.Source != "rnti-0x4601" || frame.Receiver != "gnb-é" ||
		!slices.Equal(frame.Subcarriers, []int32{-4, -2, 1, 2, 4}) || !frame.Time.Equal(time.Unix(1.7e9, 20e6)) || recording.Assumed != (capture.Assumed{}) {
		t.Errorf("got %+v, assumed %+v", frame, recording.Assumed)
	}
}
