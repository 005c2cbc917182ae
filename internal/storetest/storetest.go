// Package storetest gives tests an empty database of each kind.
package storetest

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/phyauth/phyauth/server"
)

// Location names a database.
type Location = server.Location

// PostgresVariable holds the URL of a PostgreSQL server on which tests may create schemas.
const PostgresVariable = "PHYAUTH_TEST_POSTGRES"

// Postgres returns the URL of an empty schema that lasts as long as the test. It skips the test if
// there is no server.
func Postgres(t testing.TB) string {
	t.Helper()
	address := os.Getenv(PostgresVariable)
	if address == "" {
		t.Skipf("%s is not set; run the tests under scripts/with-postgres", PostgresVariable)
	}
	parsed, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	schema := "test_" + strings.ToLower(rand.Text())
	Exec(t, Location{URL: address}, "CREATE SCHEMA "+schema)
	t.Cleanup(func() { Exec(t, Location{URL: address}, "DROP SCHEMA "+schema+" CASCADE") })
	query := parsed.Query()
	query.Set("search_path", schema)
	parsed.RawQuery = query.Encode()
	return parsed.String()
}

// Kinds makes an empty database of each kind, by its name.
var Kinds = map[string]func(testing.TB) Location{
	"sqlite":   func(t testing.TB) Location { return Location{Dir: t.TempDir()} },
	"postgres": func(t testing.TB) Location { return Location{URL: Postgres(t), Dir: t.TempDir()} },
}

// Each runs a test on an empty database of each kind.
func Each(t *testing.T, test func(t *testing.T, location Location)) {
	for name, create := range Kinds {
		t.Run(name, func(t *testing.T) { test(t, create(t)) })
	}
}

// Exec runs a statement behind the back of whoever has the database open.
func Exec(t testing.TB, location Location, statement string, args ...any) {
	t.Helper()
	use(t, location, func(database *sql.DB) error {
		_, err := database.Exec(statement, args...)
		return err
	})
}

// Count counts the rows of a table, which a WHERE clause may follow.
func Count(t testing.TB, location Location, table string) (rows int) {
	t.Helper()
	use(t, location, func(database *sql.DB) error { return database.QueryRow("SELECT COUNT(*) FROM " + table).Scan(&rows) })
	return rows
}

func use(t testing.TB, location Location, body func(*sql.DB) error) {
	t.Helper()
	driver, source := "pgx", location.URL
	if source == "" {
		driver, source = "sqlite", "file:"+location.Dir+"/phyauth.db?_pragma=busy_timeout(60000)"
	}
	database, err := sql.Open(driver, source)
	if err == nil {
		err = errors.Join(body(database), database.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
}

// CloneName is the name of one of the devices that Clone makes.
func CloneName(i int) string { return "clone-" + strconv.Itoa(i) }

// Clone adds count trained devices, each with a copy of the original's model and no frames. It is
// much quicker than training them.
func Clone(t testing.TB, location Location, original string, count int) {
	t.Helper()
	const (
		firstKey int64 = 1 << 40 // beyond any revision
		batch          = 100     // keeps SQLite's log short
	)
	for first := 0; first < count; first += batch {
		Exec(t, location, fmt.Sprintf(`BEGIN;
			UPDATE counters SET revision = revision + 1;
			WITH RECURSIVE numbers (i) AS (SELECT %[3]d UNION ALL SELECT i + 1 FROM numbers WHERE i + 1 < %[4]d)
			INSERT INTO devices (id, name, radio, revision, create_time, model_version)
				SELECT %[2]d + i, 'clone-' || i, radio, counters.revision, create_time, model_version
				FROM numbers, devices, counters WHERE name = '%[1]s';
			INSERT INTO models
				SELECT c.id, m.version, m.recipe, m.network, m.create_time, m.profiles, m.checksum, m.data
				FROM devices c, devices d, models m
				WHERE c.id >= %[2]d + %[3]d AND d.name = '%[1]s' AND m.device = d.id AND m.version = d.model_version;
			INSERT INTO model_formats
				SELECT c.id, f.version, f.format FROM devices c, devices d, model_formats f
				WHERE c.id >= %[2]d + %[3]d AND d.name = '%[1]s' AND f.device = d.id AND f.version = d.model_version;
			COMMIT`, original, firstKey, first, min(first+batch, count)))
	}
}
