package server_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/storetest"
	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/server"
	"github.com/phyauth/phyauth/server/internal/store"
	"github.com/phyauth/phyauth/simulator/scenario"
)

const paper = phyauthv1.Recipe_RECIPE_PAPER

func withoutWorkers(config *server.Config) { config.Workers = 0 }

func trainingApart(config *server.Config) { config.TrainingCommand = learnerCommand }

func (r *replica) job(t *testing.T, id int64) *phyauthv1.Job {
	return must(r.Registry().GetJob(t.Context(), &phyauthv1.GetJobRequest{JobId: id})).Job
}

func (r *replica) awaitJob(t *testing.T, id int64, want phyauthv1.JobState) {
	t.Helper()
	eventually(t, want.String(), func() bool { return r.job(t, id).State >= want })
	wantSame(t, r.job(t, id).State, want)
}

func TestBadOrdersAreRefused(t *testing.T) {
	r := startFresh(t, trainingApart)
	must(r.Enroll(t.Context(), phyauth.Enrolment{Device: "bob", Frames: stillCase(t).Enroll[:3]}))
	for _, bad := range []struct {
		order  phyauth.Training
		reason apierror.Reason
		part   string
	}{
		{phyauth.Training{}, apierror.InvalidRequest, "deviceId"},
		{phyauth.Training{Device: "bob", Shared: true}, apierror.InvalidRequest, "exactly one"},
		{phyauth.Training{Device: "bob", Recipe: 9}, apierror.InvalidRequest, "recipe"},
		{phyauth.Training{Device: "bob", Percentile: math.NaN()}, apierror.InvalidRequest, "percentile"},
		{phyauth.Training{Device: "carol"}, apierror.UnknownDevice, "carol"},
		{phyauth.Training{Device: "bob"}, apierror.TooFewFrames, "enrol more"},
		{phyauth.Training{Shared: true}, apierror.TooFewFrames, "5G"},
	} {
		wantError(t, errorOf(r.Train(t.Context(), bad.order)), bad.reason, bad.part)
	}
	if jobs := all(t, r.Jobs(t.Context())); len(jobs) != 2 || jobs[1].State != phyauthv1.JobState_JOB_STATE_FAILED || jobs[1].Error.Reason != apierror.TooFewFrames {
		t.Errorf("the jobs are %v", jobs)
	}
}

func TestAVersionThatKnowsNothingReplacesNoGoodOne(t *testing.T) {
	r, frames := startFresh(t), stillCase(t).Enroll
	enrolAndTrain(t, r.Client, "bob", frames)
	rng, noise := rand.New(rand.NewPCG(1, 2)), make([]csi.Frame, len(frames))
	for i := range noise {
		noise[i] = frames[i].Clone()
		noise[i].Time = noise[i].Time.Add(time.Hour)
		for k := range noise[i].IQ {
			noise[i].IQ[k] = complex(rng.Float32()-0.5, rng.Float32()-0.5)
		}
	}
	must(r.Enroll(t.Context(), phyauth.Enrolment{Device: "bob", Frames: noise, Append: true}))
	wantError(t, errorOf(r.Train(t.Context(), phyauth.Training{Device: "bob"})), apierror.CheckFailed, "version 1 still serves")
}

func TestSwapsAndRollbacksKeepTheTracks(t *testing.T) {
	r, still := startFresh(t, trainingApart), stillCase(t)
	bob := &air{frames: still.Legit}
	first := enrolAndTrain(t, r.Client, "bob", still.Enroll)
	exported := must(r.ExportModel(t.Context(), &phyauthv1.ExportModelRequest{DeviceId: "bob"}))
	wantSame(t, exported, must(must(verify.Train(t.Context(), verify.Enrolment{Frames: still.Enroll}, verify.Options{})).MarshalBinary()))

	r.prove(t, bob)
	second := must(r.Train(t.Context(), phyauth.Training{Device: "bob"}))
	served := func(version uint32) {
		t.Helper()
		if verdict := r.hear(t, "bob", bob.follow(1)); verdict.ModelVersion != version || verdict.Assurance != phyauthv1.Assurance_ASSURANCE_ANCHORED {
			t.Errorf("under version %d the verdict is %v", version, verdict)
		}
	}
	served(2)
	wantSame(t, must(r.Registry().ActivateModel(t.Context(), &phyauthv1.ActivateModelRequest{DeviceId: "bob", Version: 1})).Model, first)
	served(1)
	second.Active = false
	wantSame(t, must(r.Registry().ListModels(t.Context(), &phyauthv1.ListModelsRequest{DeviceId: "bob"})).Models, []*phyauthv1.Model{second, first})
	wantError(t, errorOf(r.ExportModel(t.Context(), &phyauthv1.ExportModelRequest{DeviceId: "bob", Version: 3})), apierror.NotFound)

	must(r.Train(t.Context(), phyauth.Training{Device: "bob", Recipe: paper}))
	r.wantStanding(t, "bob", untrained)
	wantError(t, r.Anchor(t.Context(), "bob", ""), apierror.AnchorRefused, "paper recipe")
}

