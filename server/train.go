package server

import (
	"cmp"
	"context"

	"github.com/phyauth/phyauth/api/apierror"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/server/internal/audit"
	"github.com/phyauth/phyauth/server/internal/store"
)

func (s authService) Train(request *phyauthv1.TrainRequest, stream phyauthv1.AuthService_TrainServer) error {
	ctx, cancel := s.untilStop(stream.Context())
	defer cancel()
	order, err := s.order(ctx, request)
	if err != nil {
		return err
	}
	job, err := s.store.AddJob(ctx, order)
	if err != nil {
		return err
	}
	s.noteAction(ctx, audit.Train, job.DeviceId, describeJob(job))
	job, err = s.trainer.Watch(ctx, job, func(progress *phyauthv1.Job) error { return stream.Send(&phyauthv1.TrainResponse{Job: progress}) })
	if err != nil {
		return err
	}
	last := &phyauthv1.TrainResponse{Job: job.Job}
	if job.Error == nil {
		if last.Model, err = s.trainedModel(ctx, job); err != nil {
			return err
		}
	}
	return cmp.Or(stream.Send(last), apierror.FromProto(job.Error))
}

// order checks a request, and makes sure that the store has all that the job can learn from.
func (s authService) order(ctx context.Context, request *phyauthv1.TrainRequest) (store.Order, error) {
	order := store.Order{
		Recipe: cmp.Or(request.GetRecipe(), phyauthv1.Recipe_RECIPE_DEFAULT), Percentile: request.GetPercentile(), Seed: request.GetSeed(),
	}
	if order.Recipe != phyauthv1.Recipe_RECIPE_DEFAULT && order.Recipe != phyauthv1.Recipe_RECIPE_PAPER {
		return order, apierror.New(apierror.InvalidRequest, "recipe is %d; choose RECIPE_DEFAULT or RECIPE_PAPER", order.Recipe)
	}
	if order.Percentile != 0 && !(order.Percentile >= 50 && order.Percentile <= 100) {
		return order, apierror.New(apierror.InvalidRequest, "percentile is %g; choose from 50 to 100, such as 80, 90 or 95", order.Percentile)
	}
	device, err := s.deviceOrShared(ctx, request)
	if err != nil || device == nil {
		return order, err
	}
	if device.Revoked() {
		return order, store.ErrRevoked
	}
	order.Device = device.Key
	return order, device.StoreAnchoredFrames(ctx)
}

// trainedModel describes what a job has made, once this replica serves it.
func (s authService) trainedModel(ctx context.Context, job store.Job) (*phyauthv1.Model, error) {
	if err := s.registry.Refresh(ctx); err != nil {
		return nil, err
	}
	if job.Order.Device == 0 {
		return s.store.Network(ctx, job.ModelVersion)
	}
	return s.store.Model(ctx, job.Order.Device, job.ModelVersion)
}
