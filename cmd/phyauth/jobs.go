package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/cli/connect"
	"github.com/phyauth/phyauth/internal/enum"
)

type jobsCommand struct {
	List   listJobsCommand  `cmd:"" default:"withargs" help:"List training jobs, newest first. This is the default."`
	Show   showJobCommand   `cmd:"" help:"Show one job."`
	Cancel cancelJobCommand `cmd:"" help:"Stop a queued or running job."`
}

var jobListing = listing[*phyauthv1.Job]{
	none:    "There are no training jobs.",
	columns: []any{"JOB", "DEVICE", "RECIPE", "STATE", "QUEUED", "RESULT"},
	row: func(job *phyauthv1.Job) []any {
		result := job.GetError().GetMessage()
		if job.GetModelVersion() > 0 {
			result = fmt.Sprint("version ", job.GetModelVersion())
		} else if job.GetState() == phyauthv1.JobState_JOB_STATE_RUNNING {
			result = fmt.Sprintf("epoch %d of at most %d", job.GetEpoch(), job.GetMaxEpochs())
		}
		if job.GetRebuildsVersion() > 0 {
			result = strings.TrimSpace(fmt.Sprintf("%s (rebuild of version %d)", result, job.GetRebuildsVersion()))
		}
		return []any{
			job.GetId(), cmp.Or(job.GetDeviceId(), "(shared)"), enum.Word(job.GetRecipe()), enum.Word(job.GetState()), localTime(job.GetCreateTime()), orDash(result),
		}
	},
}

type listJobsCommand struct {
	limitFlag
	listFlags
}

func (c *listJobsCommand) Run(ctx context.Context, client *phyauth.Client) error {
	return jobListing.print(client.Jobs(ctx), c.JSON, c.Limit)
}

type showJobCommand struct {
	Job int64 `arg:"" help:"The job's number."`
	listFlags
}

func (c *showJobCommand) Run(ctx context.Context, client *phyauth.Client) error {
	found, err := client.Registry().GetJob(ctx, &phyauthv1.GetJobRequest{JobId: c.Job})
	return jobListing.print(each(err, found.GetJob()), c.JSON, 0)
}

type cancelJobCommand struct {
	Job int64 `arg:"" help:"The job's number."`
	connect.Flags
}

func (c *cancelJobCommand) Run(ctx context.Context, client *phyauth.Client) error {
	cancelled, err := client.Registry().CancelJob(ctx, &phyauthv1.CancelJobRequest{JobId: c.Job})
	if state := cancelled.GetJob().GetState(); state == phyauthv1.JobState_JOB_STATE_SUCCEEDED || state == phyauthv1.JobState_JOB_STATE_FAILED {
		return fmt.Errorf("job %d has already %s", c.Job, enum.Word(state))
	}
	return confirm(err, "Cancelled job %d.", c.Job)
}
