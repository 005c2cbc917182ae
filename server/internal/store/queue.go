package store

import "context"

// nowInSQL is the database's clock in microseconds, and leaseEndInSQL 5 s later. Replicas' own clocks may differ.
func (s *Store) nowInSQL() string {
	if s.postgres {
		return `CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1e6 AS BIGINT)`
	}
	return `CAST(unixepoch('subsec') * 1e6 AS BIGINT)`
}

func (s *Store) leaseEndInSQL() string { return s.nowInSQL() + ` + 5000000` }

// ClaimJob leases the oldest job that is queued, or whose worker has died. The job is nil if there is none.
// [Store.ReportProgress] renews the lease.
func (s *Store) ClaimJob(ctx context.Context) (Job, error) {
	next := `SELECT id FROM jobs WHERE finish_time = 0 AND lease_end < ` + s.nowInSQL() + ` ORDER BY id LIMIT 1`
	// An idle worker only reads, and so holds up no writer.
	id, err := value[int64](ctx, s, next)
	if id == 0 {
		return Job{}, err
	}
	return change(ctx, s, func(tx *transaction) (Job, error) {
		claim := `UPDATE jobs SET state = $1, attempts = attempts + 1, lease_end = ` + s.leaseEndInSQL() + ` WHERE id = (` + next + `) RETURNING id`
		if err := tx.row(claim, running).Scan(&id); err != nil {
			return Job{}, missingAs(err, nil)
		}
		return tx.job(id)
	})
}

// ReleaseJob queues a claimed job again, and does not count the attempt.
func (s *Store) ReleaseJob(ctx context.Context, id int64) error {
	return s.exec(ctx, `UPDATE jobs SET state = $1, attempts = attempts - 1, lease_end = 0, epoch = 0 WHERE id = $2 AND finish_time = 0`, queued, id)
}

// EndLeases frees the jobs of an SQLite folder's last server, which the folder's lock shows to be gone.
func (s *Store) EndLeases(ctx context.Context) error {
	if s.postgres {
		return nil
	}
	return s.exec(ctx, `UPDATE jobs SET lease_end = 0 WHERE finish_time = 0`)
}

// CheckWritable returns the error that any write would now get.
func (s *Store) CheckWritable(ctx context.Context) error {
	return s.write(ctx, func(*transaction) error { return nil })
}
