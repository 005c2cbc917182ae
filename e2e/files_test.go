package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/capturetest"
	"github.com/phyauth/phyauth/internal/dot11"
)

// writePairs writes a table with a label, and then the imaginary and real part of each value.
func (u *user) writePairs(name string, frames []csi.Frame) {
	u.t.Helper()
	var text []byte
	for _, frame := range frames {
		text = append(text, "700"...)
		for _, v := range frame.IQ {
			text = fmt.Appendf(text, ",%g,%g", imag(v), real(v))
		}
		text = append(text, '\n')
	}
	if err := os.WriteFile(u.path(name), text, 0o600); err != nil {
		u.t.Fatal(err)
	}
}

func TestATableIsReadWithTheFlagsThatItsRefusalsName(t *testing.T) {
	t.Parallel()
	u, frames := newUser(t), capturetest.Frames(dot11.Layout(1, 1, dot11.PlanOf(dot11.VHT, 80).Used), 500, 1)
	u.writePairs("first.csv", frames[:400])
	u.writePairs("later.csv", frames[400:])
	u.run("gzip", "later.csv")

	flags := []string{"--rate", "100"}
	for _, flag := range []string{"--values imag-real", "--bandwidth 80"} {
		wantText(t, u.fail("phyauth", append([]string{"inspect", "first.csv"}, flags...)...), flag)
		flags = append(flags, strings.Fields(flag)...)
	}
	wantText(t, u.run("phyauth", append([]string{"inspect", "later.csv.gz"}, flags...)...),
		"gzip", "frames,tones+parts", "columns 1, as no tones", "1x1x242", "312.5 kHz")

	u.serve("--dev")
	u.run("phyauth", append([]string{"enroll", "bob", "first.csv"}, flags...)...)
	wantText(t, u.run("phyauth-capture", append([]string{"later.csv.gz", "--device", "bob", "--continues"}, flags...)...), "100 frames: 100 accepted")
}

func TestOnlyTheFullProgramReadsWorkbooks(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	sheet, err := filepath.Abs(filepath.Join(checkout, "clients", "capture", "testdata", "sheet.xlsx"))
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, u.run("phyauth", "inspect", sheet), "Excel", `"Run 1"`, "1x2x30")
	u.serve("--dev")
	wantText(t, u.fail("phyauth-capture", sheet, "--device", "bob"), "phyauth convert")
}

func TestConvertingAgainLeavesNoStalePart(t *testing.T) {
	t.Parallel()
	u, frames := newUser(t), capturetest.Frames(legacyTones, 3, 1)
	ht := capturetest.ESP32{Values: 256, Secondary: 1, Position: func(k int) int { return k + 96 }}
	other := capturetest.File(capturetest.Frames(dot11.Layout(1, 1, dot11.PlanOf(dot11.HT, 20).Used), 1, 1), ht.Encode)
	if err := os.WriteFile(u.path("two.csv"), slices.Concat(other, capturetest.File(frames, capturetest.LegacyESP32.Encode)), 0o600); err != nil {
		t.Fatal(err)
	}
	u.writeCapture("one.csv", frames)
	wantText(t, u.run("phyauth", "convert", "two.csv", "walk.npz"), "walk-2.npz")
	wantText(t, u.run("phyauth", "convert", "one.csv", "walk.npz", "--force"), "Removed walk-2.npz")
	if _, err := os.Stat(u.path("walk-2.npz")); err == nil {
		t.Error("walk-2.npz is left")
	}
	wantText(t, u.fail("phyauth", "convert", "walk.npz", "--force"), "the capture itself")
}

// The official image downloads no toolchain, so an older copy of a looser tag would fail the build.
func TestTheImageHasTheGoReleaseOfTheModule(t *testing.T) {
	module, moduleErr := os.ReadFile("../go.mod")
	image, imageErr := os.ReadFile("../Dockerfile")
	if err := errors.Join(moduleErr, imageErr); err != nil {
		t.Fatal(err)
	}
	wantText(t, string(image), "FROM golang:"+string(regexp.MustCompile(`\ngo (\S+)`).FindSubmatch(module)[1])+" ")
}
