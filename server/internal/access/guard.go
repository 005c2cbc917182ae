// Package access decides who may call the server, and how much. A call is admitted or refused on
// its headers, before its message is read or a goroutine is spent on it.
package access

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"

	"github.com/phyauth/phyauth/api/apierror"
)

const (
	handshakeTimeout = 10 * time.Second
	maxHeaderBytes   = 16 << 10
	// streamWindow is how much a call may send ahead of what has been read. Left to itself, gRPC raises that to 16 MiB.
	streamWindow, connectionWindow = 256 << 10, 16 << 20
)

// MaxPlainBytes bounds a message, its frames aside. Those come through an [Inbox].
const MaxPlainBytes = 64 << 10

// Config sets up a Guard.
type Config struct {
	// TLS must verify client certificates. If it is nil, calls are plaintext and all come from
	// one admin named "dev".
	TLS    *tls.Config
	Limits Limits
	// Refused hears of every refused call and handshake. It must not block.
	Refused func(Refusal)
}

// Refusal describes a call or a handshake that was turned away.
type Refusal struct {
	Caller string // the name in the certificate, or the host of a peer that proved none
	Method string // empty for a handshake
	Reason apierror.Reason
	Detail string
}

// Guard applies the role table, the limits and revocations to a gRPC server.
type Guard struct {
	config                     Config
	calls, bytes, largeMessage *semaphore.Weighted

	mutex       sync.Mutex
	callers     map[identity]*caller // bounded by what the trusted authorities have issued
	revoked     map[string]bool
	connections map[*connection]bool
}

// New returns a guard that knows of no revoked certificate.
func New(config Config) *Guard {
	config.Limits = config.Limits.withDefaults()
	if config.Refused == nil {
		config.Refused = func(Refusal) {}
	}
	return &Guard{
		config:       config,
		calls:        semaphore.NewWeighted(int64(config.Limits.ServerCalls)),
		bytes:        semaphore.NewWeighted(serverBytes),
		largeMessage: semaphore.NewWeighted(1),
		callers:      map[identity]*caller{},
		revoked:      map[string]bool{},
		connections:  map[*connection]bool{},
	}
}

// ServerOptions put a server under the guard. They set its credentials and its tap handle.
func (g *Guard) ServerOptions() []grpc.ServerOption {
	transport := insecure.NewCredentials()
	if g.config.TLS != nil {
		transport = credentials.NewTLS(g.config.TLS)
	}
	return []grpc.ServerOption{
		grpc.Creds(guardedCredentials{TransportCredentials: transport, guard: g}),
		grpc.ConnectionTimeout(handshakeTimeout),
		grpc.MaxHeaderListSize(maxHeaderBytes),
		grpc.MaxRecvMsgSize(min(g.config.Limits.MessageBytes, MaxPlainBytes)),
		grpc.StaticStreamWindowSize(streamWindow),
		grpc.StaticConnWindowSize(connectionWindow),
		grpc.InTapHandle(g.admit),
		grpc.ChainUnaryInterceptor(interceptUnary),
		grpc.ChainStreamInterceptor(interceptStream),
	}
}

// admit runs on the connection's reader, so it must not wait.
func (g *Guard) admit(ctx context.Context, info *tap.Info) (context.Context, error) {
	from := connectionOf(ctx)
	release, refusal := g.reserve(from, info.FullMethodName)
	if refusal != nil {
		g.config.Refused(Refusal{Caller: from.caller.name, Method: info.FullMethodName, Reason: refusal.reason, Detail: refusal.message})
		return ctx, refusal.status()
	}
	return context.WithValue(ctx, reservationKey{}, &reservation{release: release, keep: context.AfterFunc(ctx, release)}), nil
}

// reservation is a call's place within the limits. It ends with the call's context, since a call may
// never reach its handler.
type reservation struct {
	release func()
	keep    func() bool
}

type reservationKey struct{}

// keepReservation makes a call's place last until release is called. A handler may outlast its
// caller's deadline, as while it waits for a device, and such work must not pile up uncounted.
func keepReservation(ctx context.Context) (release func()) {
	if held := ctx.Value(reservationKey{}).(*reservation); held.keep() {
		return held.release
	}
	return func() {} // the call has ended already, and will be dropped
}

