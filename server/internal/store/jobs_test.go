package store_test

import (
	"errors"
	"math"
	"testing"

	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/internal/storetest"
	"github.com/phyauth/phyauth/server/internal/store"
)

func TestVersionsAreKeptAndChecked(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		bob := f.enrol("bob", csi.WiFi)
		first := model(bob, "first", false)
		first.Profiles = []*phyauthv1.Profile{{ReceiverId: "north", MissRate: 0.25}}
		f.train(bob, store.Outcome{Models: []store.Model{first}})
		f.train(bob, store.Outcome{Models: []store.Model{model(bob, "second", false)}})
		wantEqual(t, must(f.ActivateModel(t.Context(), bob, 1)).Profiles, first.Profiles)
		wantRefusal(t, errorOf(f.ActivateModel(t.Context(), bob, 3)), store.NotFound)
		if models := must(f.Models(t.Context(), bob)); len(models) != 2 || models[0].Active || !models[1].Active || models[1].Version != 1 {
			t.Errorf("after a rollback the versions are %v", models)
		}
		wantEqual(t, f.train(bob, store.Outcome{Models: []store.Model{model(bob, "third", false)}}), 3)

		storetest.Exec(t, f.location, `UPDATE models SET data = $1 WHERE version = 1`, []byte("firsT"))
		_, _, err := f.ModelData(t.Context(), bob, 1)
		wantRefusal(t, err, store.Damaged)
		data, _, err := f.ModelData(t.Context(), bob, 2)
		check(t, err)
		wantEqual(t, string(data), "second")
	})
}

func TestUEsMoveWithTheSharedNetwork(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		ship := func(data string) {
			check(t, f.AddShippedNetwork(t.Context(), store.Network{Recipe: defaultRecipe, Data: []byte(data)}))
		}
		networksOf := func(keys ...store.DeviceKey) (versions []uint32) {
			for _, key := range keys {
				versions = append(versions, must(f.Model(t.Context(), key, must(f.Device(t.Context(), key)).ModelVersion)).SharedVersion)
			}
			return append(versions, must(f.ActiveNetwork(t.Context(), defaultRecipe)))
		}
		old, recent, apart, gone := f.enrol("old", csi.NR), f.enrol("recent", csi.NR), f.enrol("apart", csi.NR), f.enrol("gone", csi.NR)
		ship("shipped")
		ship("shipped")
		for _, key := range []store.DeviceKey{old, apart} {
			f.train(key, store.Outcome{NetworkVersion: 1, Models: []store.Model{model(key, "on shipped", true)}})
		}
		check(t, f.Delete(t.Context(), gone))
		wantEqual(t, f.train(0, store.Outcome{
			Network: &store.Network{Recipe: defaultRecipe, Data: []byte("tuned")},
			Models:  []store.Model{model(old, "on tuned", true), model(recent, "on tuned", true), model(gone, "on tuned", true)},
		}), 2)
		f.train(apart, store.Outcome{Models: []store.Model{model(apart, "on its own", false)}})
		ship("shipped by a later release")
		wantEqual(t, networksOf(old, recent, apart), []uint32{2, 2, 0, 2})

		must(f.ActivateNetwork(t.Context(), 1))
		wantRefusal(t, errorOf(f.ActivateNetwork(t.Context(), 4)), store.NotFound)
		wantEqual(t, networksOf(old, recent, apart), []uint32{1, 2, 0, 1})

		storetest.Exec(t, f.location, `UPDATE networks SET data = $1 WHERE version = 1`, []byte("damaged"))
		wantRefusal(t, errorOf(f.NetworkData(t.Context(), 1)), store.Damaged)
		ship("shipped")
		wantEqual(t, string(must(f.NetworkData(t.Context(), 1))), "shipped")
	})
}

func TestAJobEndsOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		bob := f.enrol("bob", csi.WiFi)
		order := store.Order{Device: bob, Recipe: defaultRecipe, Percentile: 92.5, Seed: math.MaxUint64}
		outcome := store.Outcome{Models: []store.Model{model(bob, "weights", false)}}
		first := must(f.AddJob(t.Context(), order))
		wantEqual(t, first.Order, order)
		wantEqual(t, must(f.AddJob(t.Context(), order)).Id, first.Id)
		check(t, f.ReportProgress(t.Context(), first.Id, store.Progress{Epoch: 1, ValidationLoss: math.NaN()}))
		second := must(f.AddJob(t.Context(), order))

		must(f.CancelJob(t.Context(), first.Id))
		if _, err := f.FinishJob(t.Context(), first.Id, outcome); !errors.Is(err, store.ErrJobEnded) {
			t.Errorf("finishing a cancelled job: %v", err)
		}
		wantEqual(t, must(f.FinishJob(t.Context(), second.Id, outcome)), 1)
		if _, err := f.FinishJob(t.Context(), second.Id, outcome); !errors.Is(err, store.ErrJobEnded) {
			t.Errorf("finishing a job twice: %v", err)
		}
		wantEqual(t, must(f.CancelJob(t.Context(), second.Id)).State, phyauthv1.JobState_JOB_STATE_SUCCEEDED)
		wantEqual(t, len(must(f.Models(t.Context(), bob))), 1)
	})
}

