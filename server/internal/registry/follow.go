package registry

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/phyauth/phyauth/server/internal/store"
)

const (
	// pollInterval is how often the store is asked for changes. There are no notifications to lose.
	pollInterval = 200 * time.Millisecond
	pollTimeout  = 5 * time.Second
	// lease is how long an answer of the store lets this replica serve: the longest that a
	// revocation elsewhere can go unseen.
	lease = time.Second
)

var errNotCurrent = store.Failure{Cause: errors.New("it has not answered within a second")}

// follower knows how current the registry is.
type follower struct {
	position store.Position // only polls touch it, and they take turns
	leaseEnd atomic.Pointer[time.Time]
	failure  atomic.Pointer[error] // of the last poll
	next     atomic.Pointer[round]
	wake     chan struct{}
}

// round is a poll that callers can wait for.
type round struct {
	done chan struct{}
	err  error
}

func (f *follower) init() {
	f.wake = make(chan struct{}, 1)
	f.leaseEnd.Store(&time.Time{})
	f.next.Store(&round{done: make(chan struct{})})
}

func (r *Registry) poll(ctx context.Context) error {
	f := &r.follower
	leaseEnd := time.Now().Add(lease)
	changes, err := r.config.Store.Changes(ctx, f.position)
	if err != nil {
		return err
	}
	if changes.Position != f.position {
		r.apply(changes, f.position.Revision == 0)
		f.position = changes.Position
	}
	f.leaseEnd.Store(&leaseEnd)
	return nil
}

func (r *Registry) follow(ctx context.Context) {
	f := &r.follower
	for ticks := time.Tick(pollInterval); ; {
		select {
		case <-ticks:
		case <-f.wake:
		case <-ctx.Done():
			last := f.next.Load()
			last.err = errNotCurrent
			close(last.done)
			return
		}
		this := f.next.Swap(&round{done: make(chan struct{})})
		bounded, cancel := context.WithTimeout(ctx, pollTimeout)
		if this.err = r.poll(bounded); this.err != nil && bounded.Err() != nil {
			this.err = errNotCurrent
		}
		cancel()
		if ctx.Err() == nil {
			r.noteHealth(this.err)
		}
		close(this.done)
	}
}

func (r *Registry) noteHealth(err error) {
	if err == nil {
		if r.follower.failure.Swap(nil) != nil {
			r.config.Logger.Info("the database is back")
			r.config.HealthChanged(true)
		}
	} else if r.follower.failure.Swap(&err) == nil {
		r.config.Logger.Error("the database is lost; no verdict or standing is given until it is back", slog.Any("error", err))
		r.config.HealthChanged(false)
	}
}

// Refresh returns once the registry has seen every write that ended before the call.
func (r *Registry) Refresh(ctx context.Context) error {
	awaited := r.follower.next.Load()
	select {
	case r.follower.wake <- struct{}{}:
	default:
	}
	select {
	case <-awaited.done:
		return awaited.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// AfterWrite makes this replica's own write take effect at once. If it cannot be read back, the
// replica stops answering until it can.
func (r *Registry) AfterWrite(ctx context.Context) {
	if r.Refresh(context.WithoutCancel(ctx)) != nil {
		r.follower.leaseEnd.Store(&time.Time{})
	}
}

// confirm returns nil only if no change older than the lease can have been missed.
func (r *Registry) confirm(ctx context.Context) error {
	if time.Until(*r.follower.leaseEnd.Load()) > 0 {
		return nil
	}
	if failure := r.follower.failure.Load(); failure != nil {
		return *failure
	}
	return r.refreshQuickly(ctx) // the poll may merely be late, on a busy machine
}

// refreshQuickly is Refresh for callers who cannot wait for a silent database.
func (r *Registry) refreshQuickly(ctx context.Context) error {
	bounded, cancel := context.WithTimeout(ctx, lease)
	defer cancel()
	err := r.Refresh(bounded)
	if err != nil && bounded.Err() != nil && ctx.Err() == nil {
		return errNotCurrent
	}
	return err
}