func (g *Guard) reserve(from *connection, method string) (release func(), refusal *denial) {
	who := from.caller
	rule, listed := rules[method]
	switch ended := from.ended.Load(); {
	case ended != nil:
		return nil, ended
	case who.role == "":
		return nil, deny(apierror.PermissionDenied, "the certificate names no role: issue one with `phyauth cert issue NAME --role ROLE`")
	case !listed:
		return nil, deny(apierror.PermissionDenied, "no role may call %.100q: list the methods by reflection", method)
	case !rule.allows(who.role):
		return nil, deny(apierror.PermissionDenied, "the role %s may not call %s: use a certificate with one of the roles %v", who.role, method, rule.roles)
	case !who.rate.Allow():
		return nil, who.overRate()
	}
	if rule.stream {
		if !who.streams.TryAcquire(1) {
			return nil, overloaded("this caller's limit of %d open streams", g.config.Limits.Streams)
		}
		return func() { who.streams.Release(1) }, nil
	}
	if !who.calls.TryAcquire(1) {
		return nil, overloaded("this caller's limit of %d calls in progress", g.config.Limits.Calls)
	}
	if who.role == admin || who.role == gate {
		return func() { who.calls.Release(1) }, nil // a flood of frames must not hold up a revocation or a key
	}
	if !g.calls.TryAcquire(1) {
		who.calls.Release(1)
		return nil, overloaded("the server's limit of %d calls in progress", g.config.Limits.ServerCalls)
	}
	return func() {
		who.calls.Release(1)
		g.calls.Release(1)
	}, nil
}

// denial is why a call may not start or go on.
type denial struct {
	reason  apierror.Reason
	message string
}

func deny(reason apierror.Reason, format string, args ...any) *denial {
	return &denial{reason: reason, message: fmt.Sprintf(format, args...)}
}

func overloaded(limit string, value int) *denial {
	return deny(apierror.Overloaded, limit+" is reached: retry later", value)
}

func (c *caller) overRate() *denial {
	return overloaded("this caller's limit of %d calls and messages a second", c.rate.Burst())
}

func (d *denial) status() error { return apierror.New(d.reason, "%s", d.message) }

func interceptUnary(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	release := keepReservation(ctx)
	defer release()
	if err := connectionOf(ctx).stillWanted(ctx); err != nil {
		return nil, err
	}
	return handler(ctx, request)
}

func interceptStream(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	release := keepReservation(stream.Context())
	defer release()
	from := connectionOf(stream.Context())
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	defer context.AfterFunc(from.alive, cancel)()
	err := handler(server, &guardedStream{ServerStream: stream, ctx: ctx, from: from})
	if ended := from.ended.Load(); ended != nil && err != nil {
		return ended.status()
	}
	return err
}

// stillWanted drops work that waited while its deadline passed or its certificate was withdrawn.
func (c *connection) stillWanted(ctx context.Context) error {
	if ended := c.ended.Load(); ended != nil {
		return ended.status()
	}
	return status.FromContextError(ctx.Err()).Err()
}

type guardedStream struct {
	grpc.ServerStream
	ctx  context.Context
	from *connection
}

func (s *guardedStream) Context() context.Context { return s.ctx }

// pace slows a stream that is over its caller's rate, where ending it would lose frames.
func (c *connection) pace(ctx context.Context) error {
	if limiter := c.caller.rate; !limiter.Allow() && limiter.Wait(ctx) != nil && ctx.Err() == nil {
		return c.caller.overRate().status()
	}
	return nil
}

func (s *guardedStream) RecvMsg(message any) error {
	if err := s.ServerStream.RecvMsg(message); err != nil {
		return err
	}
	return cmp.Or(s.from.pace(s.ctx), s.from.stillWanted(s.ctx))
}

func (s *guardedStream) SendMsg(message any) error {
	if ended := s.from.ended.Load(); ended != nil {
		return ended.status()
	}
	return s.ServerStream.SendMsg(message)
}
