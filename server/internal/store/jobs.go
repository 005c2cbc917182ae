package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/phyauth/phyauth/api/apierror"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
)

const (
	// MaxQueuedJobs is the most jobs that may wait for a worker.
	MaxQueuedJobs = 20_000
	// keptJobs is how many of the newest jobs stay listed once they have ended.
	keptJobs = 100_000
)

const (
	queued    = int64(phyauthv1.JobState_JOB_STATE_QUEUED)
	running   = int64(phyauthv1.JobState_JOB_STATE_RUNNING)
	succeeded = int64(phyauthv1.JobState_JOB_STATE_SUCCEEDED)
	failed    = int64(phyauthv1.JobState_JOB_STATE_FAILED)
	cancelled = int64(phyauthv1.JobState_JOB_STATE_CANCELLED)
)

// Order is what a job is to train.
type Order struct {
	// Device is zero for the shared network.
	Device     DeviceKey
	Recipe     phyauthv1.Recipe
	Percentile float64
	Seed       uint64
	// Rebuilds is the outdated version that the job replaces, or zero.
	Rebuilds uint32
}

// Job is a job as the API describes it, with its order.
type Job struct {
	*phyauthv1.Job
	Order Order
	// Attempts counts the workers that have claimed it and not given it back.
	Attempts int
}

// Ended reports whether the job has succeeded, failed or been cancelled.
func (j Job) Ended() bool { return int64(j.State) > running }

// Progress is how far a job has come.
type Progress struct {
	Epoch, MaxEpochs int
	ValidationLoss   float64
}

// ErrJobEnded is the error for a change to a job that has ended or is gone.
var ErrJobEnded = refuse(Ended, "the job has ended")

// AddJob queues a job. If the same order is still waiting, that job is returned instead.
func (s *Store) AddJob(ctx context.Context, order Order) (Job, error) {
	return change(ctx, s, func(tx *transaction) (Job, error) {
		if order.Device != 0 {
			if device, err := tx.device(order.Device); err != nil || device.Revoked {
				return Job{}, cmp.Or(err, ErrRevoked)
			}
		}
		var waiting, id int64
		err := tx.row(`SELECT COUNT(*), COALESCE(MAX(CASE WHEN COALESCE(device, 0) = $2 AND recipe = $3 AND percentile = $4 AND seed = $5
			AND rebuilds = 0 THEN id END), 0) FROM jobs WHERE state = $1`, queued, order.Device, int64(order.Recipe), order.Percentile, int64(order.Seed)).Scan(&waiting, &id)
		switch {
		case err != nil:
			return Job{}, err
		case id != 0:
			return tx.job(id)
		case waiting >= MaxQueuedJobs:
			return Job{}, refuse(QueueFull, "%d training jobs are waiting, which is the limit; retry later, or add workers", waiting)
		}
		if id, err = tx.addJob(order); err != nil {
			return Job{}, err
		}
		return tx.job(id)
	})
}

