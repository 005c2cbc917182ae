package e2e

import (
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/phyauth/phyauth/api/apierror"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/capturetest"
	"github.com/phyauth/phyauth/internal/pki"
	"github.com/phyauth/phyauth/internal/pki/pkitest"
)

// dataDir is the user's default data folder.
func (u *user) dataDir() string { return u.path(".phyauth") }

// issue returns a new certificate from the user's default authority.
func (u *user) issue(name string, role pki.Role) pki.Files {
	u.t.Helper()
	u.run("phyauth", "cert", "issue", name, "--role", string(role))
	return pki.FilesOf(u.dir, name)
}

func grpcurlAs(files pki.Files, args ...string) []string {
	return append([]string{"-cacert", files.CA, "-cert", files.Cert, "-key", files.Key}, args...)
}

func clientAs(t *testing.T, files pki.Files, addresses ...string) *phyauth.Client {
	t.Helper()
	identity, err := pki.ClientTLS(files)
	if err != nil {
		t.Fatal(err)
	}
	client, err := phyauth.New(phyauth.Config{Servers: addresses, TLS: identity})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client
}

func TestADefaultServerRefusesWhoeverItShould(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	metrics := freeAddress(t)
	server := u.serve("--metrics", metrics)
	admin := pki.FilesOf(u.dataDir(), pki.AdminName)
	const supi = "imsi-001010123456789"
	ask := []string{"-d", `{"deviceId":"` + supi + `"}`, server.address, "phyauth.v1.AuthService/GetStanding"}
	wantText(t, u.run("grpcurl", grpcurlAs(admin, ask...)...), "STANDING_REASON_UNKNOWN")
	wantText(t, u.run("phyauth", "health"), "serving")

	foreign := pkitest.New(t).Issue(pki.Request{Name: "admin", Role: pki.Admin})
	foreign.CA = admin.CA
	authority, err := pki.OpenAuthority(u.dataDir())
	if err != nil {
		t.Fatal(err)
	}
	expired, err := authority.Issue(pki.Request{Name: "old", Role: pki.Admin, Lifetime: -time.Minute}, u.dir)
	if err != nil {
		t.Fatal(err)
	}
	// A refused client sees only a closed connection, and keeps dialling until its time is up.
	for _, flags := range [][]string{{"-plaintext"}, {"-cacert", admin.CA}, grpcurlAs(foreign), grpcurlAs(expired)} {
		refused := u.start("grpcurl", slices.Concat(flags, []string{"-connect-timeout", "4"}, ask)...)
		defer func() {
			if refused.wait() == 0 || strings.Contains(refused.output(), "STANDING") {
				t.Errorf("grpcurl %q was served: %s", flags, refused.output())
			}
		}()
	}

	gate := u.issue("edge", pki.Gate)
	u.run("grpcurl", grpcurlAs(gate, ask...)...)
	watch := u.start("phyauth", "standing", supi, "--watch", "--ca", gate.CA, "--cert", gate.Cert, "--key", gate.Key)
	watch.await("unknown")
	u.run("phyauth", "cert", "revoke", "edge")
	wantText(t, u.fail("grpcurl", grpcurlAs(gate, ask...)...), "Unauthenticated", "is revoked")
	watch.await("is revoked")
	wantText(t, u.fail("grpcurl", grpcurlAs(u.issue("ap", pki.Capture), ask...)...), "PermissionDenied", "the role capture may not")
	wantText(t, u.run("phyauth", "cert", "list"), "revoked", "expired", "valid")

	for _, entry := range []string{"revoke-certificate", "the role capture may not", "does not look like a TLS handshake", "provide a certificate", "has expired"} {
		eventually(t, "the audit entry "+entry, func() bool { return strings.Contains(u.run("phyauth", "audit"), entry) })
	}
	response, err := http.Get("http://" + metrics + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	wantText(t, string(page), `phyauth_refusals_total{reason="permission_denied"} 1`, `phyauth_standings_total{reason="unknown"}`)

	server.stop()
	if strings.Contains(server.output(), supi) {
		t.Errorf("a whole SUPI is in the log:\n%s", server.output())
	}
	restarted := u.serve()
	wantText(t, u.fail("grpcurl", grpcurlAs(gate, restarted.address, "list")...), "is revoked")
	old := &tls.Config{MaxVersion: tls.VersionTLS12, NextProtos: []string{"h2"}}
	if _, err := tls.Dial("tcp", restarted.address, old); err == nil || !strings.Contains(err.Error(), "protocol version") {
		t.Errorf("TLS 1.2: %v", err)
	}
}

func TestAnOperatorsOwnAuthorityAndLimits(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	openssl := func(name, subject string, flags ...string) pki.Files {
		u.run("openssl", append([]string{"req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-384",
			"-subj", subject, "-out", name + ".crt", "-keyout", name + ".key"}, flags...)...)
		return pki.FilesOf(u.dir, name)
	}
	openssl("ca", "/CN=Example")
	signed := []string{"-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"}
	own := openssl("own", "/CN=auth", append(signed, "-addext", "subjectAltName=IP:127.0.0.1")...)
	admin := openssl("jo", "/CN=jo/OU=phyauth-admin", append(signed, "-set_serial", "7")...)
	address := u.serve("--tls-ca", own.CA, "--tls-cert", own.Cert, "--tls-key", own.Key, "--limit-message-bytes", "100").address

	asAdmin := []string{"--ca", admin.CA, "--cert", admin.Cert, "--key", admin.Key}
	u.run("phyauth", append([]string{"devices"}, asAdmin...)...)
	wantText(t, u.fail("phyauth", append([]string{"standing", strings.Repeat("x", 101)}, asAdmin...)...), "100")
	wantText(t, u.fail("grpcurl", grpcurlAs(openssl("printer", "/CN=printer/OU=admin", signed...), address, "list")...), "names no role")
	wantText(t, u.run("phyauth", append([]string{"cert", "revoke", admin.Cert}, asAdmin...)...), "revoked 07")
	wantText(t, u.fail("grpcurl", grpcurlAs(admin, address, "list")...), "is revoked")
}

func TestPlaintextIsServedOnLoopbackOnly(t *testing.T) {
	t.Parallel()
	wantText(t, newUser(t).fail("phyauth", "serve", "--dev", "--listen", ":0"), "loopback")
}

// expectedRoles is written apart from the server's own table, so that a change to either shows.
var expectedRoles = map[string]string{
	"AuthService.Authenticate":       "admin core capture",
	"AuthService.AuthenticateStream": "admin core capture",
	"AuthService.Anchor":             "admin core",
	"AuthService.ListTracks":         "admin",
	"AuthService.WatchTracks":        "admin",
	"AuthService.WatchFleet":         "admin",
	"AuthService.WatchChallenges":    "admin core",
	"AuthService.GetStanding":        "admin core gate",
	"AuthService.WatchStanding":      "admin core gate",
	"AuthService.Resolve":            "admin core capture gate",
	"AuthService.Enroll":             "admin",
	"AuthService.Train":              "admin",

	"RegistryService.GetDevice":               "admin",
	"RegistryService.ListDevices":             "admin",
	"RegistryService.AddAlias":                "admin core",
	"RegistryService.RemoveAlias":             "admin core",
	"RegistryService.SetMobile":               "admin",
	"RegistryService.RevokeDevice":            "admin",
	"RegistryService.ReinstateDevice":         "admin",
	"RegistryService.DeleteDevice":            "admin",
	"RegistryService.ListModels":              "admin",
	"RegistryService.ActivateModel":           "admin",
	"RegistryService.ExportModel":             "admin",
	"RegistryService.GetJob":                  "admin",
	"RegistryService.ListJobs":                "admin",
	"RegistryService.CancelJob":               "admin",
	"RegistryService.RevokeCertificate":       "admin",
	"RegistryService.ListRevokedCertificates": "admin gate",
	"RegistryService.ListAuditEvents":         "admin",

	"Health.Check":                          "admin core capture gate",
	"Health.List":                           "admin core capture gate",
	"Health.Watch":                          "admin core capture gate",
	"ServerReflection.ServerReflectionInfo": "admin core capture gate",
}

func TestEveryRPCHasAnExpectedResultForEachRole(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	address := u.serve().address
	clients := map[pki.Role]*phyauth.Client{}
	for _, role := range append(pki.CallerRoles(), pki.SAE) {
		clients[role] = clientAs(t, u.issue("a-"+string(role), role), address)
	}
	list := func(service ...string) []string {
		args := grpcurlAs(pki.FilesOf(u.dataDir(), pki.AdminName), append([]string{address, "list"}, service...)...)
		return strings.Fields(u.run("grpcurl", args...))
	}
	walked := map[string]bool{}
	for _, service := range list() {
		for _, method := range list(service) {
			name := method[strings.LastIndex(service, ".")+1:]
			roles, expected := expectedRoles[name]
			if walked[name] = true; !expected {
				t.Errorf("%s has no expected result", method)
			}
			for role, client := range clients {
				err := callEmpty(t, client, "/"+service+"/"+strings.TrimPrefix(method, service+"."))
				denied := apierror.ReasonOf(err) == apierror.PermissionDenied
				handled := slices.Contains([]codes.Code{codes.OK, codes.InvalidArgument, codes.NotFound}, status.Code(err))
				if allowed := slices.Contains(strings.Fields(roles), string(role)); allowed && !handled || !allowed && !denied {
					t.Errorf("%s as %s: got %v; it is for %q", method, role, err, roles)
				}
			}
		}
	}
	if len(walked) != len(expectedRoles) {
		t.Errorf("reflection listed %d of the %d expected methods", len(walked), len(expectedRoles))
	}
}

// callEmpty sends one empty message to a method of any kind, and returns the first answer's error.
func callEmpty(t *testing.T, client *phyauth.Client, method string) error {
	stream, err := client.Conn().NewStream(t.Context(), &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method)
	if err != nil {
		return err
	}
	_, _ = stream.SendMsg(&emptypb.Empty{}), stream.CloseSend() // RecvMsg has the status
	if header, _ := stream.Header(); header != nil && strings.HasSuffix(method, "/WatchChallenges") {
		return nil // it would wait for a device
	}
	if err := stream.RecvMsg(&emptypb.Empty{}); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func TestTheRoleCoreKeepsRNTIsAndNoOtherAliases(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	address := u.serve().address
	u.writeCapture("bob.csv", capturetest.Frames(legacyTones, 10, 1))
	u.run("phyauth", "enroll", "bob", "bob.csv", "--no-train")
	u.run("phyauth", "devices", "alias", "bob", "sae-bob")
	core := clientAs(t, u.issue("amf", pki.Core), address).Registry()

	for _, name := range []string{"sae-bob", "imsi-001010000000001", "02:00:00:00:00:0b", "rnti-0x10000", "rnti-0x4601x"} {
		_, adding := core.AddAlias(t.Context(), &phyauthv1.AddAliasRequest{DeviceId: "bob", Alias: name})
		_, removing := core.RemoveAlias(t.Context(), &phyauthv1.RemoveAliasRequest{DeviceId: "bob", Alias: name})
		if apierror.ReasonOf(adding) != apierror.PermissionDenied || apierror.ReasonOf(removing) != apierror.PermissionDenied {
			t.Errorf("%s: adding gave %v, and removing %v", name, adding, removing)
		}
	}
	for range 3 {
		added, err := core.AddAlias(t.Context(), &phyauthv1.AddAliasRequest{DeviceId: "sae-bob", Alias: "RNTI-17921", ReceiverId: "gnb-1"})
		if err != nil || !proto.Equal(added.GetDevice(), &phyauthv1.Device{Id: "bob"}) {
			t.Fatalf("got %v, %v; want the device's name alone", added, err)
		}
	}
	if _, err := core.RemoveAlias(t.Context(), &phyauthv1.RemoveAliasRequest{DeviceId: "bob", Alias: "rnti-0x4601", ReceiverId: "gnb-1"}); err != nil {
		t.Fatal(err)
	}
	trail := u.run("phyauth", "audit", "bob")
	if strings.Count(trail, "added rnti-0x4601 gnb-1") != 1 || strings.Count(trail, "removed rnti-0x4601 gnb-1") != 1 {
		t.Errorf("want one entry for each change, and none for a renewal:\n%s", trail)
	}
}

func TestCertLosesNoKeyAndRevokesNothingInVain(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	files := u.issue("bob", pki.SAE)
	key, _ := os.ReadFile(files.Key)
	wantText(t, u.fail("phyauth", "cert", "issue", "bob", "--role", "core"), "--replace")
	if now, _ := os.ReadFile(files.Key); string(now) != string(key) {
		t.Error("the key was overwritten")
	}
	u.issue("listener", pki.Server)
	wantText(t, u.fail("phyauth", "cert", "revoke", "listener"), "role server cannot be revoked")
	wantText(t, u.fail("phyauth", "cert", "revoke", "face"), "no name issued")
	wantText(t, u.run("phyauth", "cert", "list"), "bob", "unknown")
}

func TestSecurityPage(t *testing.T) {
	t.Parallel()
	wantText(t, newUser(t).followPage("docs/security.md"), "phyauth.v1.AuthService", "revoked", "revoke-certificate", "serving")
}
