package store

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// eraseTimeout is how long erasing, and with it every write, waits for readers.
const eraseTimeout = 250 * time.Millisecond

// EraseDeleted removes deleted devices' bytes from SQLite's files. A delete zeroes their pages only
// at the end of the log, so the log must be folded into the file and cut. A long reader, such as a
// backup, prevents that: call this again from time to time, which is free if nothing is left.
func (s *Store) EraseDeleted(ctx context.Context) error {
	if !s.unerased.Swap(false) {
		return nil
	}
	busy, err := s.emptyLog(ctx)
	if busy || err != nil {
		s.unerased.Store(true)
	}
	return explain(ctx, err)
}

func (s *Store) emptyLog(ctx context.Context) (busy bool, err error) {
	connection, err := s.writer.Conn(ctx)
	if err != nil {
		return false, err
	}
	defer connection.Close()
	ctx = context.WithoutCancel(ctx) // the connection must get its timeout back
	waitFor := func(timeout time.Duration) error {
		_, err := connection.ExecContext(ctx, fmt.Sprintf(`PRAGMA busy_timeout = %d`, timeout.Milliseconds()))
		return err
	}
	if err := waitFor(eraseTimeout); err != nil {
		return false, err
	}
	var logged, folded int
	err = connection.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, &logged, &folded)
	return busy, errors.Join(err, waitFor(busyTimeout))
}
