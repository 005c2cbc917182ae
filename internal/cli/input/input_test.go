package input_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/phyauth/phyauth/api/csi"
	ct "github.com/phyauth/phyauth/internal/capturetest"
	"github.com/phyauth/phyauth/internal/cli/input"
)

const eve = "02:00:5e:10:00:0e"

// capture returns the path of a log with a frame from each source.
func capture(t *testing.T, sources ...string) string {
	t.Helper()
	tones, spacing := csi.UsualGrid(csi.WiFi, 30)
	frames := ct.Frames(csi.Layout{Radio: csi.WiFi, Tx: 1, Rx: 1, Subcarriers: tones, SpacingHz: spacing}, len(sources), 1)
	for i, source := range sources {
		frames[i].Source = source
	}
	path := filepath.Join(t.TempDir(), "log.dat")
	if err := os.WriteFile(path, ct.File(frames, ct.Intel5300{}.Encode), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAnEnrolmentNeverMixesSenders(t *testing.T) {
	for _, paths := range [][]string{{capture(t, ct.Bob, eve, ct.Bob, "")}, {capture(t, ct.Bob, ct.Bob), capture(t, eve)}} {
		_, err := input.Flags{}.ReadEnrolment(t.Context(), paths, io.Discard)
		if err == nil || !strings.Contains(err.Error(), "--source:\n  "+ct.Bob+"  2 frames") || !strings.Contains(err.Error(), eve) {
			t.Errorf("error %v", err)
		}
		if frames, err := (input.Flags{Source: "0200.5E10.000B"}).ReadEnrolment(t.Context(), paths, io.Discard); err != nil || len(frames) != 2 {
			t.Errorf("%d frames, error %v", len(frames), err)
		}
	}
	var notes strings.Builder
	frames, err := input.Flags{}.ReadEnrolment(t.Context(), []string{capture(t, ct.Bob, "", ct.Bob), capture(t, "", "")}, &notes)
	if err != nil || len(frames) != 4 || !strings.Contains(notes.String(), "Left out 1 frames") {
		t.Errorf("%d frames, notes %q, error %v", len(frames), &notes, err)
	}
}

func TestAnAbsentSenderListsThoseThatAreThere(t *testing.T) {
	flags, path := input.Flags{Source: eve}, capture(t, ct.Bob)
	_, readErr := flags.Read(t.Context(), []string{path}, io.Discard)
	_, eachErr := flags.Each(t.Context(), path, flags.Options(), func(*csi.Frame) error { return nil })
	for _, err := range []error{readErr, eachErr} {
		if err == nil || !strings.Contains(err.Error(), ct.Bob) {
			t.Errorf("error %v", err)
		}
	}
}