func TestTrainLearnsFromAnchoredFrames(t *testing.T) {
	r := startFresh(t)
	still := must(scenario.Generate("wifi-still", 1, scenario.Settings{"enrolment": "3", "duration": "15", "rate": "20", "tones": "56"}))
	first := enrolAndTrain(t, r.Client, "bob", still.Enroll)
	wantSame(t, r.hear(t, "bob", still.Legit).Assurance, phyauthv1.Assurance_ASSURANCE_ANCHORED)
	if second := must(r.Train(t.Context(), phyauth.Training{Device: "bob"})); second.Profiles[0].Frames <= first.Profiles[0].Frames {
		t.Errorf("version 2 has learned no anchored frame: %v", second)
	}
}

func TestAJobOutlivesItsCallerAndItsServer(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location store.Location) {
		r := start(t, location, withoutWorkers)
		must(r.Enroll(t.Context(), phyauth.Enrolment{Device: "bob", Frames: stillCase(t).Enroll}))
		ctx, leave := context.WithCancel(t.Context())
		queued := must(must(r.auth.Train(ctx, &phyauthv1.TrainRequest{DeviceId: "bob"})).Recv()).Job
		leave()
		wantSame(t, queued.State, phyauthv1.JobState_JOB_STATE_QUEUED)
		r.stop()

		r = start(t, location)
		r.awaitJob(t, queued.Id, phyauthv1.JobState_JOB_STATE_SUCCEEDED)
		r.wantStanding(t, "bob", neverAnchored)
	})
}

func TestARunningJobSurvivesAStopAndEndsOnRequest(t *testing.T) {
	if testing.Short() {
		t.Skip("it enrols 20,000 frames")
	}
	long := slices.Repeat(stillCase(t).Enroll, 200)
	storetest.Each(t, func(t *testing.T, location store.Location) {
		r := start(t, location, trainingApart)
		must(r.Enroll(t.Context(), phyauth.Enrolment{Device: "bob", Frames: long}))
		id := startLongJob(t, r.Client, "bob")
		r.stop()

		r = start(t, location, trainingApart)
		eventually(t, "progress", func() bool { return r.job(t, id).Epoch > 0 })
		canceller := r
		if location.URL != "" {
			canceller = start(t, location, withoutWorkers)
		}
		must(canceller.Registry().CancelJob(t.Context(), &phyauthv1.CancelJobRequest{JobId: id}))

		// The only worker is free again, and the cancelled job has stored nothing.
		enrolAndTrain(t, r.Client, "carol", long[:100])
		wantSame(t, r.job(t, id).State, phyauthv1.JobState_JOB_STATE_CANCELLED)
		r.wantStanding(t, "bob", untrained)
	})
}

func TestAWatcherHearsThatItsJobCannotBeWritten(t *testing.T) {
	t.Parallel()
	location := store.Location{Dir: t.TempDir()}
	r := start(t, location, withoutWorkers)
	r.enrolBriefly(t, "bob")
	progress := must(r.auth.Train(t.Context(), &phyauthv1.TrainRequest{DeviceId: "bob"}))
	must(progress.Recv())
	storetest.Exec(t, location, `CREATE TRIGGER no_room BEFORE UPDATE ON counters BEGIN SELECT RAISE(FAIL, 'no room'); END`)
	wantError(t, errorOf(progress.Recv()), apierror.StorageUnavailable, "no room")
}

func TestADyingTrainerFailsOnlyItsJob(t *testing.T) {
	r := startFresh(t, func(config *server.Config) { config.TrainingCommand = []string{"false"} })
	must(r.Enroll(t.Context(), phyauth.Enrolment{Device: "bob", Frames: stillCase(t).Enroll}))
	wantError(t, errorOf(r.Train(t.Context(), phyauth.Training{Device: "bob"})), apierror.Internal, "log")
	r.wantStanding(t, "bob", untrained)
}

func smallCell(t *testing.T, seed uint64) []csi.Frame {
	return draw(t, "nr-cell", seed, scenario.Settings{"enrolment": "1", "ports": "1", "impostors": "1"}).Enroll
}

