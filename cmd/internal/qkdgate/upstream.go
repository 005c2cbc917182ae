package qkdgate

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/phyauth/phyauth/internal/pki"
)

const (
	// oldestTLS is what the standard lets SAEs and KMEs speak.
	oldestTLS  = tls.VersionTLS12
	kmeTimeout = 30 * time.Second
	// A call that meets a connection as the KME closes it cannot be sent again, so the gate closes
	// idle ones sooner than servers do.
	idleTimeout       = 1500 * time.Millisecond
	connectionsPerSAE = 16
	maxAnswerBytes    = 16 << 20
)

// answer is an HTTP response. Its body may hold keys, and is never logged.
type answer struct {
	status      int
	contentType string
	body        []byte
}

func (a *answer) succeeded() bool { return a.status/100 == 2 }

// upstream calls the KME as each SAE, on connections that no two SAEs share.
type upstream struct {
	base       string
	identities string
	name       string // in the KME's certificate, if not the URL's host

	mutex      sync.Mutex
	transports map[string]*http.Transport // bounded by the files in identities
}

func newUpstream(address, name, identities string) (*upstream, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "https" || parsed.Host == "" || parsed.User != nil || strings.ContainsAny(address, "?#") {
		return nil, errors.New("the KME's URL must be https://HOST:PORT, with no user or query")
	}
	if _, err := pki.ReadCertificate(pki.FilesOf(identities, "").CA); err != nil {
		return nil, fmt.Errorf("the KME's authority: %w", err)
	}
	base := strings.TrimSuffix(strings.TrimRight(address, "/"), "/api/v1/keys")
	return &upstream{base: base, name: name, identities: identities, transports: map[string]*http.Transport{}}, nil
}

func (u *upstream) transport(sae string) (*http.Transport, error) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	if known := u.transports[sae]; known != nil {
		return known, nil
	}
	files := pki.FilesOf(u.identities, sae)
	if files.Cert == files.CA {
		return nil, fmt.Errorf("the SAE ID %q is the name of the authority's file", sae)
	}
	identity, err := pki.ClientTLS(files)
	if err != nil {
		return nil, fmt.Errorf("the certificate that the KME knows this SAE by: %w", err)
	}
	identity.MinVersion = oldestTLS
	if u.name != "" {
		pki.ExpectName(identity, u.name)
	}
	// With a TLS configuration of its own it speaks HTTP/1.1 alone. It takes no proxy.
	u.transports[sae] = &http.Transport{
		TLSClientConfig:     identity,
		TLSHandshakeTimeout: kmeTimeout,
		IdleConnTimeout:     idleTimeout,
		MaxConnsPerHost:     connectionsPerSAE,
		MaxIdleConnsPerHost: connectionsPerSAE,
		DisableCompression:  true,
	}
	return u.transports[sae], nil
}

// forward sends a call at most once, and follows no redirect.
func (u *upstream) forward(ctx context.Context, asked call) (*answer, error) {
	transport, err := u.transport(asked.sae)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, kmeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, asked.method, u.base+asked.path, bytes.NewReader(asked.body))
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery = asked.query
	request.Header.Set("Accept", "application/json")
	if asked.method == http.MethodPost {
		request.Header.Set("Content-Type", cmp.Or(asked.contentType, "application/json"))
	} else {
		forbidReplay(request)
	}
	response, err := transport.RoundTrip(request)
	if mismatch, ok := errors.AsType[x509.HostnameError](err); ok {
		return nil, fmt.Errorf("%w; if the KME is %q, give that as --kme-name", err, mismatch.Certificate.Subject.CommonName)
	} else if err != nil {
		return nil, withoutPayload(err)
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusOK || response.StatusCode/100 == 3 {
		return nil, fmt.Errorf("the KME answered %d, which would lead the SAE past the gate", response.StatusCode)
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxAnswerBytes))
	if err != nil {
		return nil, withoutPayload(err)
	}
	return &answer{status: response.StatusCode, contentType: cmp.Or(response.Header.Get("Content-Type"), "application/json"), body: body}, nil
}

// forbidReplay stops net/http from sending a GET again when a reused connection breaks, which would
// spend a second key. It never repeats a request whose body it cannot rewind. Nothing is added on the wire.
func forbidReplay(request *http.Request) {
	request.Body, request.GetBody = io.NopCloser(strings.NewReader("")), nil
	request.TransferEncoding = []string{"identity"}
}

// withoutPayload cuts from net/http's complaint what it quotes of a malformed answer: that may be a key.
func withoutPayload(err error) error {
	if message := err.Error(); strings.Contains(message, "malformed") || strings.Contains(message, "invalid") {
		if _, isTLS := errors.AsType[*tls.CertificateVerificationError](err); !isTLS {
			return errors.New("the KME's answer is not valid HTTP")
		}
	}
	return err
}

func (u *upstream) close() {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	for _, transport := range u.transports {
		transport.CloseIdleConnections()
	}
}
