package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime/debug"
	"time"

	"github.com/phyauth/phyauth/internal/pki"
	"github.com/phyauth/phyauth/internal/redact"
	"github.com/phyauth/phyauth/server"
)

// storageFlags say where a server keeps its data.
type storageFlags struct {
	Data     string `help:"The data folder, for certificates and SQLite (default: ~/.phyauth)." placeholder:"DIR" type:"path"`
	Database string `help:"Use PostgreSQL instead of SQLite: postgres://USER@HOST/DATABASE." placeholder:"URL"`
}

func (f storageFlags) location() server.Location {
	return server.Location{Dir: cmp.Or(f.Data, pki.DefaultDir()), URL: f.Database}
}

type serveCommand struct {
	storageFlags
	Listen   string        `help:"Where to listen (default: :7450, or 127.0.0.1:7450 with --dev)." placeholder:"ADDRESS"`
	Dev      bool          `help:"Serve in plaintext, on loopback only, with every caller an admin."`
	Workers  uint16        `default:"1" help:"Training jobs to run at a time; 0 leaves them to other replicas."`
	CacheMiB uint32        `default:"1024" help:"Memory for models and live tracks." name:"cache-mib"`
	Drain    time.Duration `default:"5s" help:"How long calls may go on after SIGTERM."`

	Host    []string `group:"Certificates" help:"More names and addresses for the server's own certificate." placeholder:"NAME"`
	TLSCA   string   `and:"own" group:"Certificates" help:"Your own authority, which signs callers' certificates." name:"tls-ca" placeholder:"FILE" type:"path"`
	TLSCert string   `and:"own" group:"Certificates" help:"The server's certificate, with --tls-ca." name:"tls-cert" placeholder:"FILE" type:"path"`
	TLSKey  string   `and:"own" group:"Certificates" help:"Its private key." name:"tls-key" placeholder:"FILE" type:"path"`

	Limits server.Limits `embed:"" group:"Limits"`

	Retention server.Retention `embed:"" group:"Monitoring"`
	Metrics   string           `group:"Monitoring" help:"Serve Prometheus metrics here, in plain HTTP." placeholder:"ADDRESS"`
	Traces    string           `group:"Monitoring" help:"Send OpenTelemetry traces to this OTLP gRPC collector." placeholder:"URL"`
	LogLevel  slog.Level       `default:"info" group:"Monitoring" help:"debug (every call), info, warn or error."`
}

func (c *serveCommand) Validate() error {
	switch {
	case c.Dev && (c.TLSCA != "" || len(c.Host) > 0):
		return errors.New("--dev serves without TLS; omit it, or the certificate flags")
	case c.Workers == 0 && c.Database == "":
		return errors.New("--workers 0 would leave no one to train, since only one server can use SQLite; omit it, or share PostgreSQL with --database")
	case c.CacheMiB == 0 || c.Drain <= 0:
		return errors.New("--cache-mib and --drain must be above zero")
	}
	return errors.Join(c.Limits.Validate(), c.Retention.Validate())
}

func (c *serveCommand) Run(ctx context.Context) error {
	log := redact.Logger(os.Stderr, c.LogLevel)
	config := server.Config{
		DataDir: c.location().Dir, DatabaseURL: c.Database, Workers: int(c.Workers), CacheBytes: int64(c.CacheMiB) << 20,
		DrainTimeout: c.Drain, Limits: c.Limits, Retention: c.Retention, Traces: c.Traces, Logger: log,
		TrainingCommand: server.OwnCommand("learn"),
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		// Left alone, the collector would let a full cache take twice its size.
		// The rest of the documented 200 MiB is the program's code and SQLite's memory.
		const otherBytes = 112 << 20
		debug.SetMemoryLimit(config.CacheBytes*3/2 + otherBytes)
	}
	listener, err := c.listen()
	if err != nil {
		return err
	}
	if config.TLS, err = c.tlsConfig(log); err != nil {
		return err
	}
	if c.Metrics != "" {
		if config.Metrics, err = net.Listen("tcp", c.Metrics); err != nil {
			return fmt.Errorf("--metrics: %w", err)
		}
	}
	opened, err := server.Open(ctx, config)
	if err != nil {
		return err
	}
	fmt.Println("listening on", listener.Addr())
	if config.Metrics != nil {
		fmt.Printf("metrics at http://%s/metrics\n", config.Metrics.Addr())
	}
	return opened.Serve(ctx, listener)
}

func (c *serveCommand) listen() (net.Listener, error) {
	address := cmp.Or(c.Listen, ":7450")
	if c.Dev {
		address = cmp.Or(c.Listen, "127.0.0.1:7450")
		if err := pki.RequireLoopback(address); err != nil {
			return nil, fmt.Errorf("--dev: %w", err)
		}
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	return listener, nil
}

func (c *serveCommand) tlsConfig(log *slog.Logger) (*tls.Config, error) {
	switch {
	case c.Dev:
		return nil, nil
	case c.TLSCA != "":
		return pki.ServerTLS(pki.Files{CA: c.TLSCA, Cert: c.TLSCert, Key: c.TLSKey}, log)
	default:
		return pki.ManagedServerTLS(c.location().Dir, c.Host, log)
	}
}

type learnCommand struct{}

func (learnCommand) Run() error { return server.Learn() }

type backupCommand struct {
	storageFlags
	Folder string `arg:"" help:"The folder to create. It is a data folder, which serve --data can use as it is." type:"path"`
}

func (c *backupCommand) Run(ctx context.Context) error {
	return confirm(server.Backup(ctx, c.location(), c.Folder), "backed up to %s", c.Folder)
}

type restoreCommand struct {
	storageFlags
	Folder string `arg:"" help:"The backup." type:"existingdir"`
}

func (c *restoreCommand) Run(ctx context.Context) error {
	return confirm(server.Restore(ctx, c.Folder, c.location()), "restored from %s", c.Folder)
}
