package training

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc/status"

	"github.com/phyauth/phyauth/api/apierror"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/server/internal/store"
)

// task is the arithmetic of a job. It needs no database.
type task struct {
	Order store.Order
	// Devices is 1, unless the shared network is trained.
	Devices int
	Shared  bool
	// Until, if set, leaves out the frames that came later.
	Until time.Time
	// Network is the file of the shared network to start from, if there is one.
	Network []byte
}

// piece is a chunk of the frames of a task's nth device.
type piece struct {
	Device int
	Chunk  store.Chunk
}

// feed passes on a task's frames a piece at a time, so that only the learner holds them all.
type feed func(send func(piece) error) error

// result holds what a task made: a model or a failure for each device, and perhaps a network.
type result struct {
	Models  []learnedModel
	Network []byte
}

// learnedModel is empty for a UE that the default recipe's network has learned from, which is calibrated apart.
type learnedModel struct {
	Data        []byte
	Profiles    []verify.ProfileReport
	UsesNetwork bool
	Failure     *failure
}

// failure is an error that the frames or the order are to blame for.
type failure struct {
	Reason  apierror.Reason
	Message string
}

func (f *failure) Error() string { return f.Message }

// GRPCStatus is what the job's watchers get.
func (f *failure) GRPCStatus() *status.Status {
	return status.Convert(apierror.New(f.Reason, "%s", f.Message))
}

// failureOf returns nil for a fault of the server or its database.
func failureOf(err error) *failure {
	known, _ := errors.AsType[*failure](err)
	switch {
	case errors.Is(err, verify.ErrTooFewFrames):
		return &failure{apierror.TooFewFrames, err.Error()}
	case errors.Is(err, verify.ErrCheckFailed):
		return &failure{apierror.CheckFailed, err.Error()}
	case errors.Is(err, verify.ErrInvalidOptions):
		return &failure{apierror.InvalidRequest, err.Error()}
	case store.KindOf(err) == store.Damaged:
		return &failure{apierror.CorruptModel, err.Error()}
	default:
		return known
	}
}

// learn does a task in this process.
func learn(ctx context.Context, t task, frames feed, progress func(verify.Progress)) (learned result, err error) {
	learned.Models = make([]learnedModel, t.Devices)
	skip := func(i int, err error) {
		if err != nil {
			learned.Models[i].Failure = cmp.Or(learned.Models[i].Failure, failureOf(err), &failure{apierror.Internal, err.Error()})
		}
	}
	unpacked := slices.Repeat([]store.Unpacker{{Until: t.Until}}, t.Devices)
	if err := frames(func(p piece) error { skip(p.Device, unpacked[p.Device].Add(p.Chunk)); return nil }); err != nil {
		return result{}, err
	}
	enrolments := make([]verify.Enrolment, t.Devices)
	for i := range enrolments {
		if learned.Models[i].Failure == nil {
			enrolments[i] = unpacked[i].Enrolment
		}
	}
	options := verify.Options{Recipe: verify.Recipe(t.Order.Recipe), Percentile: t.Order.Percentile, Seed: t.Order.Seed, Progress: progress, Skipped: skip}
	if t.Network != nil {
		if options.Network, err = verify.UnmarshalNetwork(t.Network); err != nil {
			return result{}, &failure{apierror.CorruptModel, fmt.Sprintf("the shared network is damaged: %v; activate another version", err)}
		}
	}
	models := make([]*verify.Model, 1)
	switch {
	case t.Shared:
		var network *verify.Network
		if network, models, err = verify.TrainShared(ctx, enrolments, options); err == nil {
			learned.Network, err = network.MarshalBinary()
		}
	case learned.Models[0].Failure != nil:
		err = learned.Models[0].Failure
	default:
		models[0], err = verify.Train(ctx, enrolments[0], options)
	}
	if known := failureOf(err); known != nil {
		return result{}, known
	}
	for i, model := range models {
		if model != nil && err == nil {
			learned.Models[i] = learnedModel{Profiles: model.Profiles(), UsesNetwork: model.UsesNetwork()}
			learned.Models[i].Data, err = model.MarshalBinary()
		}
	}
	return learned, err
}

func (m learnedModel) forStore(device store.DeviceKey, recipe phyauthv1.Recipe) store.Model {
	model := store.Model{Device: device, Recipe: recipe, UsesNetwork: m.UsesNetwork, Data: m.Data}
	for _, p := range m.Profiles {
		model.Profiles = append(model.Profiles, &phyauthv1.Profile{
			ReceiverId: p.Receiver, Radio: phyauthv1.Radio(p.Layout.Radio),
			Tx: uint32(p.Layout.Tx), Rx: uint32(p.Layout.Rx), Subcarriers: uint32(len(p.Layout.Subcarriers)),
			Frames: uint32(p.Frames), Threshold: p.Threshold, MissRate: p.MissRate, TrackMissRate: p.TrackMissRate,
			NeighbourAdmitRate: p.NeighbourAdmitRate, ElsewhereAdmitRate: p.ElsewhereAdmitRate, ExcludesNeighbours: p.ExcludesNeighbours,
			WeakRate: p.WeakRate, Cohort: uint32(p.Cohort),
		})
	}
	return model
}
