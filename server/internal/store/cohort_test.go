package store_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/storetest"
	"github.com/phyauth/phyauth/models/track"
	"github.com/phyauth/phyauth/server/internal/store"
)

func (f fixture) cohort(key store.DeviceKey) [][]csi.Frame {
	return f.frames(key).Others
}

func (f fixture) enrolWith(name string, own []csi.Frame, others ...[]csi.Frame) store.DeviceKey {
	upload := f.upload(name, true, own)
	for sender, frames := range others {
		for _, frame := range frames {
			frame.Source = fmt.Sprint(sender)
			check(f.t, upload.AddOther(&frame))
		}
	}
	return must(upload.Commit(f.t.Context())).Key
}

func ends(frames []csi.Frame) []csi.Frame { return slices.Concat(frames[:8], frames[len(frames)-8:]) }

func TestACohortIsTheOtherSendersOnTheSameLink(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		carol, eve, mallory, elsewhere := noise(csi.WiFi, 50, 8), noise(csi.WiFi, 40, 8), noise(csi.WiFi, 3, 8), noise(csi.WiFi, 20, 8)
		for i := range elsewhere {
			elsewhere[i].Receiver = "another"
		}
		f.enrolWith("carol", carol[:5], mallory)
		carolKey := f.enrolWith("carol", carol[5:])
		f.enrolWith("at another receiver", elsewhere)
		f.enrolWith("on another grid", noise(csi.WiFi, 20, 9))
		bob := f.enrolWith("bob", noise(csi.WiFi, 20, 8), eve)
		wantEqual(t, f.cohort(bob), [][]csi.Frame{ends(eve), ends(carol)})

		// Others come alone and replace the earlier ones. Carol, now among them, still counts once.
		f.enrolWith("bob", nil, carol, mallory)
		wantEqual(t, f.cohort(bob), [][]csi.Frame{ends(carol), mallory})
		wantEqual(t, len(f.frames(bob).Frames), 20)

		f.enrolWith("bob", nil, eve)
		check(t, f.Delete(t.Context(), carolKey))
		wantEqual(t, f.cohort(bob), [][]csi.Frame{ends(eve)})
		wantEqual(t, storetest.Count(t, f.location, fmt.Sprint("samples WHERE device = ", carolKey)), 0)

		storetest.Exec(t, f.location, `UPDATE samples SET checksum = 0`)
		wantEqual(t, len(f.cohort(bob)), 0)
	})
}

func TestACohortDoesNotGrowWithTheFleet(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		bob := f.enrol("bob", csi.WiFi)
		for i := range track.MostMembers + 5 {
			f.enrol(fmt.Sprint(i), csi.WiFi)
		}
		wantEqual(t, len(f.cohort(bob)), track.MostMembers)
	})
}

func TestTooManyOthersAreRefused(t *testing.T) {
	upload := open(t, store.Location{Dir: t.TempDir()}).upload("bob", false, nil)
	for i, frame := range noise(csi.WiFi, store.MaxSamples+1, 8) {
		frame.Source = fmt.Sprint(i)
		if err := upload.AddOther(&frame); i < store.MaxSamples {
			check(t, err)
		} else {
			wantRefusal(t, err, store.OverLimit)
		}
	}
	wantRefusal(t, errorOf(upload.Commit(t.Context())), store.Invalid) // others alone make no device
}
