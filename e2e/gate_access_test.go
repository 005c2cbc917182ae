package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/phyauth/phyauth/internal/pki"
	"github.com/phyauth/phyauth/simulator/scenario"
)

// saeClient is an SAE that keeps its connections open.
type saeClient struct {
	*http.Client
	site        *keySite
	connections atomic.Int32
}

func (s *keySite) connect(sae string) *saeClient {
	s.t.Helper()
	identity, err := pki.ClientTLS(pki.FilesOf(s.dir, sae))
	if err != nil {
		s.t.Fatal(err)
	}
	client := &saeClient{Client: &http.Client{Transport: &http.Transport{TLSClientConfig: identity}}, site: s}
	s.t.Cleanup(client.CloseIdleConnections)
	return client
}

// get returns the status and the body, or the error.
func (c *saeClient) get(path string) string {
	ctx := httptrace.WithClientTrace(c.site.t.Context(), &httptrace.ClientTrace{ConnectStart: func(_, _ string) { c.connections.Add(1) }})
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+c.site.gate.address+"/api/v1/keys/"+path, nil)
	response, err := c.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s", response.StatusCode, body)
}

func TestARevokedSAECertificateGetsNoKey(t *testing.T) {
	t.Parallel()
	s := newKeySite(t, "wifi-still", scenario.Settings{"rate": "50"})
	audited := map[string]bool{}
	for i, sae := range []string{"sae-bob", "sae-alice"} {
		open := s.connect(sae)
		s.prove(0)
		wantText(t, open.get("peer/enc_keys"), "200 ", "key_ID")
		wantText(t, s.run("phyauth", "cert", "revoke", sae), "revoked")
		for _, client := range []*saeClient{open, s.connect(sae)} {
			wantText(t, client.get("peer/enc_keys"), `401 {"message":"the certificate is revoked"}`)
		}
		if opened := open.connections.Load(); opened != 1 {
			t.Errorf("%s used %d connections, want the one that was open", sae, opened)
		}
		eventually(t, "the refusal in the trail", func() bool {
			withheld := regexp.MustCompile(`key-withheld.*the certificate (\w+) is revoked`).FindAllStringSubmatch(s.run("phyauth", "audit"), -1)
			for _, entry := range withheld {
				audited[entry[1]] = true
			}
			return len(audited) == i+1
		})
		s.run("phyauth", "cert", "issue", sae, "--role", "sae", "--replace")
		s.prove(0)
		wantText(t, s.connect(sae).get("peer/enc_keys"), "200 ", "key_ID")
	}
}

func TestOnlyADeliveredKeyIsAuditedAsAGrant(t *testing.T) {
	t.Parallel()
	s := newKeySite(t, "wifi-still", scenario.Settings{"rate": "50"})
	bob := s.connect("sae-bob")
	s.prove(0)
	wantText(t, bob.get("sae-alice/enc_keys"), "200 ")
	const malformed = 3000
	for sent, lapses := 0, 0; sent < malformed; {
		switch answer := bob.get(fmt.Sprintf("peer-%d/enc_keys?size=7", sent)); {
		case strings.HasPrefix(answer, "400 "):
			sent++
		case strings.Contains(answer, "stale") && lapses < 100:
			lapses++
			s.prove(0)
		default:
			t.Fatal(answer)
		}
	}
	var granted []string
	for event, err := range s.client.AuditEvents(t.Context(), "") {
		if err != nil {
			t.Fatal(err)
		}
		if event.GetAction() == "key-granted" {
			granted = append(granted, fmt.Sprint(event.GetDeviceId(), " ", event.GetCount(), " ", event.GetDetail()))
		}
	}
	if len(granted) != 1 || granted[0] != "bob 1 anchored: enc_keys for sae-alice" {
		t.Errorf("%d grants, want one: %.300q", len(granted), strings.Join(granted, "; "))
	}
	wantText(t, s.run("phyauth", "audit", "--limit", "0"), "unknown sae-bob: enc_keys for sae-alice")
}

