package registry

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
)

const (
	fleetPoll       = 200 * time.Millisecond
	fleetHeartbeat  = time.Second - fleetPoll
	fleetPerMessage = 1000
)

// told is what a watcher of the fleet has of a device. Both parts are replaced whenever they change.
type told struct {
	state  *state
	report *report
}

// WatchFleet sends every device and then the changes, until ctx ends, send fails or the database is lost.
// It takes no device's lock, so it delays no verdict.
func (r *Registry) WatchFleet(ctx context.Context, send func(*phyauthv1.WatchFleetResponse) error) error {
	known, sent := map[*Device]told{}, time.Time{}
	for ticks := time.Tick(fleetPoll); ; {
		if err := r.confirm(ctx); err != nil {
			return err
		}
		entries, deleted := r.fleetChanges(known)
		for more := len(entries)+len(deleted) > 0 || time.Since(sent) >= fleetHeartbeat; more; {
			count := min(len(entries), fleetPerMessage)
			more = count < len(entries)
			if err := send(&phyauthv1.WatchFleetResponse{Entries: entries[:count], DeletedIds: deleted, More: more}); err != nil {
				return err
			}
			entries, deleted, sent = entries[count:], nil, time.Now()
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (r *Registry) fleetChanges(known map[*Device]told) (entries []*phyauthv1.FleetEntry, deleted []string) {
	r.mutex.RLock()
	defer r.mutex.RUnlock()
	for _, d := range r.devices {
		if current := (told{d.state.Load(), d.latest.Load()}); current != known[d] {
			known[d], entries = current, append(entries, d.fleetEntry(current))
		}
	}
	if len(known) > len(r.devices) {
		for d := range known {
			if r.devices[d.Key] != d {
				delete(known, d)
				deleted = append(deleted, d.ID)
			}
		}
	}
	return entries, deleted
}

// fleetEntry needs the registry's mutex.
func (d *Device) fleetEntry(current told) *phyauthv1.FleetEntry {
	entry := &phyauthv1.FleetEntry{DeviceId: d.ID, Reason: current.state.standing()}
	for _, name := range d.names {
		if name.Text != d.ID && !d.registry.names[name].expired(d.registry.config.Now) {
			entry.Aliases = append(entry.Aliases, name.Text)
		}
	}
	switch last := current.report; {
	case entry.Reason != 0:
	case last == nil || last.changed.IsZero() || !last.Good() && last.Cause == nil:
		entry.Reason, entry.Cause = phyauthv1.StandingReason_STANDING_REASON_NEVER_ANCHORED, unheard
	default:
		entry.Reason, entry.Cause, entry.ChangeTime = last.Reason, last.Cause, timestamppb.New(last.changed)
	}
	return entry
}
