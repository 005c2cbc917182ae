package registry

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/phyauth/phyauth/internal/periodic"
	"github.com/phyauth/phyauth/server/internal/store"
)

// Anchored frames reach the store a little at a time, however many devices there are.
const (
	anchoredInterval = 5 * time.Second
	anchoredBytes    = 1 << 20
)

// flushAnchored stores the sessions' anchored frames, starting with those that have waited longest.
func (r *Registry) flushAnchored(ctx context.Context) {
	periodic.Run(ctx, anchoredInterval, func() {
		waits := r.cache.survey()
		slices.SortFunc(waits, func(a, b resident) int { return a.flushed.Compare(b.flushed) })
		var batches []store.AnchoredFrames
		for size := int64(0); len(waits) > 0 && size < anchoredBytes; waits = waits[1:] {
			if batch := waits[0].device.takeAnchored(); len(batch.Frames) > 0 {
				batches = append(batches, batch)
				size += int64(len(batch.Frames)) * store.FrameBytes(&batch.Frames[0])
			}
		}
		if len(batches) == 0 {
			return
		}
		if err := r.config.Store.AddAnchoredFrames(ctx, batches); err != nil && ctx.Err() == nil {
			r.config.Logger.Warn("anchored frames cannot be stored for training", slog.Any("error", err))
		}
	})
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
