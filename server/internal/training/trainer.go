// Package training runs the jobs that turn enrolled frames into models. A job lives in the store, so
// it outlives its caller and its process, and any replica can watch or cancel it.
package training

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"

	"github.com/phyauth/phyauth/api/apierror"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/internal/periodic"
	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/server/internal/store"
)

const (
	// reportInterval is how often a worker stores its progress, which renews its lease and tells it of a cancellation.
	reportInterval = 250 * time.Millisecond
	// claimInterval is how often an idle worker looks for a job that no one here is watching.
	claimInterval = 250 * time.Millisecond
	// maxAttempts ends a job that keeps dying with its process, as it may be the cause.
	maxAttempts = 64
	// stallTime is how long a job may stand still before its watchers suspect the disk.
	stallTime = 2 * time.Second
	// A watcher looks often at first, for quick jobs, and less often as the job goes on.
	firstWatchInterval, lastWatchInterval = 10 * time.Millisecond, 200 * time.Millisecond
)

// Config sets up a Trainer.
type Config struct {
	Store  *store.Store
	Logger *slog.Logger
	// Command is a program, with its arguments, that calls [Learn]. If it is nil, jobs run in this process.
	Command []string
	// Serving reports whether verdicts are being given, which training then gives way to.
	Serving func() bool
	// Public turns a job's error into the status that its watchers get.
	Public func(error) error
	// Ended hears of each job that this process has run to its end, as it then is.
	Ended func(job store.Job, took time.Duration)
}

// Trainer is safe for concurrent use.
type Trainer struct {
	config Config
	wake   chan struct{}

	checks   rate.Sometimes
	writeErr atomic.Pointer[error]

	shipping      sync.Mutex
	shippedStored bool
}

// New returns a trainer, which takes no jobs until Run is called.
func New(config Config) *Trainer {
	return &Trainer{config: config, wake: make(chan struct{}, 1), checks: rate.Sometimes{Interval: stallTime}}
}

// Run works on up to so many jobs at a time until ctx ends. Those it leaves are queued again.
func (t *Trainer) Run(ctx context.Context, workers int) {
	warnings := rate.Sometimes{Interval: time.Minute}
	warn := func(err error) {
		if err != nil && ctx.Err() == nil {
			warnings.Do(func() { t.config.Logger.Warn("the job queue cannot be written", slog.Any("error", err)) })
		}
	}
	warn(t.config.Store.EndLeases(ctx))
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for ticks := time.Tick(claimInterval); ctx.Err() == nil; {
				warn(t.workOffQueue(ctx))
				select {
				case <-ticks:
				case <-t.wake:
				case <-ctx.Done():
				}
			}
		})
	}
	running.Wait()
}

func (t *Trainer) workOffQueue(ctx context.Context) error {
	for {
		job, err := t.config.Store.ClaimJob(ctx)
		if err != nil || job.Job == nil {
			return err
		}
		if err := t.work(ctx, job); err != nil {
			// If the database is silent, the lease runs out instead.
			brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), stallTime)
			err = errors.Join(err, t.config.Store.ReleaseJob(brief, job.Id))
			cancel()
			return err
		}
	}
}

// Watch passes a job to report whenever it has changed, and returns it once it has ended.
func (t *Trainer) Watch(ctx context.Context, job store.Job, report func(*phyauthv1.Job) error) (store.Job, error) {
	var (
		reported *phyauthv1.Job
		changed  time.Time
	)
	select {
	case t.wake <- struct{}{}:
	default:
	}
	for interval := firstWatchInterval; !job.Ended(); interval = min(interval+interval/8, lastWatchInterval) {
		if !proto.Equal(job.Job, reported) {
			if err := report(job.Job); err != nil {
				return job, err
			}
			reported, changed = job.Job, time.Now()
		}
		if time.Since(changed) > stallTime {
			if err := t.checkWritable(ctx); err != nil {
				return job, err
			}
		}
		select {
		case <-time.After(interval):
		case <-ctx.Done():
			return job, ctx.Err()
		}
		var err error
		if job, err = t.config.Store.Job(ctx, job.Id); err != nil {
			return job, err
		}
	}
	return job, nil
}

// checkWritable finds a full disk, on which a job could not even record its failure. All watchers
// share one check.
func (t *Trainer) checkWritable(ctx context.Context) error {
	t.checks.Do(func() { t.writeErr.Store(new(t.config.Store.CheckWritable(context.WithoutCancel(ctx)))) })
	return *t.writeErr.Load()
}

// work runs a job to its end. It returns an error only if the job should be tried again.
func (t *Trainer) work(ctx context.Context, job store.Job) error {
	started := time.Now()
	err := t.attempt(ctx, job)
	if err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrJobEnded) {
		err = t.config.Store.FailJob(ctx, job.Id, apierror.Proto(t.config.Public(err)))
	}
	if err != nil && !errors.Is(err, store.ErrJobEnded) {
		return err
	}
	if job, err := t.config.Store.Job(ctx, job.Id); err == nil {
		t.config.Ended(job, time.Since(started))
	}
	return nil
}

func (t *Trainer) attempt(ctx context.Context, job store.Job) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	if job.Attempts > maxAttempts {
		return apierror.New(apierror.Internal, "the server stopped %d times while it ran this job; check its memory, then train again", maxAttempts)
	}
	run := &run{trainer: t, job: job.Id, order: job.Order}
	run.progress.Store(&store.Progress{})
	wanted, stop := context.WithCancelCause(ctx)
	var reporting sync.WaitGroup
	defer reporting.Wait()
	defer stop(nil)
	reporting.Go(func() {
		periodic.Run(wanted, reportInterval, func() {
			// Training goes on through other errors.
			if err := t.config.Store.ReportProgress(wanted, job.Id, *run.progress.Load()); errors.Is(err, store.ErrJobEnded) {
				stop(err)
			}
		})
	})

	outcome, err := run.train(wanted)
	if err != nil {
		if wanted.Err() != nil {
			return context.Cause(wanted)
		}
		return err
	}
	outcome.Progress = *run.progress.Load()
	_, err = t.config.Store.FinishJob(ctx, job.Id, outcome)
	return err
}

// run is one attempt at a job.
type run struct {
	trainer  *Trainer
	job      int64
	order    store.Order
	progress atomic.Pointer[store.Progress]
}

func (r *run) noteProgress(progress verify.Progress) { r.progress.Store(new(store.Progress(progress))) }