func TestAJobHasOneWorkerUntilItsLeaseEnds(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		claim := func() []int64 {
			job := must(f.ClaimJob(t.Context()))
			return []int64{job.GetId(), int64(job.Attempts)}
		}
		first, second := must(f.AddJob(t.Context(), store.Order{Seed: 1})).Id, must(f.AddJob(t.Context(), store.Order{Seed: 2})).Id
		wantEqual(t, [][]int64{claim(), claim(), claim()}, [][]int64{{first, 1}, {second, 1}, {0, 0}})

		storetest.Exec(t, f.location, `UPDATE jobs SET lease_end = lease_end - 5000001`)
		check(t, f.ReportProgress(t.Context(), first, store.Progress{}))
		wantEqual(t, [][]int64{claim(), claim()}, [][]int64{{second, 2}, {0, 0}})

		check(t, f.ReleaseJob(t.Context(), first))
		wantEqual(t, claim(), []int64{first, 1})
	})
}

func TestAJobGivesNothingToADeviceThatWasRevokedMeanwhile(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		bob, carol, dave := f.enrol("bob", csi.NR), f.enrol("carol", csi.NR), f.enrol("dave", csi.NR)
		own, shared := must(f.AddJob(t.Context(), store.Order{Device: bob})), must(f.AddJob(t.Context(), store.Order{}))
		must(f.Revoke(t.Context(), bob))
		wantRefusal(t, errorOf(f.AddJob(t.Context(), store.Order{Device: bob})), store.Revoked)
		must(f.Reinstate(t.Context(), bob))
		check(t, f.Delete(t.Context(), dave))
		models := []store.Model{model(bob, "weights", true), model(carol, "weights", true), model(dave, "weights", true)}

		wantRefusal(t, errorOf(f.FinishJob(t.Context(), own.Id, store.Outcome{Models: models[:1]})), store.Ended)
		wantEqual(t, must(f.Job(t.Context(), own.Id)).Error.Reason, phyauthv1.ErrorReason_ERROR_REASON_REVOKED)
		network := store.Network{Recipe: defaultRecipe, Data: []byte("tuned")}
		check(t, f.StageModel(t.Context(), shared.Id, store.Network{Data: []byte("of an earlier attempt")}, model(carol, "stale", true)))
		for _, staged := range models {
			staged.Profiles = []*phyauthv1.Profile{{MissRate: 0.25}}
			check(t, f.StageModel(t.Context(), shared.Id, network, staged))
		}
		must(f.FinishJob(t.Context(), shared.Id, store.Outcome{Network: &network}))
		wantEqual(t, must(f.Model(t.Context(), carol, 1)).Profiles, []*phyauthv1.Profile{{MissRate: 0.25}})
		wantEqual(t, storetest.Count(t, f.location, "staged_models"), 0)
		wantEqual(t, []int{len(must(f.Models(t.Context(), bob))), len(must(f.Models(t.Context(), carol)))}, []int{0, 1})
		wantEqual(t, f.train(bob, store.Outcome{Models: []store.Model{model(bob, "later", false)}}), 1)
	})
}

func TestCopyLosesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, source fixture) {
		bob, carol := source.enrol("bob", csi.NR), source.enrol("carol", csi.WiFi)
		must(source.AddAlias(t.Context(), bob, store.NewName("sae-bob", ""), 0))
		source.train(0, store.Outcome{Network: &store.Network{Recipe: defaultRecipe, Data: []byte("tuned")}, Models: []store.Model{model(bob, "weights", true)}})
		source.enrol("dave", csi.WiFi)
		must(source.Revoke(t.Context(), carol))
		check(t, source.RevokeCertificate(t.Context(), "0A"))
		waiting := must(source.AddJob(t.Context(), store.Order{Device: bob, Percentile: 90}))
		source.upload("unfinished", false, manyChunks(t))

		storetest.Each(t, func(t *testing.T, location store.Location) {
			check(t, store.Copy(t.Context(), source.location, location))
			if err := store.Copy(t.Context(), source.location, location); !errors.Is(err, store.ErrNotEmpty) {
				t.Errorf("a second copy: %v", err)
			}
			target := open(t, location)
			for _, key := range []store.DeviceKey{bob, carol} {
				wantEqual(t, must(target.Device(t.Context(), key)).Device, must(source.Device(t.Context(), key)).Device)
				wantEqual(t, target.frames(key), source.frames(key))
				wantEqual(t, must(target.Models(t.Context(), key)), must(source.Models(t.Context(), key)))
			}
			wantEqual(t, len(target.cohort(carol)), 1)
			wantEqual(t, must(target.Networks(t.Context())), must(source.Networks(t.Context())))
			wantEqual(t, must(target.RevokedCertificates(t.Context())), []string{"0A"})
			wantEqual(t, storetest.Count(t, location, "uploads"), 3)
			wantEqual(t, must(target.ClaimJob(t.Context())).Id, waiting.Id)
		})
	})
}
