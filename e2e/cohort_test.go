package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/capturetest"
	"github.com/phyauth/phyauth/internal/npz"
	"github.com/phyauth/phyauth/internal/phyauthtest"
	"github.com/phyauth/phyauth/internal/sharedtest"
)

var continuing = phyauth.Options{Start: phyauthv1.RecordingStart_RECORDING_START_CONTINUES}

// profileOf returns the first profile of a device's newest model.
func profileOf(t *testing.T, client *phyauth.Client, device string) *phyauthv1.Profile {
	t.Helper()
	listed, err := client.Registry().ListModels(t.Context(), &phyauthv1.ListModelsRequest{DeviceId: device})
	if err != nil {
		t.Fatal(err)
	}
	return listed.Models[0].Profiles[0]
}

func TestEnrollTakesACohortFromCaptures(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	client := phyauthtest.Dial(t, u.serve("--dev").address)
	address := func(sender int) string { return fmt.Sprintf("02:00:5e:10:00:%02x", sender) }
	var senders [][]csi.Frame
	for sender := range 4 {
		frames := capturetest.Frames(legacyTones, 100, uint64(sender+1))
		for i := range frames {
			frames[i].Source = address(sender)
		}
		senders = append(senders, frames)
	}
	u.writeCapture("room.csv", capture.Merge(senders[:3]...))
	u.writeCapture("visitor.csv", senders[3])
	wantCohort := func(want uint32, device string, args ...string) {
		t.Helper()
		output := u.run("phyauth", slices.Concat([]string{"enroll", device}, args)...)
		if profile := profileOf(t, client, device); profile.Cohort != want || profile.Frames != 100 {
			t.Errorf("%q: want a cohort of %d and 100 frames in %v\n%s", args, want, profile, output)
		}
	}
	wantCohort(2, "bob", "room.csv", "--source", address(0), "--others")
	wantCohort(2, "carol", "room.csv", "--source", address(1), "--others") // bob, enrolled as well, counts once
	wantCohort(3, "bob", "--append", "--others-from", "room.csv", "--others-from", "visitor.csv")
	wantCohort(2, "dave", "visitor.csv")

	wantText(t, u.fail("phyauth", "enroll", "erin", "visitor.csv", "--others"), "--others-from FILE")
	wantText(t, u.fail("phyauth", "enroll", "erin", "--others-from", "room.csv"), "name the device and its captures")
}

// One wideband value for each antenna is all that some 5G stacks report.
func TestEnrollForetellsAWeakChannel(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	client := phyauthtest.Dial(t, u.serve("--dev").address)
	frames := capturetest.Frames(csi.Layout{Radio: csi.NR, Tx: 1, Rx: 2, Subcarriers: []int32{0}, SpacingHz: csi.BlockSpacingHz}, 375, 1)
	u.writeArrays("wideband.npz", frames[:300])
	summary := u.run("phyauth", "enroll", "bob", "wideband.npz")
	wantText(t, summary, "nr 1x2x1", "expect UNDECIDED (WEAK_CHANNEL)", "More antennas", "--others")
	if profile := profileOf(t, client, "bob"); profile.WeakRate < 0.9 || profile.TrackMissRate < profile.WeakRate || strings.Contains(summary, "needs no anchor") {
		t.Errorf("%v is summed up as:\n%s", profile, summary)
	}
	if count := countAccepted(t, client, frames[300:], continuing); count > 0 {
		t.Errorf("%d of the later frames are accepted", count)
	}
}

func TestTheSummaryOfARealCaptureComesTrue(t *testing.T) {
	t.Parallel()
	const source = "00:16:ea:12:34:56"
	path := sharedtest.Path(t, "captures", "picoscenes", "ax200_ht20_mixed.csi")
	recording, err := capture.ReadFile(path, capture.Options{})
	if err != nil {
		t.Fatal(err)
	}
	frames := slices.DeleteFunc(recording.Frames, func(frame csi.Frame) bool { return frame.Source != source })
	for _, enrolled := range []int{len(frames) / 4, len(frames) / 2, len(frames) * 4 / 5, len(frames)} {
		u := newUser(t)
		client := phyauthtest.Dial(t, u.serve("--dev").address)
		u.writeArrays("bob.npz", frames[:enrolled])
		summary := u.run("phyauth", "enroll", "bob", "bob.npz")
		next := frames[enrolled:min(enrolled+enrolled/4, len(frames))]
		if len(next) > 0 && !strings.Contains(summary, "expect UNDECIDED") && 2*countAccepted(t, client, next, continuing) < len(next) {
			t.Errorf("most frames right after the first %d are turned away, despite:\n%s", enrolled, summary)
		}
		if !strings.Contains(summary, "needs no anchor") {
			wantText(t, summary, "an anchor")
			continue
		}
		if profile := profileOf(t, client, "bob"); profile.MissRate > 0.5 {
			t.Errorf("%v is summed up as:\n%s", profile, summary)
		}
		// Without dates, a recording follows a long silence.
		if len(next) > 0 && 2*countAccepted(t, client, next, phyauth.Options{}) < len(next) {
			t.Errorf("most frames after the first %d are turned away, despite:\n%s", enrolled, summary)
		}
	}
}

func (u *user) writeArrays(name string, frames []csi.Frame) {
	u.t.Helper()
	if _, err := npz.WriteFiles(u.path(name), frames); err != nil {
		u.t.Fatal(err)
	}
}

func countAccepted(t *testing.T, client *phyauth.Client, frames []csi.Frame, options phyauth.Options) int {
	t.Helper()
	verdicts, err := client.AuthenticateRecording(t.Context(), "bob", frames, options)
	if err != nil {
		t.Fatal(err)
	}
	return len(slices.DeleteFunc(verdicts, func(v *phyauthv1.Verdict) bool { return v.Decision != phyauthv1.Decision_DECISION_ACCEPT }))
}
