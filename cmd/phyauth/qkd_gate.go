package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/phyauth/phyauth/cmd/internal/qkdgate"
	"github.com/phyauth/phyauth/internal/cli/connect"
	"github.com/phyauth/phyauth/internal/redact"
)

type qkdGateCommand struct {
	Listen string `default:":7452" help:"Where SAEs reach the gate (default: ${default})." placeholder:"ADDRESS"`
	saeListenerFlags
	SAECRL     []string        `help:"Revocation lists of the SAEs' authorities, in PEM or DER. They are read again when they change." name:"sae-crl" placeholder:"FILE" type:"path"`
	SAEID      qkdgate.IDField `default:"common-name" enum:"common-name,dns-name,serial" help:"Where a certificate holds its SAE ID: ${enum}." name:"sae-id"`
	Wired      []string        `help:"SAEs that have no radio, and need only a certificate that is not revoked." placeholder:"ID"`
	WiredGrace time.Duration   `default:"5m" help:"How long wired SAEs are served while phyauth is down, by its last list of revoked certificates."`
	KME        string          `help:"The key manager, as https://HOST:PORT." name:"kme" placeholder:"URL" required:""`
	KMEName    string          `help:"The name in the KME's certificate, which may be its common name (default: the URL's host, as an alternative name)." name:"kme-name" placeholder:"NAME"`
	Identities string          `help:"A folder with the KME's authority as ca.crt, and the ID.crt and ID.key that it knows each SAE by." placeholder:"DIR" required:"" type:"existingdir"`
	Metrics    string          `help:"Serve Prometheus metrics here, in plain HTTP." placeholder:"ADDRESS"`
	connect.Flags
}

func (c *qkdGateCommand) Validate() error {
	if c.WiredGrace < 0 {
		return errors.New("--wired-grace cannot be negative")
	}
	return nil
}

func (c *qkdGateCommand) Run(ctx context.Context) error {
	// net/http prints a KME's stray bytes, which may be a key's, through package log. Drop those.
	slog.SetDefault(redact.Logger(os.Stderr, slog.LevelInfo))
	slog.SetLogLoggerLevel(slog.LevelDebug)
	connection, err := qkdgate.NewConnection(c.ProvideClient)
	if err != nil {
		return err
	}
	defer connection.Close()
	config := qkdgate.Config{
		Standings: connection, TLS: c.files(), CRLs: c.SAECRL, IDField: c.SAEID, Wired: c.Wired, WiredGrace: c.WiredGrace,
		KME: c.KME, KMEName: c.KMEName, Identities: c.Identities, Log: slog.Default(),
	}
	if config.Metrics, err = listenForMetrics(c.Metrics); err != nil {
		return err
	}
	gate, err := qkdgate.New(config)
	if err != nil {
		return err
	}
	return listenAndServe(ctx, c.Listen, gate.Serve)
}
