package phyauth

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	_ "google.golang.org/grpc/balancer/ringhash" // the policy that ServiceConfig names
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"

	"github.com/phyauth/phyauth/api/apierror"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/internal/periodic"
)

// DeviceHeader names the device of a call, so that all its calls reach the replica with its tracks.
const DeviceHeader = "phyauth-device"

// ServiceConfig is the gRPC service config that routes by DeviceHeader.
const ServiceConfig = `{"loadBalancingConfig":[{"ring_hash_experimental":{"requestHashHeader":"` + DeviceHeader + `"}}]}`

const (
	// routeLifetime is how soon calls follow an alias that has moved, or a replica that has come back.
	routeLifetime = 2 * time.Second
	maxRoutes     = 1 << 16
)

// promptReconnects keeps clients in step about which replicas are up. With gRPC's own backoff, one
// client could avoid a restarted replica for two minutes while another sends it the same device.
var promptReconnects = grpc.ConnectParams{
	Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
	MinConnectTimeout: 5 * time.Second,
}

// balance returns gRPC's target for the servers, with the options that spread devices over them
// if they are replicas.
func balance(servers []string) (target string, options []grpc.DialOption) {
	ringHash := grpc.WithDefaultServiceConfig(ServiceConfig)
	switch {
	case len(servers) == 0:
		return DefaultServer, nil
	case len(servers) == 1 && strings.HasPrefix(servers[0], "dns:"):
		return servers[0], []grpc.DialOption{ringHash, grpc.WithResolvers(watchedDNS{resolver.Get("dns")})}
	case len(servers) == 1:
		return servers[0], nil
	}
	var state resolver.State
	for _, server := range servers {
		state.Endpoints = append(state.Endpoints, resolver.Endpoint{Addresses: []resolver.Address{{Addr: server, ServerName: server}}})
	}
	list := manual.NewBuilderWithScheme("replicas")
	list.InitialState(state)
	return "replicas:///" + servers[0], []grpc.DialOption{ringHash, grpc.WithResolvers(list)}
}

// name is a device's own name or an alias. The receiver matters to an RNTI.
type name struct{ device, receiver string }

// route is where a name's calls go. It only steers them: requests carry the name as the caller gave
// it, so a stale route can cost a track but never gives another device's answer.
type route struct {
	device  string
	replica string
	expires time.Time
}

// outgoing adds the route's header, percent-encoded because a header holds only ASCII.
func (r route) outgoing(ctx context.Context) context.Context {
	if r.device == "" {
		return ctx
	}
	return metadata.AppendToOutgoingContext(ctx, DeviceHeader, strings.ReplaceAll(url.QueryEscape(r.device), "+", "%20"))
}

// router remembers routes for a short while. The nil router is that of a single server.
type router struct {
	auth   phyauthv1.AuthServiceClient
	routes *lru.Cache[name, route]
}

func newRouter(auth phyauthv1.AuthServiceClient) *router {
	routes, _ := lru.New[name, route](maxRoutes) // it fails only for a size below one
	return &router{auth: auth, routes: routes}
}

func (r *router) find(ctx context.Context, n name) (route, error) {
	if r == nil {
		return route{}, nil
	}
	last, known := r.routes.Get(n)
	if known && time.Now().Before(last.expires) {
		return last, nil
	}
	if !known {
		last.device = n.device
	}
	found, err := r.probe(ctx, n, last)
	if err == nil && found.device != last.device {
		// The first probe went to the replica of the wrong name.
		found, err = r.probe(ctx, n, found)
	}
	if err != nil {
		return route{}, err
	}
	r.routes.Add(n, found)
	return found, nil
}

// probe resolves a name along a route, and notes which replica answered.
func (r *router) probe(ctx context.Context, n name, along route) (route, error) {
	var replica peer.Peer
	resolved, err := r.auth.Resolve(along.outgoing(ctx), &phyauthv1.ResolveRequest{Alias: n.device, ReceiverId: n.receiver}, grpc.Peer(&replica))
	device := resolved.GetDeviceId()
	if apierror.ReasonOf(err) == apierror.UnknownDevice {
		device, err = n.device, nil // the call itself will say so, in its own way
	}
	return route{device: device, replica: fmt.Sprint(replica.Addr), expires: time.Now().Add(routeLifetime)}, err
}

func (r *router) forget(n name) {
	if r != nil {
		r.routes.Remove(n)
	}
}

// Route returns a context whose calls reach the replica that holds a device's tracks. The client's
// methods do this themselves; it is for requests built by hand. The receiver matters only to an RNTI.
func (c *Client) Route(ctx context.Context, device, receiver string) (context.Context, error) {
	found, err := c.router.find(ctx, name{device, receiver})
	return found.outgoing(ctx), err
}

// ask makes a call about a device at the replica that holds its tracks.
func ask[Request, Response any](
	ctx context.Context, at Receiver, device string, call func(context.Context, Request, ...grpc.CallOption) (Response, error), request Request,
) (Response, error) {
	ctx, err := at.client.Route(ctx, device, at.id)
	if err != nil {
		return *new(Response), err
	}
	return call(ctx, request)
}

// Resolve returns the device that an alias names. The receiver matters only to an RNTI.
func (c *Client) Resolve(ctx context.Context, alias, receiver string) (string, error) {
	resolved, err := c.auth.Resolve(ctx, &phyauthv1.ResolveRequest{Alias: alias, ReceiverId: receiver})
	return resolved.GetDeviceId(), err
}

// watchedDNS is gRPC's DNS resolver, which by itself looks a name up again only after a lost connection,
// and so would never see a new replica.
type watchedDNS struct{ resolver.Builder }

func (b watchedDNS) Build(target resolver.Target, conn resolver.ClientConn, options resolver.BuildOptions) (resolver.Resolver, error) {
	built, err := b.Builder.Build(target, conn, options)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	// gRPC spaces the lookups by 30 s, however often it is asked.
	go periodic.Run(ctx, time.Second, func() { built.ResolveNow(resolver.ResolveNowOptions{}) })
	return watchedName{built, stop}, nil
}

type watchedName struct {
	resolver.Resolver
	stop context.CancelFunc
}

func (w watchedName) Close() {
	w.stop()
	w.Resolver.Close()
}
