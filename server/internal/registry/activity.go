package registry

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/server/internal/store"
)

const (
	// judgedAhead is added to a current capture time before it is stored, so that a device costs few writes and
	// the store is ahead at a crash. A restart cuts it back to its own time.
	judgedAhead = time.Hour
	// currentWithin is how old a capture time can be and count as current.
	currentWithin = time.Minute
	// activityPause spaces the writes, and activityRetry those that follow a failure.
	activityPause = 20 * time.Millisecond
	activityRetry = time.Second
)

// activityQueue holds what judging has to tell the store, so that no verdict waits for a write.
type activityQueue struct {
	mutex   sync.Mutex
	waiting map[store.DeviceKey]store.Activity
	// tried is closed once the write of those waiting has ended, well or not.
	tried chan struct{}
	wake  chan struct{}
}

func (q *activityQueue) init() {
	q.wake = make(chan struct{}, 1)
	q.take()
}

func (q *activityQueue) add(activity store.Activity) (tried <-chan struct{}) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	queued := q.waiting[activity.Device]
	activity.JudgedUntil, activity.FirstHolder = max(activity.JudgedUntil, queued.JudgedUntil), max(activity.FirstHolder, queued.FirstHolder)
	q.waiting[activity.Device] = activity
	select {
	case q.wake <- struct{}{}:
	default:
	}
	return q.tried
}

func (q *activityQueue) take() (activities []store.Activity, tried chan struct{}) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	activities, tried = slices.Collect(maps.Values(q.waiting)), q.tried
	q.waiting, q.tried = map[store.DeviceKey]store.Activity{}, make(chan struct{})
	return activities, tried
}

// storeActivity writes the queue whenever it holds anything, and once more as ctx ends.
func (r *Registry) storeActivity(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-r.activity.wake:
		case <-ctx.Done():
		}
		pause := activityPause
		if !r.flushActivity(ctx) {
			pause = activityRetry
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lease)
	defer cancel()
	r.flushActivity(last)
}

func (r *Registry) flushActivity(ctx context.Context) bool {
	activities, tried := r.activity.take()
	defer close(tried)
	if len(activities) == 0 {
		return true
	}
	if err := r.config.Store.NoteActivity(ctx, activities); err != nil {
		if ctx.Err() == nil {
			r.activityWarnings.Do(func() {
				r.config.Logger.Warn("devices' activity cannot be stored, so a new device has no standing", slog.Any("error", err))
			})
		}
		for _, activity := range activities {
			r.activity.add(activity)
		}
		return false
	}
	if slices.ContainsFunc(activities, func(a store.Activity) bool { return a.FirstHolder != 0 }) {
		r.AfterWrite(ctx)
	}
	return true
}

// noteJudged moves on the time up to which a later session accepts nothing.
func (d *Device) noteJudged(request Request) {
	newest := int64(1) // frames without a date show only that there have been some
	for i := range request.Frames.Len() {
		if captured := request.Frames.At(i).Time; csi.IsWallClock(captured) && !captured.After(request.Now.Add(verify.MaxClockLead)) {
			newest = max(newest, captured.Add(time.Microsecond-1).UnixMicro())
		}
	}
	d.noteJudgedAt(request.Receiver, time.UnixMicro(newest))
	var ahead int64
	if newest > request.Now.Add(-currentWithin).UnixMicro() {
		ahead = judgedAhead.Microseconds()
	}
	if newest+ahead/2 > d.storedUntil {
		d.storedUntil = newest + ahead
		d.registry.activity.add(store.Activity{Device: d.Key, JudgedUntil: d.storedUntil})
	}
}

// noteJudgedAt keeps a time for each receiver, so that one whose clock is ahead does not make the others late.
func (d *Device) noteJudgedAt(receiver string, until time.Time) {
	const mostReceivers = 32
	known, listed := d.judged.At[receiver]
	switch {
	case !until.After(known) || !until.After(d.judged.Anywhere):
		return
	case d.judged.At == nil:
		d.judged.At = map[string]time.Time{}
	case !listed && len(d.judged.At) == mostReceivers:
		// The oldest holds back nobody, once it stands for all.
		oldest := slices.MinFunc(slices.Collect(maps.Values(d.judged.At)), time.Time.Compare)
		maps.DeleteFunc(d.judged.At, func(_ string, t time.Time) bool { return t.Equal(oldest) })
		d.judged.Anywhere = oldest
	}
	d.judged.At[receiver] = until
}

// awaitFirstHold waits, without the lock, until the store has been asked to make the session the holder.
func (d *Device) awaitFirstHold(ctx context.Context) error {
	d.mutex.Lock()
	s := d.session
	d.mutex.Unlock()
	if s == nil || s.firstHold == nil {
		return nil
	}
	select {
	case <-s.firstHold:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
