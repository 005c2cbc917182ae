package input

import (
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/npz"
)

// recordingAt returns the path of a file with a frame at each of the times.
func recordingAt(t *testing.T, seconds ...int64) string {
	t.Helper()
	tones, spacing := csi.UsualGrid(csi.WiFi, 4)
	frames := make([]csi.Frame, len(seconds))
	for i, second := range seconds {
		layout := csi.Layout{Radio: csi.WiFi, Tx: 1, Rx: 1, Subcarriers: tones, SpacingHz: spacing}
		frames[i] = csi.Frame{Layout: layout, Time: time.Unix(second, 0), Amplitude: []float32{1, 2, 3, 4}}
	}
	path := filepath.Join(t.TempDir(), "frames.npz")
	if _, err := npz.WriteFiles(path, frames); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestClaimsAreMergedByTimeAndThenByFile(t *testing.T) {
	var got [][2]int64
	for claim, err := range (Flags{}).Merge(t.Context(), []string{recordingAt(t, 5, 1, 3), recordingAt(t, 3, 2, 9)}, io.Discard) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, [2]int64{claim.Frame.Time.Unix(), int64(claim.File)})
	}
	if want := [][2]int64{{1, 0}, {2, 1}, {3, 0}, {3, 1}, {5, 0}, {9, 1}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestASorterHoldsLittleOfALongFile(t *testing.T) {
	seconds := make([]int64, 1000)
	for i := range seconds {
		seconds[i] = int64(i^3) + 1 // each four are reversed
	}
	opened, err := Flags{}.open(recordingAt(t, seconds...), Flags{}.Options(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Close()
	s := sorter{file: opened, budget: 4096}
	for want := range int64(len(seconds)) {
		if err := s.fill(t.Context(), io.Discard); err != nil || len(s.held) > 20 {
			t.Fatalf("%d frames held, error %v", len(s.held), err)
		}
		if got := s.take().Time.Unix(); got != want+1 {
			t.Fatalf("frame %d has time %d", want, got)
		}
	}
}

func TestAnEnrolmentPastTheLimitIsNotReadToItsEnd(t *testing.T) {
	full := recordingAt(t, slices.Repeat([]int64{1}, phyauth.MaxEnrolmentFrames)...)
	_, err := Flags{}.ReadEnrolment(t.Context(), []string{full, recordingAt(t, 2), "never opened"}, io.Discard)
	if err == nil || !strings.Contains(err.Error(), "100,000 frames") {
		t.Errorf("error %v", err)
	}
}