func (tx *transaction) addJob(order Order) (id int64, err error) {
	if err := tx.row(`UPDATE counters SET last_job = last_job + 1 RETURNING last_job`).Scan(&id); err != nil {
		return 0, err
	}
	err = tx.exec(`INSERT INTO jobs (id, device, recipe, percentile, seed, rebuilds, state, create_time, revision) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
		id, sql.NullInt64{Int64: int64(order.Device), Valid: order.Device != 0},
		int64(order.Recipe), order.Percentile, int64(order.Seed), order.Rebuilds, queued, tx.now, tx.revision)
	if err != nil {
		return 0, err
	}
	return id, tx.exec(`DELETE FROM jobs WHERE id <= $1 AND finish_time <> 0`, id-keptJobs)
}

// Job returns one job, or [NotFound].
func (s *Store) Job(ctx context.Context, id int64) (Job, error) {
	return fetch(ctx, s, func(tx *transaction) (Job, error) { return tx.job(id) })
}

// Jobs returns up to limit jobs whose ids are below before, newest first.
func (s *Store) Jobs(ctx context.Context, before int64, limit int) ([]Job, error) {
	return fetch(ctx, s, func(tx *transaction) ([]Job, error) {
		return tx.jobs(`WHERE j.id < $1 ORDER BY j.id DESC LIMIT $2`, before, limit)
	})
}

func (tx *transaction) job(id int64) (Job, error) {
	jobs, err := tx.jobs(`WHERE j.id = $1`, id)
	return only(jobs, err, refuse(NotFound, "there is no job %d, or its device has been deleted; ListJobs shows those that are stored", id))
}

func (tx *transaction) jobs(clause string, args ...any) ([]Job, error) {
	return collect(tx, func(rows *sql.Rows) (Job, error) {
		var (
			job                     = Job{Job: &phyauthv1.Job{}}
			failure                 phyauthv1.Error
			skipped                 []byte
			seed, created, finished int64
		)
		err := rows.Scan(&job.Id, &job.Order.Device, &job.DeviceId, &job.Recipe, &job.Order.Percentile, &seed, &job.State, &created, &finished,
			&job.Epoch, &job.MaxEpochs, &job.ValidationLoss, &job.ModelVersion, &failure.Reason, &failure.Message, &job.RebuildsVersion,
			&job.Attempts, &skipped)
		job.Order.Recipe, job.Order.Seed, job.Order.Rebuilds = job.Recipe, uint64(seed), job.RebuildsVersion
		job.CreateTime, job.FinishTime = timestamp(created), timestamp(finished)
		if failure.Reason != 0 {
			failure.Code, job.Error = uint32(apierror.Code(failure.Reason)), &failure
		}
		return job, cmp.Or(err, json.Unmarshal(skipped, &job.Skipped))
	}, `SELECT j.id, COALESCE(j.device, 0), COALESCE(d.name, ''), j.recipe, j.percentile, j.seed, j.state, j.create_time, j.finish_time,
			j.epoch, j.max_epochs, j.validation_loss, j.model_version, j.error_reason, j.error_message, j.rebuilds, j.attempts, j.skipped
		FROM jobs j LEFT JOIN devices d ON d.id = j.device `+clause, args...)
}

// ReportProgress renews a running job's lease. [ErrJobEnded] tells its worker to stop.
func (s *Store) ReportProgress(ctx context.Context, id int64, progress Progress) error {
	return s.write(ctx, func(tx *transaction) error { return s.reportProgress(tx, id, progress) })
}

func (s *Store) reportProgress(tx *transaction, id int64, progress Progress) error {
	if math.IsNaN(progress.ValidationLoss) {
		progress.ValidationLoss = math.Inf(1) // SQLite has no NaN
	}
	return tx.execOr(ErrJobEnded, `UPDATE jobs SET state = $1, epoch = $2, max_epochs = $3, validation_loss = $4,
		lease_end = `+s.leaseEndInSQL()+` WHERE id = $5 AND state <= $1`,
		running, progress.Epoch, progress.MaxEpochs, progress.ValidationLoss, id)
}

// Outcome is what a job has trained.
type Outcome struct {
	Progress Progress
	// Network is a new shared network, which the models were trained with, the staged ones too.
	Network *Network
	// NetworkVersion is, without a new network, the stored one that they were trained with.
	NetworkVersion uint32
	Models         []Model
	// Skipped says, by name, why UEs got no model on the new network.
	Skipped map[string]string
}

// FinishJob stores an outcome, makes all of it serve and marks the job as succeeded, in one
// transaction. It returns the new version: the network's if there is one, else the model's.
// If the job has ended meanwhile it changes nothing, and returns [ErrJobEnded]. A rebuild whose
// version is no longer the active one is cancelled instead.
func (s *Store) FinishJob(ctx context.Context, id int64, outcome Outcome) (uint32, error) {
	return change(ctx, s, func(tx *transaction) (version uint32, err error) {
		if err := s.reportProgress(tx, id, outcome.Progress); err != nil {
			return 0, err
		}
		if superseded, err := tx.cancelIfSuperseded(id); superseded || err != nil {
			return 0, err
		}
		network := outcome.NetworkVersion
		if outcome.Network != nil {
			if network, err = tx.addNetwork(*outcome.Network); err != nil {
				return 0, err
			}
			if err := tx.setActiveNetwork(network); err != nil {
				return 0, err
			}
		}
		for _, model := range outcome.Models {
			if version, err = tx.addModel(id, model, network); err != nil {
				return 0, err
			}
		}
		if outcome.Network != nil {
			if err := tx.addStagedModels(id, *outcome.Network, network); err != nil {
				return 0, err
			}
			version = network
		}
		skipped, _ := json.Marshal(outcome.Skipped) // strings always encode
		return version, tx.exec(`UPDATE jobs SET state = $1, finish_time = $2, model_version = $3, skipped = $4 WHERE id = $5`,
			succeeded, tx.now, version, string(skipped), id)
	})
}

// FailJob ends a job with the error that its watchers get, or returns [ErrJobEnded].
func (s *Store) FailJob(ctx context.Context, id int64, failure *phyauthv1.Error) error {
	return s.write(ctx, func(tx *transaction) error { return tx.stopJob(id, failed, failure.GetReason(), failure.GetMessage()) })
}

// CancelJob ends a job and returns it. One that has ended already stays as it is.
func (s *Store) CancelJob(ctx context.Context, id int64) (Job, error) {
	return change(ctx, s, func(tx *transaction) (Job, error) {
		err := tx.stopJob(id, cancelled, apierror.Cancelled, fmt.Sprintf("job %d was cancelled, and nothing changed; call Train to start again", id))
		if err != nil && !errors.Is(err, ErrJobEnded) {
			return Job{}, err
		}
		return tx.job(id)
	})
}

func (tx *transaction) stopJob(id, state int64, reason phyauthv1.ErrorReason, message string) error {
	if err := tx.dropStagedModels(id); err != nil {
		return err
	}
	return tx.execOr(ErrJobEnded, `UPDATE jobs SET state = $1, finish_time = $2, error_reason = $3, error_message = $4 WHERE id = $5 AND state <= $6`,
		state, tx.now, int64(reason), message, id, running)
}
