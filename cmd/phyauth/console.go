package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/cmd/internal/console"
	"github.com/phyauth/phyauth/internal/cli/connect"
)

type consoleCommand struct {
	// PHYAUTH_LISTEN is left to the server, which may run in the same shell.
	Listen string `default:"127.0.0.1:0" env:"PHYAUTH_CONSOLE_LISTEN" help:"The loopback address of the page (default: a free port of 127.0.0.1)." placeholder:"ADDRESS"`
	connect.Flags
}

func (*consoleCommand) Help() string {
	return "It only reads, and needs the role admin. The address that it prints holds a token: whoever has that can watch."
}

func (c *consoleCommand) Run(ctx context.Context, client *phyauth.Client, replicas connect.Replicas) error {
	if slices.ContainsFunc(c.Server, func(address string) bool { return strings.HasPrefix(address, "dns:") }) {
		return errors.New("each replica knows only its own devices: give --server every replica's own address, with commas between")
	}
	page, err := console.Listen(c.Listen)
	if err != nil {
		return err
	}
	fmt.Println("The console is at", page.URL())
	return page.Serve(ctx, console.Config{Client: client, Replicas: replicas})
}
