package store

import (
	"cmp"
	"testing"
)

func TestNothingIsWrittenAfterSQLiteHasRolledBack(t *testing.T) {
	s, err := Open(t.Context(), Location{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if err := s.exec(t.Context(), `CREATE TABLE notes (text TEXT NOT NULL)`); err != nil {
		t.Fatal(err)
	}
	// OR ROLLBACK ends the transaction, as a full disk may.
	err = s.write(t.Context(), func(tx *transaction) error {
		return cmp.Or(tx.exec(`INSERT OR ROLLBACK INTO notes VALUES (NULL)`), tx.exec(`INSERT INTO notes VALUES ('alone')`))
	})
	if err == nil {
		t.Fatal("the write succeeded")
	}
	if rows, err := value[int](t.Context(), s, `SELECT count(*) FROM notes`); err != nil || rows != 0 {
		t.Fatalf("%d rows were kept (%v)", rows, err)
	}
}
