package qkdgate

import (
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func TestAnOutageDoesNotUndoARevocation(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	listed, listedSerial := s.saes.SAE("alice"), s.saes.Serial("alice")
	s.want(listed, "GET", "bob/enc_keys", "", 200, secret)
	s.change(func() { s.revoked = []string{listedSerial} })
	s.awaitList()
	met, metSerial := s.saes.SAE("alice"), s.saes.Serial("alice")
	s.change(func() { s.revoked = append(s.revoked, metSerial) })
	s.want(met, "GET", "bob/enc_keys", "", 401, "revoked")

	s.change(func() { s.failure = errDown })
	s.want(listed, "GET", "bob/enc_keys", "", 401, "revoked")
	s.want(met, "GET", "bob/enc_keys", "", 401, "revoked")
	renewed := s.saes.SAE("alice")
	s.want(renewed, "GET", "bob/enc_keys", "", 200, secret)
	s.change(func() { s.failure = status.Error(codes.Unauthenticated, "the gate is revoked") })
	s.want(renewed, "GET", "bob/enc_keys", "", 503, "phyauth")
}

func TestAWiredSAENeedsARecentList(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(s *site, _ *Config) { s.failure = errDown })
	s.want(s.saes.SAE("alice"), "GET", "bob/enc_keys", "", 503, "phyauth")
	s.wantReceived()

	const grace = 100 * time.Millisecond
	s = newSite(t, func(_ *site, config *Config) { config.WiredGrace = grace })
	s.awaitList()
	s.change(func() { s.failure = errDown })
	time.Sleep(grace)
	s.want(s.saes.SAE("alice"), "GET", "bob/enc_keys", "", 503, "phyauth")
	s.wantReceived()
}

func TestTheAuthoritysCRLHoldsOnOpenConnections(t *testing.T) {
	t.Parallel()
	crl, exporter := filepath.Join(t.TempDir(), "saes.crl"), must(net.Listen("tcp", "127.0.0.1:0"))
	s := newSite(t, func(s *site, config *Config) {
		s.saes.WriteCRL(crl, time.Now().Add(-time.Hour), time.Now().Add(time.Hour))
		config.CRLs, config.Metrics = []string{crl}, exporter
	})
	metrics := func() string {
		response := must(http.Get("http://" + exporter.Addr().String() + "/metrics")) //nolint:bodyclose // the linter cannot see through must
		defer response.Body.Close()
		return string(must(io.ReadAll(response.Body)))
	}
	publish := func(nextUpdate time.Time, names ...string) {
		s.saes.WriteCRL(crl, time.Now().Add(-time.Minute), nextUpdate, names...)
		s.eventually("the new CRL", func() bool {
			return strings.Contains(metrics(), "crl_expiry_timestamp_seconds "+strconv.FormatFloat(float64(nextUpdate.Unix()), 'g', -1, 64)+"\n")
		})
	}
	alice, bob := s.saes.SAE("alice"), s.saes.SAE("bob")
	s.want(alice, "GET", "bob/enc_keys", "", 200, secret)
	publish(time.Now().Add(2*time.Hour), "alice")
	s.want(alice, "GET", "bob/enc_keys", "", 401, "revoked by its authority")
	s.want(bob, "GET", "alice/enc_keys", "", 200, secret)
	publish(time.Now().Add(-time.Second), "alice")
	s.want(bob, "GET", "alice/enc_keys", "", 503, "out of date")
	s.want(bob, "GET", "alice/invented", "", 400, "")
	s.wantReceived("alice GET /api/v1/keys/bob/enc_keys", "bob GET /api/v1/keys/alice/enc_keys")

	page := metrics()
	for _, want := range []string{
		`calls_total{call="enc_keys",outcome="passed"} 2`, `calls_total{call="enc_keys",outcome="revoked_certificate"} 1`,
		`calls_total{call="enc_keys",outcome="stale_crl"} 1`, `calls_total{call="other",outcome="malformed"} 1`, "kme_seconds_count 2",
	} {
		if !strings.Contains(page, "phyauth_gate_"+want+"\n") {
			t.Errorf("no %s in:\n%s", want, page)
		}
	}
}
