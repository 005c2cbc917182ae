package pki

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"time"
)

// reloadInterval is the least time between two readings of the same files.
const reloadInterval = time.Second

// ServerTLS returns the configuration of a listener that requires TLS 1.3 and a client certificate
// from an authority in files.CA. New connections see changed files within a second; while the
// files are unusable, the last good ones serve.
func ServerTLS(files Files, log *slog.Logger) (*tls.Config, error) {
	source, err := newSource(files, log, neverRenew)
	if err != nil {
		return nil, err
	}
	return serverTLS(source), nil
}

func neverRenew() error { return nil }

func serverTLS(source *source) *tls.Config {
	config := &tls.Config{
		MinVersion: tls.VersionTLS13,
		ClientAuth: tls.RequireAndVerifyClientCert,
		NextProtos: []string{"h2", "http/1.1"},
		// Every connection proves its certificate against the authorities trusted now.
		SessionTicketsDisabled: true,
	}
	config.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) {
		now := source.current()
		current := config.Clone()
		current.Certificates, current.ClientCAs = []tls.Certificate{now.pair}, now.authorities
		return current, nil
	}
	return config
}

// ClientTLS returns the configuration of a TLS 1.3 client that trusts only files.CA. Its own
// certificate is reloaded as ServerTLS reloads; its authorities are read once.
func ClientTLS(files Files) (*tls.Config, error) {
	source, err := newSource(files, slog.Default(), neverRenew)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS13,
		RootCAs:    source.current().authorities,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return &source.current().pair, nil
		},
	}, nil
}

type material struct {
	pair        tls.Certificate
	authorities *x509.CertPool
}

// source rereads files as handshakes ask for them, so it needs no goroutine.
type source struct {
	files Files
	log   *slog.Logger
	renew func() error

	mutex     sync.Mutex
	good      *material
	readAt    time.Time
	lastError string
}

func newSource(files Files, log *slog.Logger, renew func() error) (*source, error) {
	good, err := load(files)
	if err != nil {
		return nil, err
	}
	return &source{files: files, log: log, renew: renew, good: good, readAt: time.Now()}, nil
}

func (s *source) current() *material {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if time.Since(s.readAt) < reloadInterval {
		return s.good
	}
	s.readAt = time.Now()
	renewErr := s.renew()
	fresh, err := load(s.files)
	if err == nil {
		s.good = fresh
	}
	if err = errors.Join(renewErr, err); err == nil {
		s.lastError = ""
	} else if err.Error() != s.lastError {
		s.lastError = err.Error()
		s.log.Warn("certificates cannot be refreshed; the last good ones stay in use", "error", err)
	}
	return s.good
}

func load(files Files) (*material, error) {
	pair, err := loadPair(files)
	if err != nil {
		return nil, err
	}
	if now := time.Now(); now.After(pair.Leaf.NotAfter) || now.Before(pair.Leaf.NotBefore) {
		return nil, fmt.Errorf("%s is valid only from %s to %s: replace it, or check the clock", files.Cert,
			pair.Leaf.NotBefore.Format(time.RFC3339), pair.Leaf.NotAfter.Format(time.RFC3339))
	}
	authorities, err := loadPool(files.CA)
	if err != nil {
		return nil, err
	}
	return &material{pair: pair, authorities: authorities}, nil
}

func loadPair(files Files) (tls.Certificate, error) {
	certificatePEM, err := readPEM(files.Cert)
	if err != nil {
		return tls.Certificate{}, err
	}
	keyPEM, err := readPEM(files.Key)
	if err != nil {
		return tls.Certificate{}, err
	}
	pair, err := tls.X509KeyPair(certificatePEM, keyPEM)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("%s with %s: %w", files.Cert, files.Key, err)
	}
	return pair, nil
}

func loadPool(path string) (*x509.CertPool, error) {
	bundle, err := readPEM(path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(bundle) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return pool, nil
}

// ExpectName makes a client take a server whose certificate has this name, as its common name or an
// alternative one, whatever host is dialled. The chain is checked against config.RootCAs as before.
func ExpectName(config *tls.Config, name string) {
	// crypto/tls never reads a common name, so its check is replaced as a whole.
	config.InsecureSkipVerify = true
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if err := verifyNamed(state.PeerCertificates, config.RootCAs, name); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
}

func verifyNamed(presented []*x509.Certificate, roots *x509.CertPool, name string) error {
	leaf, intermediates := presented[0], x509.NewCertPool()
	for _, certificate := range presented[1:] {
		intermediates.AddCert(certificate)
	}
	if _, err := leaf.Verify(x509.VerifyOptions{Roots: roots, Intermediates: intermediates}); err != nil {
		return err
	}
	if !strings.EqualFold(leaf.Subject.CommonName, name) && leaf.VerifyHostname(name) != nil {
		return fmt.Errorf("its common name is %q and its alternative names are %q, not %q", leaf.Subject.CommonName, hostsOf(leaf), name)
	}
	return nil
}

// RequireLoopback returns an error unless only this machine can reach the address, which is the
// condition for serving in plaintext.
func RequireLoopback(address string) error {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return err
	}
	if !resolved.IP.IsLoopback() {
		return fmt.Errorf("plaintext is served on loopback only, and %s is not loopback: listen on 127.0.0.1, or use TLS", address)
	}
	return nil
}
