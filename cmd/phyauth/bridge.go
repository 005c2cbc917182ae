package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"os/exec"
	"time"

	"github.com/phyauth/phyauth/api/alias"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/cmd/internal/bridge"
	"github.com/phyauth/phyauth/internal/cli/connect"
	"github.com/phyauth/phyauth/internal/redact"
)

type bridgeCommand struct {
	Hostapd hostapdBridgeCommand `cmd:"" help:"Get proofs from hostapd's EAP exchanges and key handshakes."`
	Open5GS open5GSBridgeCommand `cmd:"" help:"Give an OpenAirInterface gNB's RNTIs their SUPIs, and anchor each UE that registers with Open5GS." name:"open5gs"`
	Command programBridgeCommand `cmd:"" help:"Get proofs from a program that reaches the device over its radio."`
}

// A window lasts at most 5 s, of which the margin may take one.
const longestMargin, longestProofRun = time.Second, 4 * time.Second

type bridgeFlags struct {
	Margin  time.Duration `default:"100ms" help:"How long after a proof its frames may be dated; at most 1s (default: ${default})." placeholder:"DURATION"`
	Metrics string        `help:"Serve Prometheus metrics here, in plain HTTP." placeholder:"ADDRESS"`
	connect.Flags
}

func (f *bridgeFlags) Validate() error {
	if f.Margin < 0 || f.Margin > longestMargin {
		return errors.New("--margin must be between 0s and 1s")
	}
	return nil
}

// ProvideConfig is called by kong, for what all bridges have in common.
func (f *bridgeFlags) ProvideConfig(client *phyauth.Client, replicas connect.Replicas) (bridge.Config, error) {
	metrics, err := listenForMetrics(f.Metrics)
	return bridge.Config{Client: client, Replicas: replicas, Margin: f.Margin, Metrics: metrics, Log: redact.Logger(os.Stderr, slog.LevelInfo)}, err
}

// listenForMetrics returns no listener for an empty address.
func listenForMetrics(address string) (net.Listener, error) {
	if address == "" {
		return nil, nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--metrics: %w", err)
	}
	fmt.Printf("metrics at http://%s/metrics\n", listener.Addr())
	return listener, nil
}

type hostapdBridgeCommand struct {
	Socket      string `help:"The interface's control socket, such as /run/hostapd/wlan0." placeholder:"PATH" required:"" type:"path"`
	Receiver    string `help:"The name that this access point's frames are sent under, if they have one." placeholder:"NAME"`
	AnyIdentity bool   `help:"Take any credentials that hostapd accepts as the device's, a shared passphrase included."`
	bridgeFlags
}

func (c *hostapdBridgeCommand) Run(ctx context.Context, config bridge.Config) error {
	config.Receiver = &c.Receiver
	config.Authenticator = &bridge.Hostapd{Socket: c.Socket, Receiver: c.Receiver, AnyIdentity: c.AnyIdentity}
	return bridge.Run(ctx, config)
}

type open5GSBridgeCommand struct {
	AMF      *url.URL `help:"The AMF's metrics server, such as http://127.0.0.5:9090." name:"amf" placeholder:"URL" required:""`
	MACStats string   `help:"The nrMAC_stats.log that the gNB writes to its working folder." name:"mac-stats" placeholder:"PATH" required:"" type:"path"`
	NCI      *uint64  `help:"The gNB's cell, as the AMF gives it in /ue-info. Needed if the AMF serves several." name:"nci" placeholder:"N"`
	Receiver string   `help:"The name that this gNB's frames are sent under, if they have one." placeholder:"NAME"`
	bridgeFlags
}

func (c *open5GSBridgeCommand) Validate() error {
	if c.AMF != nil && (c.AMF.Scheme != "http" && c.AMF.Scheme != "https" || c.AMF.Host == "") {
		return errors.New("--amf must be a URL, such as http://127.0.0.5:9090")
	}
	return cmp.Or(alias.CheckOptional("--receiver", c.Receiver), c.bridgeFlags.Validate())
}

func (c *open5GSBridgeCommand) Run(ctx context.Context, config bridge.Config) error {
	config.Receiver = &c.Receiver
	config.Authenticator = &bridge.Open5GS{AMF: c.AMF, MACStats: c.MACStats, NCI: c.NCI, Receiver: c.Receiver, Client: config.Client, Log: config.Log}
	return bridge.Run(ctx, config)
}

type programBridgeCommand struct {
	Program  string        `arg:"" help:"Its exit status 0 is a proof. It gets PHYAUTH_DEVICE, PHYAUTH_ALIASES and PHYAUTH_RECEIVER."`
	Args     []string      `arg:"" help:"Its arguments. Put -- before the program." name:"arg" optional:""`
	Timeout  time.Duration `default:"4s" help:"How long it may run; at most 4s (default: ${default})." placeholder:"DURATION"`
	Receiver *string       `help:"Only devices that this receiver hears." placeholder:"NAME"`
	bridgeFlags
}

func (c *programBridgeCommand) Validate() error {
	if c.Timeout <= 0 || c.Timeout > longestProofRun {
		return errors.New("--timeout must be above 0s and at most 4s")
	}
	return c.bridgeFlags.Validate()
}

func (c *programBridgeCommand) Run(ctx context.Context, config bridge.Config) error {
	if _, err := exec.LookPath(c.Program); err != nil {
		return err
	}
	config.Receiver = c.Receiver
	config.Authenticator = bridge.Command{Program: c.Program, Args: c.Args, Timeout: c.Timeout, Stderr: os.Stderr}
	return bridge.Run(ctx, config)
}
