package qkdgate

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/internal/pki"
	"github.com/phyauth/phyauth/internal/pki/pkitest"
)

const secret = "c2VjcmV0LWtleQ=="

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// site is a gate between a scripted phyauth and a scripted KME, which trust different authorities.
type site struct {
	t       testing.TB
	saes    pkitest.Authority
	kmes    pkitest.Authority
	url     string
	logFile string

	mutex     sync.Mutex
	good      map[string]bool
	revoked   []string
	failure   error // of every call to phyauth
	lists     int   // how often the gate has had the whole list
	questions []string
	received  []string
	kme       http.HandlerFunc
}

var errDown = status.Error(codes.Unavailable, "no answer")

// newSite lets change alter the configuration, and the files, before anything starts.
func newSite(t testing.TB, change func(*site, *Config)) *site {
	s := &site{t: t, saes: pkitest.New(t), kmes: pkitest.New(t), good: map[string]bool{"bob": true}, logFile: filepath.Join(t.TempDir(), "log")}
	s.kme = func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"keys":[{"key":%q}],"x_y":1}`, secret) }
	for _, sae := range []string{"alice", "bob", "eve"} {
		s.kmes.Issue(pki.Request{Name: sae, Role: pki.SAE})
	}
	kme, kmeFiles := httptest.NewUnstartedServer(s), s.kmes.Server()
	log := must(os.Create(s.logFile))
	config := Config{
		Standings: s, TLS: s.saes.Server(), Wired: []string{"alice"}, WiredGrace: time.Minute,
		KME: "https://" + kme.Listener.Addr().String() + "/api/v1/keys/", Identities: s.kmes.Dir,
		Log: slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	if change != nil {
		change(s, &config)
	}
	kme.TLS = must(pki.ServerTLS(kmeFiles, slog.Default()))
	kme.TLS.MinVersion, kme.TLS.MaxVersion = tls.VersionTLS12, tls.VersionTLS12
	kme.StartTLS()
	t.Cleanup(kme.Close)

	gate, listener := must(New(config)), must(net.Listen("tcp", "127.0.0.1:0"))
	s.url = "https://" + listener.Addr().String() + "/api/v1/keys/"
	served := make(chan error)
	go func() { served <- gate.Serve(t.Context(), listener) }()
	t.Cleanup(func() {
		if err := errors.Join(<-served, log.Close()); err != nil {
			t.Error(err)
		}
		if logged := string(must(os.ReadFile(s.logFile))); strings.Contains(logged, secret) {
			t.Errorf("a key is in the log:\n%s", logged)
		}
	})
	return s
}

func (s *site) Standing(_ context.Context, device, purpose string) (*phyauthv1.GetStandingResponse, error) {
	return s.standing(device, purpose, false)
}

func (s *site) ProvisionalStanding(_ context.Context, device, purpose string) (*phyauthv1.GetStandingResponse, error) {
	return s.standing(device, purpose, true)
}

func (s *site) standing(device, purpose string, provisional bool) (*phyauthv1.GetStandingResponse, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if purpose != "" && (!provisional || !s.good[device]) {
		s.questions = append(s.questions, device+": "+purpose)
	}
	switch {
	case s.failure != nil:
		return nil, s.failure
	case s.good[device]:
		return &phyauthv1.GetStandingResponse{Standing: phyauthv1.Standing_STANDING_GOOD}, nil
	}
	return &phyauthv1.GetStandingResponse{Reason: phyauthv1.StandingReason_STANDING_REASON_NEVER_ANCHORED}, nil
}

func (s *site) RevokedCertificates(_ context.Context, serial string) ([]string, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.failure != nil {
		return nil, s.failure
	}
	if serial == "" {
		s.lists++
	}
	return slices.DeleteFunc(slices.Clone(s.revoked), func(listed string) bool { return serial != "" && listed != serial }), nil
}

// awaitList returns once the gate holds the present list of revoked certificates.
func (s *site) awaitList() {
	s.t.Helper()
	s.change(func() { s.lists = 0 })
	s.eventually("two lists", func() (twice bool) {
		s.change(func() { twice = s.lists >= 2 })
		return twice
	})
}

func (s *site) eventually(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatal("gave up waiting for ", what)
		}
	}
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	seen := fmt.Sprint(r.TLS.PeerCertificates[0].Subject.CommonName, " ", r.Method, " ", r.RequestURI, " ", string(must(io.ReadAll(r.Body))))
	s.received = append(s.received, strings.TrimSpace(seen+r.Header.Get("X-Client-Dn")+strings.Join(r.TransferEncoding, "")))
	s.kme(w, r)
}

// change runs between calls, as the gate's goroutines would see it.
func (s *site) change(action func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	action()
}

func (s *site) want(sae *http.Client, method, path, body string, status int, text string) {
	s.t.Helper()
	request := must(http.NewRequest(method, s.url+path, strings.NewReader(body)))
	request.Header.Set("X-Client-Dn", "CN=alice")
	response, err := sae.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	got := string(must(io.ReadAll(response.Body)))
	if response.StatusCode != status || !strings.Contains(got, text) || status != 200 && strings.Contains(got, secret) {
		s.t.Errorf("%s %s: got %d %s, want %d %s", method, path, response.StatusCode, got, status, text)
	}
}

func (s *site) wantReceived(want ...string) {
	s.t.Helper()
	s.change(func() {
		if !slices.Equal(s.received, want) {
			s.t.Errorf("the KME received %q, want %q", s.received, want)
		}
	})
}

func TestCallsPassUnchangedUnderTheirOwnIdentity(t *testing.T) {
	s := newSite(t, nil)
	alice, bob := s.saes.SAE("alice"), s.saes.SAE("bob")
	bob.Transport.(*http.Transport).TLSClientConfig.MinVersion = tls.VersionTLS12
	bob.Transport.(*http.Transport).TLSClientConfig.MaxVersion = tls.VersionTLS12
	const extended = `{"number":2,"extension_mandatory":[{"abc_route":"direct"}]}`
	s.want(bob, "POST", "alice/enc_keys", extended, 200, `"x_y":1`)
	s.want(alice, "GET", "bob/dec_keys?key_ID=1", "", 200, secret)
	s.want(bob, "GET", "site%2F1%3F%20%C3%A9/enc_keys?number=1&x=%26", "", 200, secret)
	s.want(bob, "GET", "alice/status", "", 200, "")
	s.change(func() { s.kme = func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(412) } })
	s.want(bob, "POST", "alice/dec_keys", "", 412, "")
	s.wantReceived(
		"bob POST /api/v1/keys/alice/enc_keys "+extended,
		"alice GET /api/v1/keys/bob/dec_keys?key_ID=1",
		"bob GET /api/v1/keys/site%2F1%3F%20%C3%A9/enc_keys?number=1&x=%26",
		"bob GET /api/v1/keys/alice/status",
		"bob POST /api/v1/keys/alice/dec_keys",
	)
	s.change(func() {
		if want := []string{"bob: enc_keys for alice", "bob: enc_keys for site/1? é"}; !slices.Equal(s.questions, want) {
			t.Errorf("audited %q, want %q", s.questions, want)
		}
	})
}

func TestARefusedCallNeverReachesTheKME(t *testing.T) {
	s := newSite(t, nil)
	bob, eve := s.saes.SAE("bob"), s.saes.SAE("eve")
	for _, path := range []string{"bob/enc_keys", "bob/dec_keys?key_ID=1", "bob/status"} {
		s.want(eve, "GET", path, "", 401, "never anchored")
	}
	s.want(s.saes.SAE("Alice"), "GET", "bob/enc_keys", "", 401, "")
	capture := &http.Client{Transport: &http.Transport{TLSClientConfig: s.saes.Client(pki.Request{Name: "alice", Role: pki.Capture})}}
	s.want(capture, "GET", "bob/enc_keys", "", 401, "role capture")
	for _, path := range []string{"alice/admin", "alice/enc_keys/", "a/b/enc_keys", "../enc_keys", "%2e%2e/enc_keys", "a%2F..%2Fb/status", "a%00/enc_keys", "%ff/enc_keys"} {
		s.want(bob, "GET", path, "", 400, "message")
	}
	for _, method := range []string{"HEAD", "PUT", "OPTIONS"} {
		s.want(bob, method, "alice/enc_keys", "", 400, "")
	}
	s.want(bob, "POST", "alice/enc_keys", strings.Repeat(" ", maxRequestBytes+1), 400, "limit")
	s.change(func() { s.good["carol"], s.good["../carol"] = true, true })
	s.want(s.saes.SAE("carol"), "GET", "bob/enc_keys", "", 503, "KME")
	s.want(s.saes.SAE("../carol"), "GET", "bob/enc_keys", "", 503, "KME")
	s.awaitList()
	s.change(func() { s.failure = errDown })
	s.want(bob, "GET", "alice/enc_keys", "", 503, "phyauth")
	s.wantReceived()
	s.want(s.saes.SAE("alice"), "GET", "bob/enc_keys", "", 200, secret)
}

func TestAKeyCallIsSentOnce(t *testing.T) {
	raw := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(conn, text)
			conn.Close()
		}
	}
	for name, failure := range map[string]http.HandlerFunc{
		"hangs up":   raw(""),
		"cuts off":   raw("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n" + secret),
		"no status":  raw(secret + "\r\n"),
		"no headers": raw("HTTP/1.1 200 OK\r\n" + secret + "\r\n\r\n"),
		"redirects": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, r.RequestURI, http.StatusTemporaryRedirect)
		},
	} {
		for _, method := range []string{"GET", "POST"} {
			t.Run(name+" "+method, func(t *testing.T) {
				s := newSite(t, nil)
				bob := s.saes.SAE("bob")
				s.want(bob, "GET", "alice/status", "", 200, "") // leaves a connection to reuse
				s.change(func() { s.kme, s.received = failure, nil })
				s.want(bob, method, "alice/enc_keys", "", 503, "KME")
				s.wantReceived("bob " + method + " /api/v1/keys/alice/enc_keys")
			})
		}
	}
}

func TestAKeyIsWithheldIfTheRightToItEndsWhileTheKMEWorks(t *testing.T) {
	for _, lost := range []struct {
		sae, why  string
		kmeStatus int
	}{{"bob", "standing", 200}, {"bob", "standing", 201}, {"bob", "revoked", 200}, {"alice", "revoked", 200}} {
		s := newSite(t, nil)
		client := s.saes.SAE(lost.sae)
		serial := s.saes.Serial(lost.sae)
		s.change(func() {
			deliver := s.kme
			s.kme = func(w http.ResponseWriter, r *http.Request) {
				if s.good["bob"] = lost.why != "standing"; lost.why == "revoked" {
					s.revoked = []string{serial}
				}
				w.WriteHeader(lost.kmeStatus)
				deliver(w, r)
			}
		})
		s.want(client, "GET", "eve/enc_keys", "", 401, lost.why)
	}
}

func TestTheIDComesFromTheChosenField(t *testing.T) {
	s := newSite(t, func(_ *site, config *Config) { config.IDField = Serial })
	s.want(s.saes.SAE("bob"), "GET", "alice/enc_keys", "", 401, "standing")
	s.change(func() {
		if want := s.saes.Serial("bob") + ": enc_keys for alice"; s.questions[0] != want {
			t.Errorf("asked %q, want %q", s.questions, want)
		}
	})
	s = newSite(t, func(_ *site, config *Config) { config.IDField = DNSName })
	s.want(s.saes.SAE("bob"), "GET", "alice/enc_keys", "", 401, "no SAE ID")
}

func TestKeysNeverTravelInPlaintext(t *testing.T) {
	authority := pkitest.New(t)
	if _, err := New(Config{TLS: authority.Server(), KME: "http://127.0.0.1:1", Identities: authority.Dir}); err == nil {
		t.Error("a KME without TLS was accepted")
	}
}

// BenchmarkKeyCall is a key call through the gate, with a KME and a phyauth that answer at once.
func BenchmarkKeyCall(b *testing.B) {
	s := newSite(b, nil)
	bob := s.saes.SAE("bob")
	for b.Loop() {
		s.want(bob, "GET", "alice/enc_keys", "", 200, secret)
	}
}
