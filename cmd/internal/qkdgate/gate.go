// Package qkdgate is an ETSI GS QKD 014 endpoint in front of a key manager (KME). It passes an
// application's (SAE's) call on only while the device of that name is in good standing, and its
// certificate is not revoked.
package qkdgate

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/phyauth/phyauth/api/apierror"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/internal/enum"
	"github.com/phyauth/phyauth/internal/httpserve"
	"github.com/phyauth/phyauth/internal/metrics"
	"github.com/phyauth/phyauth/internal/pki"
)

const phyauthTimeout = 3 * time.Second

// Standings answers for devices and their certificates. A [Connection] does, and so does the SDK's client.
type Standings interface {
	Standing(ctx context.Context, device, purpose string) (*phyauthv1.GetStandingResponse, error)
	ProvisionalStanding(ctx context.Context, device, purpose string) (*phyauthv1.GetStandingResponse, error)
	RevokedCertificates(ctx context.Context, serial string) ([]string, error)
}

// Config sets up a Gate.
type Config struct {
	Standings Standings
	// TLS is the certificate that the gate shows to SAEs, and the authority of theirs.
	TLS pki.Files
	// IDField is where an SAE's certificate holds its ID. It defaults to CommonName.
	IDField IDField
	// CRLs are files with the revocation lists of the authorities in TLS.CA.
	CRLs []string
	// Wired SAEs have no radio, and need no standing.
	Wired []string
	// WiredGrace is how long wired SAEs are served while phyauth gives no answer, by its last list
	// of revoked certificates.
	WiredGrace time.Duration
	// KME is the key manager's URL, without /api/v1/keys.
	KME string
	// KMEName, if set, is the name that the KME's certificate must have in place of the URL's host.
	// It may be the common name.
	KMEName string
	// Identities is a folder with the KME's authority as ca.crt, and for each SAE the ID.crt and
	// ID.key by which the KME knows it.
	Identities string
	// Metrics, if set, is where Prometheus is served.
	Metrics net.Listener
	// Log defaults to none.
	Log *slog.Logger
}

// Gate serves the key delivery API.
type Gate struct {
	config      Config
	tls         *tls.Config
	kme         *upstream
	revocations *revocations
	instruments *instruments
}

// New checks the configuration and loads the gate's certificate.
func New(config Config) (*Gate, error) {
	if config.Log == nil {
		config.Log = slog.New(slog.DiscardHandler)
	}
	kme, err := newUpstream(config.KME, config.KMEName, config.Identities)
	if err != nil {
		return nil, err
	}
	listening, err := pki.ServerTLS(config.TLS, config.Log)
	if err != nil {
		return nil, err
	}
	listening.MinVersion = oldestTLS
	lists, err := newRevocations(config)
	if err != nil {
		return nil, err
	}
	return &Gate{config: config, tls: listening, kme: kme, revocations: lists, instruments: newInstruments(lists)}, nil
}

// Serve answers SAEs over mutual TLS until ctx ends. It closes the listener.
func (g *Gate) Serve(ctx context.Context, listener net.Listener) error {
	defer g.kme.close()
	tasks, ctx := errgroup.WithContext(ctx)
	// Apart, so that a silent phyauth does not delay a new CRL.
	tasks.Go(func() error { keepFresh(ctx, g.config.Log, "CRL", g.revocations.crls.Reload); return nil })
	tasks.Go(func() error {
		keepFresh(ctx, g.config.Log, "phyauth", func() error { return g.revocations.fetchList(ctx) })
		return nil
	})
	if g.config.Metrics != nil {
		tasks.Go(func() error { return metrics.Serve(ctx, g.config.Metrics, g.instruments.registry) })
	}
	tasks.Go(func() error {
		return httpserve.Serve(ctx, tls.NewListener(listener, g.tls), http.HandlerFunc(g.handle), g.config.Log)
	})
	return tasks.Wait()
}

func (g *Gate) handle(w http.ResponseWriter, r *http.Request) {
	start := time.Now()
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	asked, refused := readCall(w, r, g.config.IDField)
	var answered *answer
	if refused == nil {
		answered, refused = g.pass(r.Context(), asked)
	}
	ended := passed
	if refused != nil {
		answered, ended = refused.answer(), refused.outcome
		g.config.Log.Warn("refused", "sae", asked.sae, "call", asked.name, "status", answered.status, "why", refused.message, "error", refused.cause)
	} else {
		if !answered.succeeded() {
			ended = kmeRefused
		}
		g.config.Log.Info("passed", "sae", asked.sae, "call", asked.name, "peer", asked.peer, "status", answered.status)
	}
	g.instruments.called(asked.name, ended, time.Since(start))
	w.Header().Set("Content-Type", answered.contentType)
	w.WriteHeader(answered.status)
	_, _ = w.Write(answered.body) // the SAE has gone
}

// pass decides before it calls the KME, because a fetched key is spent.
func (g *Gate) pass(ctx context.Context, asked call) (*answer, *refusal) {
	if refused := g.check(ctx, asked, g.config.Standings.ProvisionalStanding); refused != nil {
		return nil, refused
	}
	start := time.Now()
	answered, err := g.kme.forward(ctx, asked)
	g.instruments.kmeSeconds.Observe(time.Since(start).Seconds())
	if err != nil {
		return nil, refuse(noKME, err, "the gate has no answer from the KME: its log says why")
	}
	// Only now is there a key to grant. And a KME can be slow: if the SAE lost its right meanwhile,
	// a wasted key is better than a stolen one.
	if asked.spendsKeys() && answered.succeeded() {
		if refused := g.check(ctx, asked, g.config.Standings.Standing); refused != nil {
			g.instruments.dropped.Inc()
			return nil, refused
		}
	}
	return answered, nil
}

type standingQuestion func(ctx context.Context, device, purpose string) (*phyauthv1.GetStandingResponse, error)

// check asks about standing last, because a good answer may enter the audit trail as a grant.
func (g *Gate) check(ctx context.Context, asked call, question standingQuestion) *refusal {
	ctx, cancel := context.WithTimeout(ctx, phyauthTimeout)
	defer cancel()
	wired := slices.Contains(g.config.Wired, asked.sae)
	if refused := g.revocations.check(ctx, asked.chains, wired); refused != nil || wired {
		return refused
	}
	standing, err := question(ctx, asked.sae, asked.purpose())
	switch reason := apierror.ReasonOf(err); {
	case reason == apierror.InvalidRequest || reason == apierror.LimitExceeded || reason == apierror.UnknownDevice:
		return refuse(noStanding, err, "the SAE ID %q names no device", asked.sae)
	case err != nil:
		return refuseWithoutPhyauth(err)
	case standing.GetStanding() != phyauthv1.Standing_STANDING_GOOD:
		return refuse(noStanding, causeOf(standing), "the device is not in good standing: %s", enum.Word(standing.GetReason()))
	}
	return nil
}
