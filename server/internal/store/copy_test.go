package store

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestCopyKnowsEveryTable(t *testing.T) {
	s, err := Open(t.Context(), Location{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	tables, err := fetch(t.Context(), s, func(tx *transaction) ([]string, error) {
		return collect(tx, scanValue[string], `SELECT name FROM sqlite_schema WHERE type = 'table'
			AND name NOT LIKE 'goose%' AND name NOT LIKE 'sqlite%' ORDER BY name`)
	})
	var copied []string
	for _, table := range copiedTables {
		copied = append(copied, table.name)
	}
	if slices.Sort(copied); err != nil || !slices.Equal(copied, tables) {
		t.Fatalf("a backup holds %v, and the schema %v (%v)", copied, tables, err)
	}
}

// Root may write anywhere, so this also looks for the files that a reader would have had to create.
func TestACopyCanBeRestoredFromAReadOnlyFolder(t *testing.T) {
	live, saved := Location{Dir: t.TempDir()}, Location{Dir: t.TempDir()}
	s, err := Open(t.Context(), live)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if err := errors.Join(Copy(t.Context(), live, saved), os.Chmod(saved.Dir, 0o500)); err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(Copy(t.Context(), saved, Location{Dir: t.TempDir()}), os.Chmod(saved.Dir, 0o700)); err != nil {
		t.Fatal(err)
	}
	if created, err := filepath.Glob(filepath.Join(saved.Dir, FileName+"-*")); err != nil || len(created) > 0 {
		t.Fatalf("restoring wrote %v (%v)", created, err)
	}
}
