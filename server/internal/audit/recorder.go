package audit

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"sync"
	"time"
)

const (
	flushInterval = time.Second
	trimInterval  = time.Minute
	writeTimeout  = 5 * time.Second
)

// Retention bounds the trail. A field left at zero takes its default.
type Retention struct {
	Events uint32        `name:"audit-events" placeholder:"100000" help:"Audit entries kept of each action, for each device and caller."`
	Age    time.Duration `name:"audit-age" placeholder:"9600h" help:"How long audit entries are kept."`
}

// Validate refuses an age that would delete every entry.
func (r Retention) Validate() error {
	if r.Age < 0 {
		return errors.New("the age of audit entries cannot be negative")
	}
	return nil
}

// Recorder gathers events and writes them to a store. It is safe for concurrent use.
type Recorder struct {
	store     Store
	retention Retention
	log       *slog.Logger

	writing sync.Mutex // keeps batches in order
	mutex   sync.Mutex
	pending batch
	growth  map[Share]int // entries written since each share was last trimmed
}

// NewRecorder returns a recorder, whose Run must be called.
func NewRecorder(store Store, retention Retention, log *slog.Logger) *Recorder {
	retention.Events = cmp.Or(retention.Events, 100_000)
	retention.Age = cmp.Or(retention.Age, 400*24*time.Hour)
	return &Recorder{store: store, retention: retention, log: log, growth: map[Share]int{}}
}

// Record notes an event that traffic caused. It never waits for the store.
func (r *Recorder) Record(event Event) { r.note(event, true) }

// Commit notes an administrator's event and writes it before it returns, so it must not be called
// inside a transaction. If the store fails, the event is written once the store recovers.
func (r *Recorder) Commit(ctx context.Context, event Event) {
	r.note(event, false)
	r.warn(r.Flush(context.WithoutCancel(ctx)))
}

func (r *Recorder) note(event Event, coalesce bool) {
	event.Caller, event.Device, event.Detail = storable(event.Caller), storable(event.Device), storable(event.Detail)
	event.Count = 1
	r.mutex.Lock()
	defer r.mutex.Unlock()
	event.Time = time.Now()
	r.pending.add(event, coalesce)
}

// Flush writes what has been noted. What it cannot write waits for the next time.
func (r *Recorder) Flush(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	r.writing.Lock()
	defer r.writing.Unlock()

	r.mutex.Lock()
	taken := r.pending
	r.pending = batch{}
	r.mutex.Unlock()
	if len(taken.events) == 0 {
		return nil
	}
	err := r.store.AppendAudit(ctx, taken.events)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if err != nil {
		for _, event := range r.pending.events {
			taken.add(event, true)
		}
		r.pending = taken
		return err
	}
	for share, written := range taken.perShare {
		if _, known := r.growth[share]; !known {
			written = r.slack() // an earlier process may have left it over its limit
		}
		r.growth[share] += written
	}
	return nil
}

// slack is how far a share grows between trims. A trim reads the whole share, so doing one every
// minute for every device would cost far more than the writes.
func (r *Recorder) slack() int { return int(r.retention.Events)/10 + 1 }

// Run writes and trims the trail until ctx ends, and then writes what is left.
func (r *Recorder) Run(ctx context.Context) {
	flush, trim := time.Tick(flushInterval), time.Tick(trimInterval)
	// A write that is cancelled may still have been stored, and would be stored again.
	writes := context.WithoutCancel(ctx)
	for {
		select {
		case <-flush:
			r.warn(r.Flush(writes))
		case <-trim:
			r.warn(r.trim(ctx))
		case <-ctx.Done():
			r.warn(r.Flush(writes))
			return
		}
	}
}

func (r *Recorder) trim(ctx context.Context) error {
	r.mutex.Lock()
	growth := maps.Clone(r.growth)
	r.mutex.Unlock()
	for share, written := range growth {
		if written < r.slack() {
			continue
		}
		if err := r.store.TrimAudit(ctx, share, int(r.retention.Events)); err != nil {
			return err
		}
		r.mutex.Lock()
		r.growth[share] -= written
		r.mutex.Unlock()
	}
	for _, action := range actions {
		if err := r.store.ExpireAudit(ctx, action, time.Now().Add(-r.retention.Age)); err != nil {
			return err
		}
	}
	return nil
}

func (r *Recorder) warn(err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		r.log.Warn("the audit trail cannot be written; its events wait in memory", "error", err)
	}
}
