// Package servertest runs real servers on loopback for tests.
package servertest

import (
	"context"
	"net"
	"sync"
	"testing"

	"github.com/phyauth/phyauth/server"
)

// Start runs a plaintext server on a temporary folder until the test ends, and returns its address.
func Start(t testing.TB) string {
	t.Helper()
	_, address, _ := Run(t, server.Config{DataDir: t.TempDir(), Workers: 1})
	return address
}

// Run runs a server until the test ends, or until stop is called.
func Run(t testing.TB, config server.Config) (opened *server.Server, address string, stop func()) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	// Not the test's context, which ends before the clean-ups that close the clients.
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	t.Cleanup(cancel)
	opened, err = server.Open(ctx, config)
	if err != nil {
		listener.Close()
		t.Fatal(err)
	}
	served := make(chan error, 1)
	go func() { served <- opened.Serve(ctx, listener) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-served; err != nil {
			t.Errorf("the server ended with: %v", err)
		}
	})
	t.Cleanup(stop)
	return opened, listener.Addr().String(), stop
}
