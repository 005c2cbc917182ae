package training

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/phyauth/phyauth/api/apierror"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/internal/parallel"
	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/server/internal/store"
)

// maxSharedBytes bounds the frames that the shared network learns from at once.
const maxSharedBytes = store.MaxFrameBytes

// maxNamedUEs bounds the skipped ones that a job names.
const maxNamedUEs = 100

const defaultRecipe = phyauthv1.Recipe_RECIPE_DEFAULT

func (r *run) train(ctx context.Context) (store.Outcome, error) {
	if r.order.Device == 0 {
		return r.trainShared(ctx)
	}
	device, err := r.trainer.config.Store.Device(ctx, r.order.Device)
	if err != nil {
		return store.Outcome{}, err
	}
	if r.order.Rebuilds != 0 {
		return r.rebuild(ctx, device)
	}
	var start startingNetwork
	if device.Radio == phyauthv1.Radio_RADIO_NR {
		if start, err = r.startingNetwork(ctx); err != nil {
			return store.Outcome{}, err
		}
	}
	model, err := r.learnModel(ctx, task{Network: start.data}, device)
	return store.Outcome{NetworkVersion: start.version, Models: []store.Model{model}}, err
}

// rebuild trains an outdated version again, on its own frames and shared network: frames that came
// later may be why it was made active again.
func (r *run) rebuild(ctx context.Context, device store.Device) (store.Outcome, error) {
	old, err := r.trainer.config.Store.Model(ctx, device.Key, r.order.Rebuilds)
	if err != nil {
		return store.Outcome{}, err
	}
	var network []byte
	if old.GetSharedVersion() != 0 {
		if network, err = r.trainer.config.Store.NetworkData(ctx, old.GetSharedVersion()); err != nil {
			return store.Outcome{}, err
		}
	}
	model, err := r.learnModel(ctx, task{Network: network, Until: old.GetCreateTime().AsTime()}, device)
	return store.Outcome{NetworkVersion: old.GetSharedVersion(), Models: []store.Model{model}}, err
}

// checkNoWorse keeps a version that knows none of its held-out frames from replacing one that did.
// A first version always serves: at worst it answers UNDECIDED. So does one with a larger cohort,
// which may have shown that the channel cannot tell senders apart.
func (r *run) checkNoWorse(ctx context.Context, device store.Device, next store.Model) error {
	if device.ModelVersion == 0 || device.Outdated || knowsDevice(next.Recipe, next.Profiles) {
		return nil
	}
	serving, err := r.trainer.config.Store.Model(ctx, device.Key, device.ModelVersion)
	if err != nil || !knowsDevice(serving.GetRecipe(), serving.GetProfiles()) || largestCohort(next.Profiles) > largestCohort(serving.GetProfiles()) {
		return err
	}
	return &failure{apierror.CheckFailed, fmt.Sprintf(
		"the new model turns away nearly all of the newest frames, so version %d still serves; check that they are the device's, or enrol more", device.ModelVersion)}
}

func largestCohort(profiles []*phyauthv1.Profile) (members uint32) {
	for _, p := range profiles {
		members = max(members, p.GetCohort())
	}
	return members
}

func knowsDevice(recipe phyauthv1.Recipe, profiles []*phyauthv1.Profile) bool {
	const nearlyAll = 0.9
	// The paper recipe's threshold is as published, whatever it misses.
	return recipe != defaultRecipe || slices.ContainsFunc(profiles, func(p *phyauthv1.Profile) bool {
		return p.GetTrackMissRate() < nearlyAll || p.GetExcludesNeighbours() && p.GetMissRate() < nearlyAll
	})
}

// trainShared trains the network on as many UEs as fit in memory, and then calibrates UEs on
// it, one on each core. One that does not suit it is skipped, and keeps its model.
func (r *run) trainShared(ctx context.Context) (store.Outcome, error) {
	ues, fitting, err := r.chooseUEs(ctx)
	if err != nil {
		return store.Outcome{}, err
	}
	start, err := r.startingNetwork(ctx)
	if err != nil {
		return store.Outcome{}, err
	}
	learned, err := r.learn(ctx, task{Shared: true, Network: start.data}, ues[:fitting]...)
	if err != nil {
		return store.Outcome{}, err
	}
	outcome := store.Outcome{Network: &store.Network{Recipe: r.order.Recipe, Data: learned.Network}, Skipped: map[string]string{}}
	staging, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	memory := semaphore.NewWeighted(maxSharedBytes)
	errs := parallel.Map(len(ues), func(i int) error {
		size := min(ues[i].FrameBytes, maxSharedBytes)
		if err := memory.Acquire(staging, size); err != nil {
			return err
		}
		defer memory.Release(size)
		var own learnedModel
		if i < fitting {
			own = learned.Models[i]
		}
		err := r.stageModel(staging, ues[i], own, *outcome.Network)
		if err != nil && failureOf(err) == nil && store.KindOf(err) == 0 {
			stop(err)
		}
		return err
	})
	for i, err := range errs {
		if err != nil && len(outcome.Skipped) < maxNamedUEs {
			outcome.Skipped[ues[i].Id] = err.Error()
		}
	}
	return outcome, context.Cause(staging)
}

