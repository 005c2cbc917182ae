// Package console serves a live page of a phyauth service to a browser on this machine. It only reads,
// and reaches the service through the SDK.
package console

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/httpserve"
)

//go:embed page
var files embed.FS

// Config says which service a console shows.
type Config struct {
	Client *phyauth.Client
	// Replicas has a client of each by its own address, since each knows only the standing of its own devices.
	Replicas []*phyauth.Client
}

// A Console listens, and has yet to serve.
type Console struct {
	listener net.Listener
	token    string
}

// Listen refuses any address that another machine could reach.
func Listen(address string) (*Console, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil || !isLoopback(host) {
		return nil, fmt.Errorf("the console listens on loopback only, and %q is no such address: give one like 127.0.0.1:7455, and reach it through ssh -L", address)
	}
	listener, err := net.Listen("tcp", address)
	return &Console{listener: listener, token: rand.Text()}, err
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// URL is the page's address. It holds the token, so whoever has it can watch.
func (c *Console) URL() string { return fmt.Sprintf("http://%s/%s/", c.listener.Addr(), c.token) }

// Serve serves the page until ctx ends, and closes the listener.
func (c *Console) Serve(ctx context.Context, config Config) error {
	page, err := fs.Sub(files, "page")
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServerFS(page))
	routes.Handle("GET /fleet", feedHandler(ctx, config.fleetSources))
	routes.Handle("GET /device", feedHandler(ctx, config.deviceSources))
	return httpserve.Serve(ctx, c.listener, c.guard(http.StripPrefix("/"+c.token, routes)), slog.New(slog.DiscardHandler))
}

// guard keeps the token in the path: a cookie would also go to every other port of this machine.
func (c *Console) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'")
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		token, _, inFolder := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		switch {
		// Any port will do, since a tunnel may have another.
		case !isLoopback((&url.URL{Host: r.Host}).Hostname()):
			http.Error(w, "The console answers only to a loopback address, such as 127.0.0.1.", http.StatusMisdirectedRequest)
		case subtle.ConstantTimeCompare([]byte(token), []byte(c.token)) != 1:
			http.Error(w, "Open the whole address that the console printed as it started. Each start makes a new one.", http.StatusForbidden)
		case !inFolder:
			http.Redirect(w, r, "/"+c.token+"/", http.StatusFound)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
