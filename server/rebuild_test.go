package server_test

import (
	"encoding/hex"
	"slices"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/storetest"
	"github.com/phyauth/phyauth/models/nn"
	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/server"
	"github.com/phyauth/phyauth/server/internal/store"
)

const rebuilding = phyauthv1.StandingReason_STANDING_REASON_REBUILDING

// restoreFirstRelease restores data-1, and drops its waiting job so that only rebuilds bring new models.
func restoreFirstRelease(t *testing.T, location store.Location) {
	check(t, server.Restore(t.Context(), unpack(t, "data-1").Dir, location))
	storetest.Exec(t, location, `DELETE FROM jobs WHERE finish_time = 0`)
}

func (r *replica) models(t *testing.T, device string) []*phyauthv1.Model {
	return must(r.Registry().ListModels(t.Context(), &phyauthv1.ListModelsRequest{DeviceId: device})).Models
}

// awaitRebuild returns the active version once that is no outdated one.
func (r *replica) awaitRebuild(t *testing.T, device string) (active *phyauthv1.Model) {
	t.Helper()
	eventually(t, "the rebuild of "+device, func() bool {
		models := r.models(t, device)
		active = models[slices.IndexFunc(models, (*phyauthv1.Model).GetActive)]
		return !active.Outdated
	})
	r.models(t, device) // after which this replica serves it
	return active
}

func (r *replica) wantRebuilding(t *testing.T, device string, frames []csi.Frame) {
	t.Helper()
	live := r.hear(t, device, frames)
	for _, verdict := range append(r.replay(t, device, frames), live) {
		if verdict.Decision != phyauthv1.Decision_DECISION_UNDECIDED || verdict.Reason != phyauthv1.Reason_REASON_REBUILDING {
			t.Errorf("%s gets %v", device, verdict)
		}
	}
	wantError(t, r.Anchor(t.Context(), device, live.Id), apierror.AnchorRefused, "being rebuilt")
	r.wantStanding(t, device, rebuilding)
}

func TestOutdatedModelsAreRebuiltWithNothingLost(t *testing.T) {
	probes := readProbes(t, unpack(t, "data-1"))
	storetest.Each(t, func(t *testing.T, location store.Location) {
		restoreFirstRelease(t, location)
		r := start(t, location, withoutWorkers)
		export := func(device string) []byte {
			return must(r.ExportModel(t.Context(), &phyauthv1.ExportModelRequest{DeviceId: device, Version: 1}))
		}
		for device, probe := range probes {
			r.wantRebuilding(t, device, slices.Concat(probe.Frames, probe.Malicious))
		}
		wantSame(t, storetest.Count(t, location, "samples"), 4) // which only the migration can have taken
		r.deleteProbes(t)
		r.revoke(t, "nr")
		r.stop()

		// The server dies with both rebuilds under way.
		database := must(store.Open(t.Context(), location))
		check(t, database.QueueRebuilds(t.Context()))
		check(t, database.Close())
		storetest.Exec(t, location, `UPDATE jobs SET state = 2, attempts = 1, lease_end = 1 WHERE finish_time = 0`)

		r = start(t, location, trainingApart)
		for device, probe := range probes {
			rebuilt, old := r.awaitRebuild(t, device), r.models(t, device)[1]
			if rebuilt.Version != 2 || !old.Outdated || rebuilt.SharedVersion != old.SharedVersion || rebuilt.Profiles[0].Frames != old.Profiles[0].Frames {
				t.Errorf("%v was rebuilt as %v", old, rebuilt)
			}
			wantSame(t, storetest.Count(t, unpack(t, "data-1"), "models WHERE data = x'"+hex.EncodeToString(export(device))+"'"), 1)
			r.reinstate(t, device)
			r.wantJudged(t, device, probe)
			r.wantStanding(t, device, neverAnchored)
		}
		wantSame(t, storetest.Count(t, location, "jobs WHERE rebuilds <> 0"), 2)
	})
}

