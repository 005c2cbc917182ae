package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// copiedTables lists every table of the schema, each after those that it refers to, with the
// condition for the rows worth copying and the schema that added it.
var copiedTables = []struct {
	name, rows string
	since      int64
}{
	{name: "counters"},
	{name: "revision_times", since: leaseSchema},
	{name: "devices"},
	{name: "deleted_devices"},
	{name: "aliases"},
	{name: "uploads", rows: "WHERE device IS NOT NULL"},
	{name: "enrolled_frames", rows: "WHERE upload IN (SELECT id FROM uploads WHERE device IS NOT NULL)"},
	{name: "anchored_frames"},
	{name: "samples", since: cohortSchema},
	{name: "networks"},
	{name: "active_networks"},
	{name: "models"},
	{name: "model_formats", since: cohortSchema},
	{name: "jobs"},
	{name: "staged_models", rows: "WHERE FALSE", since: stagingSchema},
	{name: "revoked_certificates"},
	{name: "audit_events"},
}

// ErrNotEmpty is the error of [Copy] for a target that holds data.
var ErrNotEmpty = errors.New("the target database already holds data; choose an empty one")

// Copy copies one moment of a database, which servers may be using, into an empty one of either
// kind: all of it or nothing. Unfinished jobs run again there.
func Copy(ctx context.Context, from, to Location) error {
	source := &Store{}
	defer source.Close()
	if from.URL == "" {
		if _, err := os.Stat(filepath.Join(from.Dir, FileName)); err != nil {
			return fmt.Errorf("%s is no data folder: %w", from.Dir, err)
		}
	}
	if err := source.connect(from); err != nil {
		return err
	}
	return transact(ctx, source.reader, snapshot, func(in *transaction) error {
		schema, err := in.schema()
		if err != nil {
			return fmt.Errorf("reading the database: %w", err)
		}
		// The copy takes the source's schema, and is brought up to date when a server opens it.
		target, err := open(ctx, to, schema)
		if err != nil {
			return err
		}
		err = transact(ctx, target.writer, writing, func(out *transaction) error { return fill(out, in, schema) })
		if err == nil && !target.postgres {
			// In WAL mode, which a server turns on again, even a reader must be able to write to the folder.
			_, err = target.writer.ExecContext(ctx, `PRAGMA journal_mode = DELETE`)
		}
		return errors.Join(err, target.Close())
	})
}

func fill(out, in *transaction, schema int64) error {
	err := out.execOr(ErrNotEmpty, `DELETE FROM counters WHERE last_job = 0 AND last_event = 0 AND NOT EXISTS
		(SELECT revision FROM devices UNION ALL SELECT revision FROM revoked_certificates UNION ALL SELECT version FROM networks)`)
	if err != nil {
		return err
	}
	reached, err := out.schema()
	if err == nil && reached >= leaseSchema {
		err = out.exec(`DELETE FROM revision_times`)
	}
	if err != nil {
		return err
	}
	for _, table := range copiedTables {
		if table.since > schema {
			continue
		}
		if err := copyTable(out, in, table.name, table.rows); err != nil {
			return fmt.Errorf("copying %s: %w", table.name, err)
		}
	}
	// A server may have opened the empty target before, and no migration will then run on these rows.
	return out.backfill(schema, reached)
}

func copyTable(out, in *transaction, table, condition string) error {
	var (
		columns []string
		batch   [][]any
		size    int
	)
	err := in.each(func(rows *sql.Rows) error {
		types, err := rows.ColumnTypes()
		if err != nil {
			return err
		}
		columns = columns[:0]
		row, targets := make([]any, len(types)), make([]any, len(types))
		for i, column := range types {
			columns, targets[i] = append(columns, column.Name()), &row[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		for i, value := range row {
			if blob, ok := value.([]byte); ok {
				size, row[i] = size+len(blob), append([]byte{}, blob...) // SQLite reads an empty blob as nil
			} else if types[i].DatabaseTypeName() == "BOOLEAN" {
				row[i] = value == true || value == int64(1) // SQLite keeps booleans as integers
			}
		}
		if batch = append(batch, row); len(batch) == insertBatch || size > chunkBytes {
			err, batch, size = out.insert(table, columns, batch), nil, 0
		}
		return err
	}, "SELECT * FROM "+table+" "+condition)
	if err != nil {
		return err
	}
	return out.insert(table, columns, batch)
}
