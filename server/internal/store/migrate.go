package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"text/template"
	"time"

	"github.com/pressly/goose/v3"
)

// migrationFiles are templates, for the few places where the dialects differ. A released one is
// never edited.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

var migrationNames, _ = fs.Glob(migrationFiles, "migrations/*.sql") // the pattern is well formed

const (
	// cohortSchema added the samples and the models' formats.
	cohortSchema = 2
	// proofSchema added mobile devices, and the time up to which each has been judged.
	proofSchema = 3
	// leaseSchema added the jobs' leases and the revisions' times.
	leaseSchema   = 4
	stagingSchema = 5
)

// ErrNewerVersion marks a database that this version must not touch.
var ErrNewerVersion = errors.New("it was written by a newer version of phyauth")

// migrationLock is the PostgreSQL advisory lock that replicas take turns with: "phyauth" in ASCII.
const migrationLock = 0x70687961757468

func (s *Store) migrate(ctx context.Context, schema int64) error {
	dialect := goose.DialectSQLite3
	if s.postgres {
		dialect = goose.DialectPostgres
		turn, err := s.reader.BeginTx(ctx, writing)
		if err != nil {
			return err
		}
		defer func() { _ = turn.Rollback() }() // releases the lock
		if _, err := turn.ExecContext(ctx, `SELECT pg_advisory_xact_lock($1)`, int64(migrationLock)); err != nil {
			return err
		}
	}
	migrations, err := s.migrations()
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, s.writer, nil, goose.WithGoMigrations(migrations...))
	if err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if newest := max(stored, schema); newest > known {
		return fmt.Errorf("%w (schema %d, and this one knows %d); run that version, or restore an older backup", ErrNewerVersion, newest, known)
	}
	_, err = provider.UpTo(ctx, schema)
	return err
}

func (s *Store) migrations() ([]*goose.Migration, error) {
	migrations := make([]*goose.Migration, len(migrationNames))
	for i, name := range migrationNames {
		var statements strings.Builder
		if err := template.Must(template.ParseFS(migrationFiles, name)).Execute(&statements, struct{ Postgres bool }{s.postgres}); err != nil {
			return nil, err
		}
		migrations[i] = goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			if _, err := tx.ExecContext(ctx, statements.String()); err != nil {
				return err
			}
			return (&transaction{ctx: ctx, sql: tx}).backfill(int64(i), int64(i+1))
		}}, nil)
	}
	return migrations, nil
}

// backfill derives what a later schema holds from rows that an earlier one wrote.
func (tx *transaction) backfill(from, to int64) error {
	if from < proofSchema && to >= proofSchema {
		// No such time was kept, so any frame may have been judged.
		if err := tx.exec(`UPDATE devices SET judged_until = $1 WHERE holder <> 0`, time.Now().UnixMicro()); err != nil {
			return err
		}
	}
	if from < cohortSchema && to >= cohortSchema {
		return tx.sampleStoredFrames()
	}
	return nil
}

func (tx *transaction) schema() (version int64, err error) {
	err = tx.row(`SELECT MAX(version_id) FROM goose_db_version`).Scan(&version)
	return version, err
}
