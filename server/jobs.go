package server

import (
	"context"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/server/internal/audit"
	"github.com/phyauth/phyauth/server/internal/store"
)

func (s registryService) GetJob(ctx context.Context, request *phyauthv1.GetJobRequest) (*phyauthv1.GetJobResponse, error) {
	job, err := s.store.Job(ctx, request.GetJobId())
	if err == nil && job.ModelVersion != 0 {
		err = s.registry.Refresh(ctx) // "succeeded" promises that the version serves
	}
	return &phyauthv1.GetJobResponse{Job: job.Job}, err
}

func (s registryService) ListJobs(ctx context.Context, request *phyauthv1.ListJobsRequest) (*phyauthv1.ListJobsResponse, error) {
	page, before, err := readNumberedPage(request)
	if err != nil {
		return nil, err
	}
	jobs, err := s.store.Jobs(ctx, before, page.size+1)
	if err != nil {
		return nil, err
	}
	entries, next := cutPage(page, jobs, func(job store.Job) *phyauthv1.Job { return job.Job }, numberKey)
	return &phyauthv1.ListJobsResponse{Jobs: entries, NextPageToken: next}, s.registry.Refresh(ctx)
}

func (s registryService) CancelJob(ctx context.Context, request *phyauthv1.CancelJobRequest) (*phyauthv1.CancelJobResponse, error) {
	job, err := s.store.CancelJob(ctx, request.GetJobId())
	if err != nil {
		return nil, err
	}
	if job.State == phyauthv1.JobState_JOB_STATE_CANCELLED {
		s.noteAction(ctx, audit.Train, job.DeviceId, describeJob(job))
	}
	return &phyauthv1.CancelJobResponse{Job: job.Job}, nil
}
