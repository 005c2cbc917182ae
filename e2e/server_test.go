package e2e

import (
	"strings"
	"testing"

	"google.golang.org/grpc"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/internal/storetest"
)

func TestABackupOfARunningServerRestoresWhole(t *testing.T) {
	t.Parallel()
	for name, databases := range map[string]func(testing.TB) (from, to string){
		"sqlite":               func(testing.TB) (string, string) { return "", "" },
		"sqlite to postgres":   func(t testing.TB) (string, string) { return "", storetest.Postgres(t) },
		"postgres to postgres": func(t testing.TB) (string, string) { return storetest.Postgres(t), storetest.Postgres(t) },
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			from, to := databases(t)
			original := u.serve("--database", from)
			u.run("phyauth", "simulate", "wifi-still", "--out", "room", "--set", "enrolment=1", "--set", "duration=0.2", "--set", "tones=56")
			u.run("phyauth", "enroll", "bob", "room/enroll.npz")
			describe := func() string {
				return u.run("phyauth", "devices", "list") + u.run("phyauth", "jobs", "list") + u.run("phyauth", "cert", "list") +
					u.run("phyauth", "authenticate", "bob", "room/legit.npz", "room/impostor.npz", "--json")
			}
			before := describe()
			u.run("phyauth", "backup", "saved", "--database", from)
			wantText(t, u.fail("phyauth", "backup", "saved", "--database", from), "not empty")
			wantText(t, u.fail("phyauth", "restore", "saved", "--database", from), map[bool]string{true: "in use", false: "already holds data"}[from == ""])
			u.run("phyauth", "devices", "revoke", "bob")
			if code := original.stop(); code != 0 {
				t.Errorf("SIGTERM gave exit code %d", code)
			}

			// The old admin certificate is good for the restored server.
			u.run("phyauth", "restore", "saved", "--data", "restored", "--database", to)
			u.serve("--data", "restored", "--database", to)
			if after := describe(); after != before {
				t.Errorf("before the backup:\n%s\nafter the restore:\n%s", before, after)
			}
		})
	}
}

func TestAFolderInUseOrOfANewerVersionIsRefused(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	first := u.serve("--dev", "--data", "data")
	again := []string{"serve", "--dev", "--listen", "127.0.0.1:0", "--data", "data"}
	wantText(t, u.fail("phyauth", again...), "in use by another server", "--database")
	first.stop()
	storetest.Exec(t, storetest.Location{Dir: u.path("data")}, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (1000, TRUE)`)
	wantText(t, u.fail("phyauth", again...), "newer version of phyauth")
	wantText(t, u.fail("phyauth", "backup", "saved", "--data", "absent"), "no data folder")
}

func TestTheOperationsPage(t *testing.T) {
	t.Parallel()
	wantPatterns(t, newUser(t).followPage("docs/operations.md"), `backed up.*restored from.*bob +wifi +200 +1 `)
}

func TestTheAPIPage(t *testing.T) {
	t.Parallel()
	const page = "docs/api.md"
	wantPatterns(t, newUser(t).followPage(page), `"framesAdded": 1.*"aa:bb:cc:dd:ee:ff".*STANDING_REASON_UNTRAINED.*ERROR_REASON_TOO_FEW_FRAMES`)
	text := readPage(t, page)
	for _, service := range []grpc.ServiceDesc{phyauthv1.AuthService_ServiceDesc, phyauthv1.RegistryService_ServiceDesc} {
		for _, method := range service.Methods {
			wantText(t, text, "`"+method.MethodName+"`")
		}
		for _, stream := range service.Streams {
			wantText(t, text, "`"+stream.StreamName+"`")
		}
	}
	for name, reason := range phyauthv1.ErrorReason_value {
		if reason != 0 {
			wantText(t, text, "`"+strings.TrimPrefix(name, "ERROR_REASON_")+"`")
		}
	}
}