func TestRotatingTheGatesCertificateLosesNoCall(t *testing.T) {
	t.Parallel()
	metrics := freeAddress(t)
	// With no grace, a wired SAE needs phyauth's answer to every call, as a device does.
	s := newGate(t, "--wired-grace", "0s", "--metrics", metrics)
	old, err := pki.ReadCertificate(s.path("gate.crt"))
	if err != nil {
		t.Fatal(err)
	}
	var callers sync.WaitGroup
	var served atomic.Int64
	var done atomic.Bool
	stop := func() { done.Store(true); callers.Wait() }
	defer stop()
	for range 4 {
		alice := s.connect("sae-alice")
		callers.Go(func() {
			for ; !done.Load(); time.Sleep(10 * time.Millisecond) {
				if answer := alice.get("sae-bob/enc_keys"); !strings.HasPrefix(answer, "200 ") {
					t.Errorf("after %d keys: %s", served.Load(), answer)
					return
				}
				served.Add(1)
			}
		})
	}
	eventually(t, "the first key", func() bool { return served.Load() > 0 })
	s.run("phyauth", "cert", "issue", "gate", "--role", "gate", "--replace")
	s.run("phyauth", "cert", "revoke", pki.SerialOf(old))
	before := served.Load()
	time.Sleep(4 * time.Second) // until both ends have closed the old connection
	stop()
	if served.Load() == before {
		t.Error("no key after the revocation")
	}
	wantText(t, s.run("curl", "-fsS", "--noproxy", "*", "http://"+metrics+"/metrics"),
		fmt.Sprintf("phyauth_gate_calls_total{call=\"enc_keys\",outcome=\"passed\"} %d\n", served.Load()))

	s.run("phyauth", "cert", "revoke", "gate")
	wantText(t, s.connect("sae-alice").get("sae-bob/enc_keys"), "503 ")
}

// OpenSSL makes the authority, the KME's certificate with only a common name, and a version 1 CRL.
func TestAGateAmongAnotherAuthoritysCertificates(t *testing.T) {
	t.Parallel()
	s := &keySite{user: newUser(t)}
	s.serve()
	s.run("phyauth", "cert", "issue", "gate", "--role", "gate", "--out", "own")
	issue := func(name string, flags ...string) {
		s.run("openssl", append([]string{"req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", "/CN=" + name, "-out", name + ".crt", "-keyout", name + ".key"}, flags...)...)
	}
	issue("ca")
	signed := []string{"-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"}
	issue("listener", append(signed, "-addext", "subjectAltName=IP:127.0.0.1")...)
	for _, name := range []string{"kme-1", "alice", "carol"} {
		issue(name, signed...)
	}
	for name, content := range map[string]string{"index": "", "ca.cnf": "[ca]\ndefault_ca=own\n[own]\ndatabase=index\ndefault_md=sha256\ndefault_crl_days=1\n"} {
		if err := os.WriteFile(s.path(name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	authority := func(args ...string) {
		s.run("openssl", append([]string{"ca", "-config", "ca.cnf", "-cert", "ca.crt", "-keyfile", "ca.key"}, args...)...)
	}
	authority("-gencrl", "-out", "saes.crl")

	kme := s.listen("test-kme", "--tls-cert", "kme-1.crt", "--tls-key", "kme-1.key", "--sae-ca", "ca.crt")
	flags := []string{
		"--tls-cert", "listener.crt", "--tls-key", "listener.key", "--sae-ca", "ca.crt", "--wired", "alice,carol",
		"--kme", "https://" + kme.address, "--kme-name", "kme-1", "--identities", ".", "--cert", "own/gate.crt", "--key", "own/gate.key",
	}
	wantText(t, s.fail("phyauth", append([]string{"qkd-gate", "--listen", "127.0.0.1:0", "--sae-crl", "ca.crt"}, flags...)...), "expected a revocation list")
	s.gate = s.listen("qkd-gate", append(flags, "--sae-crl", "saes.crl")...)
	alice, carol := s.connect("alice"), s.connect("carol")
	wantText(t, alice.get("carol/enc_keys"), "200 ", "key_ID")

	authority("-revoke", "alice.crt")
	authority("-gencrl", "-out", "saes.crl")
	eventually(t, "the CRL to hold", func() bool { return strings.Contains(alice.get("carol/enc_keys"), "revoked by its authority") })
	wantText(t, carol.get("alice/enc_keys"), "200 ", "key_ID")
	s.run("phyauth", "cert", "revoke", "carol.crt")
	wantText(t, carol.get("alice/enc_keys"), "401 ", "revoked")
}
