// Package store keeps devices, frames, models, jobs and the audit trail in SQLite or PostgreSQL.
//
// On both, writes take turns: each is one short transaction that raises a revision, which replicas
// follow with [Store.Changes]. Every error of an open store is a [Refusal], a [Failure] or the context's.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite" // registers the driver
)

// FileName is that of the SQLite database in a data folder.
const FileName = "phyauth.db"

const (
	lockName        = "phyauth.lock"
	readConnections = 8
	postgresWriters = 4
	connectTimeout  = 10 * time.Second
	// busyTimeout is how long SQLite waits for a lock.
	busyTimeout = 5 * time.Second
)

// Location names a database.
type Location struct {
	// URL is that of a PostgreSQL database. If it is empty, SQLite is used.
	URL string
	// Dir is the data folder that holds the SQLite database.
	Dir string
}

// Store is an open database. It is safe for concurrent use.
type Store struct {
	postgres bool
	// With SQLite the writer is one connection, and the reader a pool that never waits for it.
	writer, reader *sql.DB
	folderLock     *flock.Flock
	// unerased is set while SQLite's files may hold bytes of a deleted device.
	unerased atomic.Bool
}

// Open opens a database, creating or migrating it as needed. It refuses one written by a newer
// version, and an SQLite folder that another process has open.
func Open(ctx context.Context, location Location) (*Store, error) {
	return open(ctx, location, int64(len(migrationNames)))
}

func open(ctx context.Context, location Location, schema int64) (_ *Store, err error) {
	s := &Store{}
	defer func() {
		if err != nil {
			_ = s.Close() // err is the one to report
		}
	}()
	if location.URL == "" {
		if err := s.lockFolder(location.Dir); err != nil {
			return nil, err
		}
		s.unerased.Store(true) // the last server may have stopped before it could erase
	}
	if err := s.connect(location); err != nil {
		return nil, err
	}
	if err := s.migrate(ctx, schema); err != nil {
		return nil, fmt.Errorf("opening the database: %w", err)
	}
	return s, nil
}

func (s *Store) lockFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("creating the data folder: %w", err)
	}
	s.folderLock = flock.New(filepath.Join(dir, lockName))
	switch locked, err := s.folderLock.TryLock(); {
	case err != nil:
		return fmt.Errorf("locking the data folder: %w", err)
	case !locked:
		return fmt.Errorf("the data folder %s is in use by another server; stop it, choose another folder with --data, "+
			"or let both share PostgreSQL with --database", dir)
	}
	// SQLite would create a file that everyone can read.
	file, err := os.OpenFile(filepath.Join(dir, FileName), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return fmt.Errorf("opening the database: %w", err)
	}
	return file.Close()
}

// connect prepares the pools, which open their connections when first used.
func (s *Store) connect(location Location) (err error) {
	if location.URL != "" {
		config, err := pgx.ParseConfig(location.URL)
		if err != nil {
			return errors.New("the database URL is malformed; write postgres://USER:PASSWORD@HOST/DATABASE, or omit it to use SQLite")
		}
		config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
		if config.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement {
			config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe // named statements do not survive a pooler such as PgBouncer
		}
		// Writers queue for one row, so they get a pool that cannot starve the readers.
		s.postgres, s.writer, s.reader = true, stdlib.OpenDB(*config), stdlib.OpenDB(*config)
		setPoolSize(s.writer, postgresWriters)
		setPoolSize(s.reader, readConnections)
		return nil
	}
	path := &url.URL{Path: filepath.ToSlash(filepath.Join(location.Dir, FileName))}
	source := fmt.Sprintf("file:%s?_pragma=busy_timeout(%d)", path.EscapedPath(), busyTimeout.Milliseconds())
	s.writer, err = sql.Open("sqlite", source+"&_txlock=immediate&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"+
		"&_pragma=foreign_keys(1)&_pragma=secure_delete(1)&_pragma=journal_size_limit(67108864)")
	if err != nil {
		return err
	}
	setPoolSize(s.writer, 1)
	if s.reader, err = sql.Open("sqlite", source+"&mode=ro"); err != nil {
		return err
	}
	setPoolSize(s.reader, readConnections)
	return nil
}

func setPoolSize(pool *sql.DB, connections int) {
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
}

// Close releases the database and the folder.
func (s *Store) Close() error {
	var errs []error
	// The writer goes last, since only it can fold SQLite's log into the file.
	for _, pool := range []*sql.DB{s.reader, s.writer} {
		if pool != nil {
			errs = append(errs, pool.Close())
		}
	}
	if s.folderLock != nil {
		errs = append(errs, s.folderLock.Close())
	}
	return errors.Join(errs...)
}