func TestUEsAreTiedToTheirSharedNetwork(t *testing.T) {
	if testing.Short() {
		t.Skip("trains a network")
	}
	r := startFresh(t)
	networks := func() []*phyauthv1.Model {
		return must(r.Registry().ListModels(t.Context(), &phyauthv1.ListModelsRequest{Shared: true})).Models
	}
	wantSame(t, enrolAndTrain(t, r.Client, "bob", smallCell(t, 1)).SharedVersion, 1)
	wantSame(t, must(r.ExportModel(t.Context(), &phyauthv1.ExportModelRequest{Shared: true})), must(verify.ShippedNetwork().MarshalBinary()))
	must(r.Enroll(t.Context(), phyauth.Enrolment{Device: "carol", Frames: smallCell(t, 2)}))
	must(r.Enroll(t.Context(), phyauth.Enrolment{Device: "too short", Frames: smallCell(t, 3)[:2]}))

	tuned, err := r.Train(t.Context(), phyauth.Training{Shared: true})
	check(t, err)
	wantSame(t, networks()[0], tuned)
	versions := func() (serving []uint32) {
		for _, device := range all(t, r.Devices(t.Context())) {
			serving = append(serving, device.ModelVersion)
		}
		return serving
	}
	wantSame(t, versions(), []uint32{2, 1, 0})
	wantSame(t, r.replay(t, "bob", smallCell(t, 2)[:1])[0].ModelVersion, 2)

	must(r.Registry().ActivateModel(t.Context(), &phyauthv1.ActivateModelRequest{Shared: true, Version: 1}))
	wantSame(t, versions(), []uint32{1, 1, 0})
	for _, device := range []string{"bob", "carol"} {
		wantSame(t, r.replay(t, device, smallCell(t, 3)[:1])[0].ModelVersion, 1)
	}
}

func TestAnUnsuitableUEIsNamedAndFailsNoOther(t *testing.T) {
	if testing.Short() {
		t.Skip("trains a network")
	}
	small := func(seed uint64, blocks string) []csi.Frame {
		return draw(t, "nr-cell", seed, scenario.Settings{"enrolment": "0.6", "impostors": "1", "rows": "1", "columns": "2", "blocks": blocks}).Enroll
	}
	for recipe, drawn := range map[phyauthv1.Recipe][][]csi.Frame{
		phyauthv1.Recipe_RECIPE_DEFAULT: {smallCell(t, 1), smallCell(t, 2), smallCell(t, 3)},
		paper:                           {small(1, "24"), small(2, "24"), small(3, "24"), small(4, "16")},
	} {
		location := store.Location{Dir: t.TempDir()}
		r, split := start(t, location, trainingApart), drawn[2][:30]
		for i := range split[:15] {
			split[i].Receiver = "another"
		}
		must(r.Enroll(t.Context(), phyauth.Enrolment{Device: "damaged", Frames: drawn[0]}))
		storetest.Exec(t, location, `UPDATE enrolled_frames SET checksum = 0`)
		want := map[string]string{"damaged": "checksum", "split": "there are 15"}
		devices := map[string][]csi.Frame{"bob": drawn[0], "carol": drawn[1], "split": split}
		if recipe == paper {
			devices["other grid"], want["other grid"] = drawn[3], "do not suit"
		}
		for name, frames := range devices {
			must(r.Enroll(t.Context(), phyauth.Enrolment{Device: name, Frames: frames}))
		}
		must(r.Train(t.Context(), phyauth.Training{Shared: true, Recipe: recipe}))
		skipped := all(t, r.Jobs(t.Context()))[0].Skipped
		wantSame(t, len(skipped), len(want))
		for _, device := range all(t, r.Devices(t.Context())) {
			if cause := want[device.Id]; !strings.Contains(skipped[device.Id], cause) || (device.ModelVersion == 1) != (cause == "") {
				t.Errorf("%v: %s has version %d, and was skipped for %q", recipe, device.Id, device.ModelVersion, skipped[device.Id])
			}
		}
	}
}

func TestARunningJobEndsWithItsDevice(t *testing.T) {
	if testing.Short() {
		t.Skip("it enrols 20,000 frames")
	}
	r, long := startFresh(t, trainingApart), slices.Repeat(stillCase(t).Enroll, 100)
	for device, end := range map[string]func(*testing.T, string){"revoked": r.revoke, "deleted": r.delete} {
		must(r.Enroll(t.Context(), phyauth.Enrolment{Device: device, Frames: long}))
		startLongJob(t, r.Client, device)
		end(t, device)
		enrolAndTrain(t, r.Client, "after the "+device, long[:100]) // by the only worker
	}
	wantSame(t, len(r.models(t, "revoked")), 0)
}
