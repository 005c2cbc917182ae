package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"

	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/cmd/internal/core"
	"github.com/phyauth/phyauth/cmd/internal/kme"
	"github.com/phyauth/phyauth/internal/cli/connect"
	"github.com/phyauth/phyauth/internal/pki"
	"github.com/phyauth/phyauth/internal/redact"
)

// saeListenerFlags are the certificates of a listener that SAEs call.
type saeListenerFlags struct {
	TLSCert string `help:"The certificate to show to applications (SAEs)." name:"tls-cert" placeholder:"FILE" required:"" type:"path"`
	TLSKey  string `help:"Its private key." name:"tls-key" placeholder:"FILE" required:"" type:"path"`
	SAECA   string `help:"The authority that signed the SAEs' certificates." name:"sae-ca" placeholder:"FILE" required:"" type:"path"`
}

func (f saeListenerFlags) files() pki.Files {
	return pki.Files{CA: f.SAECA, Cert: f.TLSCert, Key: f.TLSKey}
}

func listenAndServe(ctx context.Context, address string, serve func(context.Context, net.Listener) error) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	fmt.Println("listening on", listener.Addr())
	return serve(ctx, listener)
}

type testKMECommand struct {
	Listen string `default:"127.0.0.1:7453" help:"Where to listen (default: ${default})." placeholder:"ADDRESS"`
	saeListenerFlags
}

func (c *testKMECommand) Run(ctx context.Context) error {
	log := redact.Logger(os.Stderr, slog.LevelInfo)
	manager, err := kme.New(c.files(), log)
	if err != nil {
		return err
	}
	log.Warn(kme.Notice)
	return listenAndServe(ctx, c.Listen, manager.Serve)
}

type testCoreCommand struct {
	Device string `arg:"" help:"A simulated device. Whoever is alone on the air under its name is anchored."`
	connect.Flags
}

//nolint:unparam // kong wants an error
func (c *testCoreCommand) Run(ctx context.Context, client *phyauth.Client) error {
	log := redact.Logger(os.Stderr, slog.LevelInfo)
	log.Warn(core.Notice)
	core.Run(ctx, client, c.Device, log)
	return nil
}

type healthCommand struct {
	TCP string `help:"Only check that something listens here, such as the gate." name:"tcp" placeholder:"ADDRESS"`
	connect.Flags
}

func (c *healthCommand) Run(ctx context.Context) error {
	const timeout = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if c.TCP != "" {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", c.TCP)
		if err != nil {
			return err
		}
		fmt.Println("listening")
		return conn.Close()
	}
	client, err := c.ProvideClient()
	if err != nil {
		return err
	}
	health, err := grpc_health_v1.NewHealthClient(client.Conn()).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	if err != nil {
		return err
	}
	if health.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING {
		return fmt.Errorf("the server is %s: it is stopping, or cannot use its database", health.GetStatus())
	}
	fmt.Println("serving")
	return nil
}
