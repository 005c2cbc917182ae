package console_test

import (
	"bufio"
	"context"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/cmd/internal/console"
	"github.com/phyauth/phyauth/internal/phyauthtest"
	"github.com/phyauth/phyauth/internal/servertest"
)

func start(t *testing.T) *url.URL {
	client := phyauthtest.Dial(t, servertest.Start(t))
	page, err := console.Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	served := make(chan error)
	go func() {
		served <- page.Serve(t.Context(), console.Config{Client: client, Replicas: []*phyauth.Client{client}})
	}()
	t.Cleanup(func() {
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	address, err := url.Parse(page.URL())
	if err != nil {
		t.Fatal(err)
	}
	return address
}

func TestItAnswersOnlyReadsWithItsTokenAndHost(t *testing.T) {
	page := start(t)
	for _, c := range []struct {
		method, host, path string
		status             int
		firstLine          string
	}{
		{"GET", page.Host, page.Path, 200, "<!doctype html>"},
		{"GET", page.Host, strings.TrimSuffix(page.Path, "/"), 200, "<!doctype html>"},
		{"GET", "localhost:9000", page.Path + "fleet", 200, `data: {"source":0,"fresh":true,"data":{"entries":[]`},
		{"GET", "[::1]:9000", page.Path + "device?name=nobody", 200, `"code":"NotFound"`},
		{"GET", page.Host, "/", 403, "whole address"},
		{"GET", page.Host, "/fleet", 403, "whole address"},
		{"GET", page.Host, page.Path[:10] + "/fleet", 403, "whole address"},
		{"GET", page.Host, start(t).Path + "fleet", 403, "whole address"},
		{"GET", "console.invalid:" + page.Port(), page.Path + "fleet", 421, "loopback"},
		{"GET", "127.0.0.1.invalid", page.Path, 421, "loopback"},
		{"POST", page.Host, page.Path + "fleet", 405, ""},
	} {
		// The streams stay open, so the clean-up also shows that they end with the console.
		request, err := http.NewRequestWithContext(context.WithoutCancel(t.Context()), c.method, "http://"+page.Host+c.path, nil)
		if err != nil {
			t.Fatal(err)
		}
		request.Host = c.host
		response, err := http.DefaultClient.Do(request) //nolint:bodyclose // the console closes it
		if err != nil {
			t.Fatal(err)
		}
		line, _ := bufio.NewReader(response.Body).ReadString('\n')
		if response.StatusCode != c.status || !strings.Contains(line, c.firstLine) || response.Header.Get("Cache-Control") != "no-store" {
			t.Errorf("%+v: got %s, %q and %v", c, response.Status, line, response.Header)
		}
	}
}

func TestItListensOnLoopbackOnly(t *testing.T) {
	// No port is valid, so nothing listens even if the check fails.
	for _, address := range []string{":-1", "0.0.0.0:-1", "[::]:-1", "7455", ""} {
		if _, err := console.Listen(address); err == nil || !strings.Contains(err.Error(), "loopback only") {
			t.Errorf("%q: %v", address, err)
		}
	}
}
