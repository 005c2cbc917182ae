package main

import (
	"context"
	"fmt"
	"os"

	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/cmd/internal/console"
	"github.com/phyauth/phyauth/cmd/internal/demo"
)

type demoCommand struct {
	Seed    uint64 `help:"Another seed gives other rooms and another cell." placeholder:"N"`
	Console bool   `help:"Play the scenes in real time, on a page for your browser, until interrupted."`
}

func (c *demoCommand) Run(ctx context.Context) error {
	if !c.Console {
		return demo.Run(ctx, os.Stdout, c.Seed)
	}
	return demo.RunLive(ctx, os.Stdout, c.Seed, func(ctx context.Context, client *phyauth.Client) error {
		page, err := console.Listen("127.0.0.1:0")
		if err != nil {
			return err
		}
		fmt.Printf("\nThe console is at %s\nOpen it, and choose dave. Ctrl-C ends the demo.\n\n", page.URL())
		return page.Serve(ctx, console.Config{Client: client, Replicas: []*phyauth.Client{client}})
	})
}