func TestActivatingAnOutdatedVersionRebuildsItFromItsOwnFrames(t *testing.T) {
	probe := readProbes(t, unpack(t, "data-1"))["wifi"]
	storetest.Each(t, func(t *testing.T, location store.Location) {
		check(t, must(store.Open(t.Context(), location)).Close()) // the target has the newer schema already
		restoreFirstRelease(t, location)
		r := start(t, location)
		first := r.awaitRebuild(t, "wifi")
		wantSame(t, first.Profiles[0].Cohort, 1) // its probe
		must(r.Enroll(t.Context(), phyauth.Enrolment{Device: "wifi", Frames: stillCase(t).Enroll, Append: true}))
		wantSame(t, len(must(r.Train(t.Context(), phyauth.Training{Device: "wifi"})).Profiles), 2)
		r.stop()

		r = start(t, location, withoutWorkers)
		before := r.hear(t, "wifi", probe.Frames)
		wantSame(t, must(r.Registry().ActivateModel(t.Context(), &phyauthv1.ActivateModelRequest{DeviceId: "wifi", Version: 1})).Model.Outdated, true)
		r.wantRebuilding(t, "wifi", probe.Malicious)
		wantError(t, r.Anchor(t.Context(), "wifi", before.Id), apierror.AnchorRefused)
		r.stop()

		again := start(t, location).awaitRebuild(t, "wifi")
		wantSame(t, again.Version, 4)
		wantSame(t, again.Profiles, first.Profiles)
	})
}

// Its start vouches for the first frame alone, which the outdated model did not judge.
func TestARecordingThatBeganBeforeTheRebuildStaysUndecided(t *testing.T) {
	location, probe := unpack(t, "data-1"), readProbes(t, unpack(t, "data-1"))["nr"]
	// A job that no worker knows of holds the rebuild back.
	storetest.Exec(t, location, `INSERT INTO jobs (id, device, recipe, percentile, seed, state, create_time) SELECT 1000, id, 1, 0, 0, 1, 1 FROM devices WHERE name = 'nr'`)
	r := start(t, location)
	stream := r.Stream(t.Context(), phyauth.Options{Recorded: true, Start: phyauthv1.RecordingStart_RECORDING_START_GENUINE})
	defer stream.CloseSend()
	for _, frame := range []csi.Frame{probe.Frames[0], probe.Malicious[0]} {
		check(t, stream.Send("nr", frame))
		wantSame(t, must(stream.Recv()).Verdicts[0].Reason, phyauthv1.Reason_REASON_REBUILDING)
		must(r.Registry().CancelJob(t.Context(), &phyauthv1.CancelJobRequest{JobId: 1000}))
		r.awaitRebuild(t, "nr")
	}
}

func TestAPaperModelOfTheFirstFormatStillJudges(t *testing.T) {
	location, still := store.Location{Dir: t.TempDir()}, stillCase(t)
	r := start(t, location)
	must(r.Enroll(t.Context(), phyauth.Enrolment{Device: "bob", Frames: still.Enroll}))
	must(r.Train(t.Context(), phyauth.Training{Device: "bob", Recipe: paper}))
	sent := slices.Concat(still.Legit[:10], still.Impostor[10:20])
	want := r.replay(t, "bob", sent)
	bundle := must(nn.UnmarshalBundle(must(r.ExportModel(t.Context(), &phyauthv1.ExportModelRequest{DeviceId: "bob"}))))
	wantSame(t, must(bundle.Int("model_format", 1, verify.ModelFormat)), verify.ModelFormat)
	bundle.PutInt("model_format", 1)
	r.stop()

	file := must(bundle.MarshalBinary())
	storetest.Exec(t, location, `UPDATE models SET data = $1, checksum = $2`, file, int64(xxhash.Sum64(file)))
	storetest.Exec(t, location, `DELETE FROM model_formats`)
	wantSame(t, start(t, location).replay(t, "bob", sent), want)
}
