package registry

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/phyauth/phyauth/internal/periodic"
	"github.com/phyauth/phyauth/server/internal/store"
)

const (
	// Anchored frames reach the store a little at a time, however many devices there are.
	anchoredInterval = 5 * time.Second
	anchoredBytes    = 1 << 20
	// So many sessions gather as much as that can take. Any more take turns, since their frames would only wait in memory.
	mostGatherers = 128
	shortestTurn  = time.Minute
)

// A turn is a session's latest spell of gathering anchored frames, or of waiting to.
type turn struct {
	gathering      bool
	began, flushed time.Time
}

func (s *session) setGathering(on bool, now time.Time) {
	s.turn = turn{gathering: on, began: now, flushed: now}
	s.Gather(on)
}

func (r *Registry) flushAnchored(ctx context.Context) {
	periodic.Run(ctx, anchoredInterval, func() {
		batches := r.collectAnchored()
		if len(batches) == 0 {
			return
		}
		if err := r.config.Store.AddAnchoredFrames(ctx, batches); err != nil && ctx.Err() == nil {
			r.config.Logger.Warn("anchored frames cannot be stored for training", slog.Any("error", err))
		}
	})
}

// collectAnchored takes the frames of the sessions that have waited longest, and passes their turns on.
func (r *Registry) collectAnchored() (batches []store.AnchoredFrames) {
	now, residents := r.config.Now(), r.cache.survey()
	slices.SortFunc(residents, func(a, b resident) int { return a.flushed.Compare(b.flushed) })
	var gatherers, waiting []resident
	for _, found := range residents {
		if found.gathering {
			gatherers = append(gatherers, found)
		} else if found.active(now) {
			waiting = append(waiting, found)
		}
	}
	count, size := len(gatherers), int64(0)
	for ; len(gatherers) > 0 && size < anchoredBytes; gatherers = gatherers[1:] {
		next := gatherers[0]
		if batch := next.device.takeAnchored(); len(batch.Frames) > 0 {
			batches = append(batches, batch)
			size += int64(len(batch.Frames)) * store.FrameBytes(&batch.Frames[0])
		}
		if count+len(waiting) > mostGatherers && now.Sub(next.began) >= shortestTurn {
			next.device.setGathering(false, now)
			count--
		}
	}
	for ; len(waiting) > 0 && count < mostGatherers; waiting, count = waiting[1:], count+1 {
		waiting[0].device.setGathering(true, now)
	}
	r.gatherers.Store(int64(count))
	return batches
}

func (d *Device) setGathering(on bool, now time.Time) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.session != nil {
		d.session.setGathering(on, now)
	}
}

func (d *Device) takeAnchored() store.AnchoredFrames {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.currentState(); d.session == nil {
		return store.AnchoredFrames{}
	}
	d.session.flushed = d.registry.config.Now()
	return store.AnchoredFrames{Device: d.Key, Holder: d.session.id, Frames: d.session.TakeAnchored()}
}

// StoreAnchoredFrames stores at once what the device's session has gathered, for a training that is
// about to start.
func (d *Device) StoreAnchoredFrames(ctx context.Context) error {
	batch := d.takeAnchored()
	if len(batch.Frames) == 0 {
		return nil
	}
	return d.registry.config.Store.AddAnchoredFrames(ctx, []store.AnchoredFrames{batch})
}
