package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/cmd/internal/kme"
	"github.com/phyauth/phyauth/cmd/internal/qkdgate"
	"github.com/phyauth/phyauth/internal/pki"
	"github.com/phyauth/phyauth/server"
	"github.com/phyauth/phyauth/simulator"
)

// The two applications that share keys. The first has a radio.
const (
	gatedSAE = "dave"
	peerSAE  = "alice"
)

var quiet = slog.New(slog.DiscardHandler)

// stage is the running services, and a client of each.
type stage struct {
	dir      string
	services errgroup.Group
	stop     context.CancelFunc

	client    *phyauth.Client
	simulator string // its address
	kme       *kme.KME
	gateURL   string
	sae       *http.Client
}

func openStage(ctx context.Context) (*stage, error) {
	dir, err := os.MkdirTemp("", "phyauth-demo-")
	if err != nil {
		return nil, err
	}
	s := &stage{dir: dir}
	ctx, s.stop = context.WithCancel(ctx)
	for _, start := range []func(context.Context) error{s.startServer, s.startSimulator, s.startGate} {
		if err := start(ctx); err != nil {
			return nil, errors.Join(err, s.close())
		}
	}
	return s, nil
}

func (s *stage) close() error {
	if s.client != nil {
		s.client.Close()
	}
	s.stop()
	return errors.Join(s.services.Wait(), os.RemoveAll(s.dir))
}

// listen runs a service on a free loopback port, and returns its address.
func (s *stage) listen(ctx context.Context, serve func(context.Context, net.Listener) error) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	s.services.Go(func() error { return serve(ctx, listener) })
	return listener.Addr().String(), nil
}

func (s *stage) startServer(ctx context.Context) error {
	serverTLS, err := pki.ManagedServerTLS(s.dir, nil, quiet)
	if err != nil {
		return err
	}
	adminTLS, err := pki.ClientTLS(pki.FilesOf(s.dir, pki.AdminName))
	if err != nil {
		return err
	}
	opened, err := server.Open(ctx, server.Config{DataDir: s.dir, TLS: serverTLS, Workers: 1})
	if err != nil {
		return err
	}
	address, err := s.listen(ctx, opened.Serve)
	if err != nil {
		return err
	}
	s.client, err = phyauth.New(phyauth.Config{Servers: []string{address}, TLS: adminTLS})
	return err
}

func (s *stage) startSimulator(ctx context.Context) (err error) {
	s.simulator, err = s.listen(ctx, simulator.Serve)
	return err
}

func (s *stage) startGate(ctx context.Context) error {
	authority, err := pki.OpenAuthority(s.dir)
	if err != nil {
		return err
	}
	endpoint, err := authority.Issue(pki.Request{Name: "kme", Role: pki.Server}, s.dir)
	if err != nil {
		return err
	}
	application, err := authority.Issue(pki.Request{Name: gatedSAE, Role: pki.SAE}, s.dir)
	if err != nil {
		return err
	}
	if s.kme, err = kme.New(endpoint, quiet); err != nil {
		return err
	}
	kmeAddress, err := s.listen(ctx, s.kme.Serve)
	if err != nil {
		return err
	}
	gate, err := qkdgate.New(qkdgate.Config{Standings: s.client, TLS: endpoint, KME: "https://" + kmeAddress, Identities: s.dir})
	if err != nil {
		return err
	}
	gateAddress, err := s.listen(ctx, gate.Serve)
	if err != nil {
		return err
	}
	applicationTLS, err := pki.ClientTLS(application)
	s.gateURL = "https://" + gateAddress
	s.sae = &http.Client{Transport: &http.Transport{TLSClientConfig: applicationTLS, DisableKeepAlives: true}}
	return err
}

// requestKey asks the gate for a key as an application does, and says what came of it.
func (s *stage) requestKey(ctx context.Context) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.gateURL+"/api/v1/keys/"+peerSAE+"/enc_keys", nil)
	if err != nil {
		return "", err
	}
	response, err := s.sae.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var container struct{ Keys []struct{ Key []byte } }
	if err := json.NewDecoder(response.Body).Decode(&container); err != nil {
		return "", err
	}
	if len(container.Keys) == 0 {
		return fmt.Sprintf("key withheld (HTTP %d)", response.StatusCode), nil
	}
	return fmt.Sprintf("key delivered (%d bits)", 8*len(container.Keys[0].Key)), nil
}
