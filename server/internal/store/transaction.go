package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// transactionTimeout ends the wait for a database that has gone silent. It is ample for the
// largest enrolment.
const transactionTimeout = 2 * time.Minute

// transaction is a snapshot to read, or a turn to write.
type transaction struct {
	ctx context.Context
	sql *sql.Tx
	// revision and now stamp what a write changes.
	revision int64
	now      int64
	// failed is the error of a statement. No other may follow it, since SQLite may have rolled back and would commit each alone.
	failed error
}

// read runs body on one snapshot.
func (s *Store) read(ctx context.Context, body func(*transaction) error) error {
	bounded, cancel := context.WithTimeout(ctx, transactionTimeout)
	defer cancel()
	return explain(ctx, transact(bounded, s.reader, snapshot, body))
}

var (
	snapshot = &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead}
	// A writer must see what those before it committed while it waited, whatever the database's default.
	writing = &sql.TxOptions{Isolation: sql.LevelReadCommitted}
)

// write runs body while no other writer runs, on any replica, and commits if it returns nil.
func (s *Store) write(ctx context.Context, body func(*transaction) error) error {
	bounded, cancel := context.WithTimeout(ctx, transactionTimeout)
	defer cancel()
	return explain(ctx, transact(bounded, s.writer, writing, func(tx *transaction) error {
		if s.postgres {
			// A replica that freezes in mid-turn must not stop the others for long.
			if err := tx.exec(`SET LOCAL idle_in_transaction_session_timeout = '10s'`); err != nil {
				return err
			}
		}
		if err := tx.row(`UPDATE counters SET revision = revision + 1 RETURNING revision`).Scan(&tx.revision); err != nil {
			return err
		}
		tx.now = time.Now().UnixMicro()
		err := tx.exec(`INSERT INTO revision_times VALUES ($1, $2) ON CONFLICT (slot) DO UPDATE SET write_time = $2`, tx.revision%keptRevisions, tx.now)
		if err != nil {
			return err
		}
		return body(tx)
	}))
}

func transact(ctx context.Context, pool *sql.DB, options *sql.TxOptions, body func(*transaction) error) error {
	tx, err := pool.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // fails only once the transaction has ended
	if err := body(&transaction{ctx: ctx, sql: tx}); err != nil {
		return err
	}
	return tx.Commit()
}

// fetch is [Store.read] for a body with a result.
func fetch[T any](ctx context.Context, s *Store, body func(*transaction) (T, error)) (result T, err error) {
	err = s.read(ctx, func(tx *transaction) (err error) {
		result, err = body(tx)
		return err
	})
	return result, err
}

// change is [Store.write] for a body with a result.
func change[T any](ctx context.Context, s *Store, body func(*transaction) (T, error)) (result T, err error) {
	err = s.write(ctx, func(tx *transaction) (err error) {
		result, err = body(tx)
		return err
	})
	return result, err
}

// exec is [Store.write] for one statement.
func (s *Store) exec(ctx context.Context, query string, args ...any) error {
	return s.write(ctx, func(tx *transaction) error { return tx.exec(query, args...) })
}

// value is [Store.read] for one value. It is zero if the query finds no row.
func value[T any](ctx context.Context, s *Store, query string, args ...any) (T, error) {
	return fetch(ctx, s, func(tx *transaction) (found T, err error) {
		err = tx.row(query, args...).Scan(&found)
		return found, missingAs(err, nil)
	})
}

func (tx *transaction) exec(query string, args ...any) error { return tx.execOr(nil, query, args...) }

// execOr is exec that returns ifNone when the statement touches no row.
func (tx *transaction) execOr(ifNone error, query string, args ...any) error {
	var result sql.Result
	if tx.failed == nil {
		result, tx.failed = tx.sql.ExecContext(tx.ctx, query, args...)
	}
	if tx.failed != nil {
		return tx.failed
	}
	if rows, err := result.RowsAffected(); err != nil || rows > 0 {
		return err
	}
	return ifNone
}

// insertBatch is how many rows share a statement, and so a round trip.
const insertBatch = 32

func (tx *transaction) insert(table string, columns []string, rows [][]any) error {
	for batch := range slices.Chunk(rows, insertBatch) {
		var (
			tuples []string
			args   []any
		)
		for _, row := range batch {
			places := make([]string, len(row))
			for i := range row {
				places[i] = "$" + strconv.Itoa(len(args)+i+1)
			}
			tuples, args = append(tuples, "("+strings.Join(places, ", ")+")"), append(args, row...)
		}
		if err := tx.exec("INSERT INTO "+table+" ("+strings.Join(columns, ", ")+") VALUES "+strings.Join(tuples, ", "), args...); err != nil {
			return err
		}
	}
	return nil
}

func (tx *transaction) row(query string, args ...any) *sql.Row {
	return tx.sql.QueryRowContext(tx.ctx, query, args...)
}

func (tx *transaction) each(visit func(*sql.Rows) error, query string, args ...any) error {
	rows, err := tx.sql.QueryContext(tx.ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

func collect[T any](tx *transaction, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	var items []T
	err := tx.each(func(rows *sql.Rows) error {
		item, err := scan(rows)
		items = append(items, item)
		return err
	}, query, args...)
	return items, err
}

func scanValue[T any](rows *sql.Rows) (value T, err error) {
	err = rows.Scan(&value)
	return value, err
}

// only returns the item that a query by key has found, or its error, or else missing.
func only[T any](items []T, err, missing error) (T, error) {
	if err != nil || len(items) == 0 {
		return *new(T), cmp.Or(err, missing)
	}
	return items[0], nil
}

// missingAs replaces the error of a query that found no row.
func missingAs(err, missing error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return missing
	}
	return err
}

func timestamp(micros int64) *timestamppb.Timestamp {
	if micros == 0 {
		return nil
	}
	return timestamppb.New(time.UnixMicro(micros))
}

func checksum(data []byte) int64 { return int64(xxhash.Sum64(data)) }
