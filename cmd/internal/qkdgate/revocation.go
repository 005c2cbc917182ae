package qkdgate

import (
	"context"
	"crypto/x509"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/phyauth/phyauth/internal/periodic"
	"github.com/phyauth/phyauth/internal/pki"
)

const (
	refreshInterval = 500 * time.Millisecond
	// wiredTimeout is how long a wired SAE waits for a silent phyauth before the last list decides.
	wiredTimeout = time.Second
)

// revocations knows which SAE certificates are withdrawn, by phyauth or by their authority's CRL.
type revocations struct {
	phyauth Standings
	crls    *pki.CRLs
	grace   time.Duration
	last    atomic.Pointer[revokedList]
	met     sync.Map // serial numbers that calls have found revoked, perhaps since the last list
}

// revokedList is phyauth's whole list at one time.
type revokedList struct {
	serials []string
	asked   time.Time
}

func newRevocations(config Config) (*revocations, error) {
	crls, err := pki.LoadCRLs(config.CRLs, config.TLS.CA)
	if err != nil {
		return nil, err
	}
	r := &revocations{phyauth: config.Standings, crls: crls, grace: config.WiredGrace}
	r.last.Store(&revokedList{})
	return r, nil
}

// check asks phyauth every time, so that a revocation holds as soon as it is acknowledged.
func (r *revocations) check(ctx context.Context, chains [][]*x509.Certificate, wired bool) *refusal {
	if err := r.crls.Check(chains); errors.Is(err, pki.ErrRevoked) {
		return refuse(revoked, nil, "the certificate is revoked by its authority")
	} else if err != nil {
		return refuse(staleCRL, err, "the gate's revocation list is out of date: its log says which")
	}
	mayFallBack := wired && time.Since(r.last.Load().asked) < r.grace
	if mayFallBack {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, wiredTimeout)
		defer cancel()
	}
	serial := pki.SerialOf(chains[0][0])
	serials, err := r.phyauth.RevokedCertificates(ctx, serial)
	switch code := status.Code(err); {
	case err == nil:
	// A phyauth that refuses the gate is up, and may be taking revocations that the gate cannot hear.
	case mayFallBack && (code == codes.Unavailable || code == codes.DeadlineExceeded):
		serials = r.last.Load().serials
		if _, met := r.met.Load(serial); met {
			serials = []string{serial}
		}
	default:
		return refuseWithoutPhyauth(err)
	}
	if slices.Contains(serials, serial) {
		r.met.Store(serial, true)
		return refuse(revoked, nil, "the certificate is revoked")
	}
	return nil
}

func (r *revocations) fetchList(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, phyauthTimeout)
	defer cancel()
	asked := time.Now()
	serials, err := r.phyauth.RevokedCertificates(ctx, "")
	if err == nil {
		r.last.Store(&revokedList{serials: serials, asked: asked})
	}
	return err
}

// keepFresh calls refresh until ctx ends, and logs when it starts or stops failing.
func keepFresh(ctx context.Context, log *slog.Logger, what string, refresh func() error) {
	failing := false
	for range periodic.Ticks(ctx, refreshInterval) {
		err := refresh()
		switch {
		case ctx.Err() != nil:
			return
		case err != nil && !failing:
			log.Warn("a revocation list cannot be refreshed", "list", what, "error", err)
		case err == nil && failing:
			log.Info("a revocation list is current again", "list", what)
		}
		failing = err != nil
	}
}
