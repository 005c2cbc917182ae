package server_test

import (
	"bytes"
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/server/internal/store"
)

func TestADeviceDeletedDuringABackupIsErasedAfterIt(t *testing.T) {
	const receiver = "the receiver that only bob's frames name"
	dir := t.TempDir()
	r := start(t, store.Location{Dir: dir})
	backup := must(sql.Open("sqlite", "file:"+filepath.Join(dir, store.FileName)+"?mode=ro"))
	defer backup.Close()
	snapshot := must(backup.BeginTx(t.Context(), nil))
	check(t, snapshot.QueryRowContext(t.Context(), `SELECT COUNT(*) FROM devices`).Scan(new(int)))

	must(r.enrolRaw(t, &phyauthv1.EnrollRequest{DeviceId: "bob", ReceiverId: receiver, Frames: frames(plainFrame)}))
	r.delete(t, "bob")
	// Reading the database's own file here would drop this process's locks on it.
	erased := func() bool {
		return !bytes.Contains(must(os.ReadFile(filepath.Join(dir, store.FileName+"-wal"))), []byte(receiver))
	}
	if erased() {
		t.Fatal("the log shows nothing of bob even while the backup runs")
	}
	check(t, snapshot.Rollback())
	eventually(t, "bob's frames to leave the log", erased)
}
