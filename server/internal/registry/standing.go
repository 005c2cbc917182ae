package registry

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/internal/periodic"
	"github.com/phyauth/phyauth/models/verify"
)

// A sweep is followed by a rest of sweepRest times its length, so that a server short of CPU spends that on verdicts.
const sweepInterval, sweepRest = time.Second, 4

// Standing is whether a device may have a key now.
type Standing struct {
	Reason phyauthv1.StandingReason
	// ValidUntil is set if the standing is good.
	ValidUntil time.Time
	// Cause is set if the tracks, or the lack of them, make the standing bad.
	Cause *phyauthv1.Cause
}

// Good reports whether the device may have a key.
func (s Standing) Good() bool { return s.Reason == phyauthv1.StandingReason_STANDING_REASON_ANCHORED }

// Standing returns the device's standing on this replica.
func (d *Device) Standing(ctx context.Context) (Standing, error) {
	return d.standingAnd(ctx, func(time.Time) {})
}

// standingAnd also runs look under the device's lock.
func (d *Device) standingAnd(ctx context.Context, look func(now time.Time)) (Standing, error) {
	if err := d.awaitFirstHold(ctx); err != nil {
		return Standing{}, err
	}
	d.mutex.Lock()
	defer d.unlock()
	// Tracks give no standing under a model that has been replaced, or that cannot be read.
	if current := d.currentState(); d.session != nil {
		if err := d.loadModel(ctx, current, false); err != nil {
			return Standing{}, err
		}
	}
	now := d.registry.config.Now()
	look(now)
	return d.explained(now), nil
}

// Changed returns a channel that is closed when the device's standing may have changed. A standing
// that lapses with time closes it at the next sweep.
func (d *Device) Changed() <-chan struct{} { return d.watchers.wait() }

// standing works the standing out, and reports it if it has changed.
func (d *Device) standing(now time.Time) Standing {
	standing := d.standingAt(now)
	if standing.Reason != d.reported {
		// A device that has never been heard here has no story to tell.
		if d.reported != 0 || d.session != nil {
			d.reported = standing.Reason
			standing.Cause = d.cause(standing.Reason, now)
			d.report(standing, now)
		}
	}
	return standing
}

func (d *Device) standingAt(now time.Time) Standing {
	current := d.currentState()
	if reason := current.standing(); reason != 0 || d.session == nil {
		return Standing{Reason: cmp.Or(reason, phyauthv1.StandingReason_STANDING_REASON_NEVER_ANCHORED)}
	}
	switch standing, validUntil := d.session.Standing(now); {
	case standing == verify.Good && current.holder == d.session.id:
		return Standing{Reason: phyauthv1.StandingReason_STANDING_REASON_ANCHORED, ValidUntil: validUntil}
	case standing == verify.Contested:
		return Standing{Reason: phyauthv1.StandingReason_STANDING_REASON_CONTESTED}
	case standing == verify.Stale:
		return Standing{Reason: phyauthv1.StandingReason_STANDING_REASON_STALE}
	default:
		return Standing{Reason: phyauthv1.StandingReason_STANDING_REASON_NEVER_ANCHORED}
	}
}

// standing is zero if it depends on the tracks.
func (s *state) standing() phyauthv1.StandingReason {
	switch {
	case s.deleted:
		return phyauthv1.StandingReason_STANDING_REASON_UNKNOWN
	case s.revoked:
		return phyauthv1.StandingReason_STANDING_REASON_REVOKED
	case s.outdated:
		return phyauthv1.StandingReason_STANDING_REASON_REBUILDING
	case s.recipe != phyauthv1.Recipe_RECIPE_DEFAULT:
		return phyauthv1.StandingReason_STANDING_REASON_UNTRAINED
	default:
		return 0
	}
}

// sweep notices what happens to devices while no one calls: standings lapse, sessions grow, and
// deleted devices can be freed.
func (r *Registry) sweep(ctx context.Context) {
	periodic.Run(ctx, sweepInterval, func() {
		began := time.Now()
		for _, device := range r.cache.devices() {
			device.ifIdle(func() {
				device.review(r.config.Now())
				if device.state.Load().deleted {
					device.unload()
				} else if device.model.version != 0 {
					device.account()
				}
			})
		}
		r.cache.trim()
		r.challenges.current(r.config.Now())
		select {
		case <-time.After(sweepRest * time.Since(began)):
		case <-ctx.Done():
		}
	})
}

// ifIdle runs work under the device's lock, unless a call holds it.
func (d *Device) ifIdle(work func()) {
	if d.mutex.TryLock() {
		defer d.mutex.Unlock()
		work()
	}
}

// signal wakes all who wait, and costs next to nothing while no one does.
type signal struct{ channel atomic.Pointer[chan struct{}] }

func (s *signal) wait() <-chan struct{} {
	for {
		if channel := s.channel.Load(); channel != nil {
			return *channel
		}
		s.channel.CompareAndSwap(nil, new(make(chan struct{})))
	}
}

func (s *signal) fire() {
	if channel := s.channel.Swap(nil); channel != nil {
		close(*channel)
	}
}
