package store

import "context"

// keptRevisions is how far a follower may fall behind before it must read everything again.
const keptRevisions = 1 << 16

// Position is a point in a database's history. After a failover a revision may be used again, but not at the same time.
type Position struct{ Revision, Time int64 }

// Changes is what has happened since a position.
type Changes struct {
	// Position is the one to ask from next time.
	Position
	// Rewound is set if the position asked from is not in the database's history, as after a restore.
	// The rest then describes everything.
	Rewound bool
	// Devices are the new and changed ones, as they now are.
	Devices []Device
	Deleted []DeviceKey
	// RevokedCertificates are serial numbers.
	RevokedCertificates []string
}

// Changes returns what has changed since a position; since zero, everything. Revisions commit in
// order, so a follower that asks again and again misses nothing.
func (s *Store) Changes(ctx context.Context, from Position) (Changes, error) {
	return fetch(ctx, s, func(tx *transaction) (changes Changes, err error) {
		since, sinceTime := from.Revision, int64(0)
		err = tx.row(`SELECT revision, COALESCE((SELECT write_time FROM revision_times WHERE slot = revision % $1), 0),
			COALESCE((SELECT write_time FROM revision_times WHERE slot = $2), 0) FROM counters`, keptRevisions, since%keptRevisions).
			Scan(&changes.Revision, &changes.Time, &sinceTime)
		if err != nil || changes.Position == from {
			return changes, err
		}
		if since != 0 && (changes.Revision < since || sinceTime != from.Time) {
			changes.Rewound, since = true, 0
		}
		if changes.Devices, err = tx.devices(`WHERE d.revision > $1`, since); err != nil {
			return changes, err
		}
		if changes.Deleted, err = collect(tx, scanValue[DeviceKey], `SELECT device FROM deleted_devices WHERE revision > $1`, since); err != nil {
			return changes, err
		}
		changes.RevokedCertificates, err = tx.revokedCertificates(since)
		return changes, err
	})
}
