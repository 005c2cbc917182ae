package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/phyauth/phyauth/api/apierror"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/models/verify"
)

const (
	// MaxOpenRebuilds is how many are queued or running at once, so that callers' jobs find room and wait little.
	MaxOpenRebuilds = 128
	// rebuildPause is how long a version waits after its rebuild has failed or been cancelled.
	rebuildPause = 10 * time.Minute
)

// isOutdated is the condition on "models m" under which reading it gives [verify.ErrOutdated].
var isOutdated = fmt.Sprintf(`(COALESCE(m.recipe, 0) = %d AND NOT EXISTS
	(SELECT 1 FROM model_formats f WHERE f.device = m.device AND f.version = m.version AND f.format >= %d))`,
	phyauthv1.Recipe_RECIPE_DEFAULT, verify.ModelFormat)

// QueueRebuilds queues jobs for some of the devices whose active model is outdated, revoked ones
// included. It goes by what is stored alone, so any replica may call it, again and again until none is left.
func (s *Store) QueueRebuilds(ctx context.Context) error {
	// A look costs the writers nothing.
	if due, err := fetch(ctx, s, (*transaction).dueRebuilds); len(due) == 0 {
		return err
	}
	return s.write(ctx, func(tx *transaction) error {
		due, err := tx.dueRebuilds()
		if err != nil {
			return err
		}
		for _, order := range due {
			if _, err := tx.addJob(order); err != nil {
				return err
			}
		}
		return nil
	})
}

// dueRebuilds leaves out devices with a job under way, which may bring a new model anyway. Each
// order has the seed of the job that made the version, if that is still listed.
func (tx *transaction) dueRebuilds() ([]Order, error) {
	var open int
	if err := tx.row(`SELECT COUNT(*) FROM jobs WHERE state <= $1 AND rebuilds <> 0`, running).Scan(&open); err != nil || open >= MaxOpenRebuilds {
		return nil, err
	}
	return collect(tx, func(rows *sql.Rows) (Order, error) {
		order, seed := Order{Recipe: phyauthv1.Recipe_RECIPE_DEFAULT}, int64(0)
		err := rows.Scan(&order.Device, &order.Rebuilds, &seed)
		order.Seed = uint64(seed)
		return order, err
	}, `SELECT d.id, m.version, COALESCE((SELECT MAX(seed) FROM jobs WHERE device = d.id AND model_version = m.version), 0)
		FROM devices d JOIN models m ON m.device = d.id AND m.version = d.model_version
		WHERE `+isOutdated+` AND NOT EXISTS (SELECT 1 FROM jobs j WHERE j.device = d.id
			AND (j.finish_time = 0 OR j.rebuilds = m.version AND j.state <> $1 AND j.finish_time > $2))
		ORDER BY d.id LIMIT $3`, succeeded, time.Now().Add(-rebuildPause).UnixMicro(), MaxOpenRebuilds-open)
}

// cancelIfSuperseded keeps a rebuild from replacing a version that was trained or activated meanwhile.
func (tx *transaction) cancelIfSuperseded(id int64) (superseded bool, err error) {
	var version uint32
	err = tx.row(`SELECT j.rebuilds FROM jobs j JOIN devices d ON d.id = j.device WHERE j.id = $1 AND j.rebuilds NOT IN (0, d.model_version)`, id).Scan(&version)
	if err != nil {
		return false, missingAs(err, nil)
	}
	if err := tx.stopJob(id, cancelled, apierror.Cancelled, fmt.Sprintf("version %d is no longer the active one, so it needs no rebuilding", version)); err != nil {
		return false, err
	}
	// Without its mark, the job holds up no rebuild if the version is activated again.
	return true, tx.exec(`UPDATE jobs SET rebuilds = 0 WHERE id = $1`, id)
}