// stageModel gives a UE its model on the new network, from what training that has made of the UE.
func (r *run) stageModel(ctx context.Context, ue store.Device, learned learnedModel, network store.Network) (err error) {
	if learned.Failure != nil {
		return learned.Failure
	}
	model := learned.forStore(ue.Key, r.order.Recipe)
	if r.order.Recipe == defaultRecipe {
		if model, err = r.learnModel(ctx, task{Network: network.Data}, ue); err != nil {
			return err
		}
	}
	return r.trainer.config.Store.StageModel(ctx, r.job, network, model)
}

// chooseUEs returns the UEs in a seeded order, and how many of the first fit in memory together.
func (r *run) chooseUEs(ctx context.Context) (ues []store.Device, fitting int, err error) {
	ues, err = r.trainer.config.Store.UEs(ctx)
	if err != nil {
		return nil, 0, err
	}
	if !slices.ContainsFunc(ues, func(ue store.Device) bool { return ue.Frames >= verify.MinFrames }) {
		return nil, 0, apierror.New(apierror.TooFewFrames, "no 5G device has the %d frames that training needs; enrol some", verify.MinFrames)
	}
	rand.New(rand.NewPCG(r.order.Seed, 0)).Shuffle(len(ues), func(i, j int) { ues[i], ues[j] = ues[j], ues[i] })
	fitting, size := 1, ues[0].FrameBytes
	for ; fitting < len(ues) && size+ues[fitting].FrameBytes <= maxSharedBytes; fitting++ {
		size += ues[fitting].FrameBytes
	}
	if fitting < len(ues) && r.order.Recipe != defaultRecipe {
		return nil, 0, apierror.New(apierror.LimitExceeded,
			"the paper recipe learns all %d UEs at once, and their frames pass the limit of 1 GiB; use the default recipe", len(ues))
	}
	return ues, fitting, nil
}

// learnModel makes a device's next version.
func (r *run) learnModel(ctx context.Context, t task, device store.Device) (store.Model, error) {
	learned, err := r.learn(ctx, t, device)
	if err != nil {
		return store.Model{}, err
	}
	model := learned.Models[0].forStore(device.Key, r.order.Recipe)
	return model, r.checkNoWorse(ctx, device, model)
}

// learn does a task on the devices' stored frames.
func (r *run) learn(ctx context.Context, t task, devices ...store.Device) (result, error) {
	t.Order, t.Devices = r.order, len(devices)
	frames := func(send func(piece) error) error {
		for i, device := range devices {
			withCohort := !t.Shared && r.order.Recipe == defaultRecipe
			err := r.trainer.config.Store.EachChunk(ctx, device.Key, t.Until, withCohort, func(chunk store.Chunk) error { return send(piece{i, chunk}) })
			if err != nil && (!t.Shared || !errors.Is(err, store.ErrDeleted)) {
				return err
			}
		}
		return nil
	}
	if r.trainer.config.Command == nil {
		return learn(ctx, t, frames, r.noteProgress)
	}
	return r.trainer.learnApart(ctx, t, frames, r.noteProgress)
}

type startingNetwork struct {
	version uint32
	data    []byte
}

// startingNetwork returns the active shared network. The paper recipe starts from none.
func (r *run) startingNetwork(ctx context.Context) (start startingNetwork, err error) {
	if r.order.Recipe != defaultRecipe {
		return start, nil
	}
	if start.version, err = r.trainer.DefaultNetwork(ctx); err != nil {
		return start, err
	}
	start.data, err = r.trainer.config.Store.NetworkData(ctx, start.version)
	return start, err
}

// DefaultNetwork returns the active version of the default recipe's shared network, after storing
// the shipped one as a version if that has not been done.
func (t *Trainer) DefaultNetwork(ctx context.Context) (uint32, error) {
	t.shipping.Lock()
	defer t.shipping.Unlock()
	if !t.shippedStored {
		data, err := verify.ShippedNetwork().MarshalBinary()
		if err != nil {
			return 0, err
		}
		if err := t.config.Store.AddShippedNetwork(ctx, store.Network{Recipe: defaultRecipe, Data: data}); err != nil {
			return 0, err
		}
		t.shippedStored = true
	}
	return t.config.Store.ActiveNetwork(ctx, defaultRecipe)
}
