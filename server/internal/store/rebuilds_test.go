package store_test

import (
	"math"
	"testing"

	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/internal/storetest"
	"github.com/phyauth/phyauth/server/internal/store"
)

// outdated enrols a device whose version 1 has the first format.
func (f fixture) outdated(name string) store.DeviceKey {
	key := f.enrol(name, csi.WiFi)
	f.train(key, store.Outcome{Models: []store.Model{model(key, "old", false)}})
	storetest.Exec(f.t, f.location, `DELETE FROM model_formats WHERE device = $1`, key)
	return key
}

// rebuilds queues what is due, and returns the rebuilds that wait.
func (f fixture) rebuilds() (waiting []store.Job) {
	check(f.t, f.QueueRebuilds(f.t.Context()))
	for _, job := range must(f.Jobs(f.t.Context(), math.MaxInt64, 1000)) {
		if job.RebuildsVersion != 0 && !job.Ended() {
			waiting = append(waiting, job)
		}
	}
	return waiting
}

func (f fixture) finish(job store.Job) {
	must(f.FinishJob(f.t.Context(), job.Id, store.Outcome{Models: []store.Model{model(job.Order.Device, "rebuilt", false)}}))
}

func TestAFleetLargerThanTheQueueIsRebuiltAPartAtATime(t *testing.T) {
	if testing.Short() {
		t.Skip("it stores 20,000 devices")
	}
	onBoth(t, func(t *testing.T, f fixture) {
		f.outdated("bob")
		storetest.Clone(t, f.location, "bob", store.MaxQueuedJobs)
		first := f.rebuilds()
		wantEqual(t, len(first), store.MaxOpenRebuilds)
		must(f.AddJob(t.Context(), store.Order{Device: f.enrol("carol", csi.WiFi), Recipe: defaultRecipe}))
		for _, job := range first[:10] {
			f.finish(job)
		}
		devices := map[store.DeviceKey]bool{}
		for _, job := range append(first, f.rebuilds()...) {
			devices[job.Order.Device] = true
		}
		wantEqual(t, len(devices), store.MaxOpenRebuilds+10)
	})
}

func TestARebuildNeverReplacesALaterChoice(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		bob := f.outdated("bob")
		rebuild := f.rebuilds()[0]
		chosen := f.train(bob, store.Outcome{Models: []store.Model{model(bob, "new", false)}})
		f.finish(rebuild)
		wantEqual(t, must(f.Device(t.Context(), bob)).ModelVersion, chosen)
		wantEqual(t, must(f.Job(t.Context(), rebuild.Id)).State, phyauthv1.JobState_JOB_STATE_CANCELLED)
		wantEqual(t, len(f.rebuilds()), 0)

		must(f.ActivateModel(t.Context(), bob, 1))
		wantEqual(t, len(f.rebuilds()), 1)
	})
}

func TestAFailedRebuildIsTriedAgainAfterAPause(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		f.outdated("bob")
		check(t, f.FailJob(t.Context(), f.rebuilds()[0].Id, &phyauthv1.Error{Reason: phyauthv1.ErrorReason_ERROR_REASON_INTERNAL}))
		wantEqual(t, len(f.rebuilds()), 0)
		storetest.Exec(t, f.location, `UPDATE jobs SET finish_time = 1`)
		wantEqual(t, len(f.rebuilds()), 1)
	})
}
