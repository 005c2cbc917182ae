package access

import (
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/internal/pki"
)

// closeDelay is how long a connection outlives its certificate, to tell the caller why.
const closeDelay = 2 * time.Second

// connection is a transport whose peer is known. gRPC hands it to each call as its AuthInfo.
type connection struct {
	net.Conn
	credentials.AuthInfo

	guard  *Guard
	caller *caller
	serial string

	ended  atomic.Pointer[denial] // set once the certificate is revoked or has expired
	alive  context.Context        // done from then on, or once the connection has closed
	cancel context.CancelFunc
}

func connectionOf(ctx context.Context) *connection {
	from, _ := peer.FromContext(ctx)
	return from.AuthInfo.(*connection)
}

// Caller returns the name in the certificate behind a call, and "" for work that no call started.
func Caller(ctx context.Context) string {
	if from, ok := peer.FromContext(ctx); ok {
		if guarded, ok := from.AuthInfo.(*connection); ok {
			return guarded.caller.name
		}
	}
	return ""
}

// IsAdmin reports whether a call has the role admin.
func IsAdmin(ctx context.Context) bool { return connectionOf(ctx).caller.role == admin }

// end refuses the connection's calls from now on, stops its streams and soon closes it.
func (c *connection) end(cause string) {
	if c.ended.CompareAndSwap(nil, deny(apierror.Unauthenticated, "certificate %s %s: connect with a new one", c.serial, cause)) {
		c.cancel()
		time.AfterFunc(closeDelay, func() { _ = c.Close() })
	}
}

func (c *connection) Close() error {
	c.cancel()
	c.guard.mutex.Lock()
	delete(c.guard.connections, c)
	c.guard.mutex.Unlock()
	return c.Conn.Close()
}

const wasRevoked = "is revoked"

// Revoke refuses certificates from now on, on open connections and streams too. Serial numbers are
// spelled as pki.ParseSerial returns them; those already revoked cost nothing.
func (g *Guard) Revoke(serials ...string) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	known := len(g.revoked)
	for _, serial := range serials {
		g.revoked[serial] = true
	}
	if len(g.revoked) == known {
		return
	}
	for open := range g.connections {
		if g.revoked[open.serial] {
			open.end(wasRevoked)
		}
	}
}

func (g *Guard) register(transport net.Conn, info credentials.AuthInfo) *connection {
	opened := &connection{Conn: transport, AuthInfo: info, guard: g}
	opened.alive, opened.cancel = context.WithCancel(context.Background())
	who := identity{name: "dev", role: pki.Admin}
	if secured, ok := info.(credentials.TLSInfo); ok {
		certificate := secured.State.PeerCertificates[0]
		who = identity{name: certificate.Subject.CommonName, role: pki.RoleOf(certificate)}
		opened.serial = pki.SerialOf(certificate)
		expiry := time.AfterFunc(time.Until(certificate.NotAfter), func() { opened.end("has expired") })
		context.AfterFunc(opened.alive, func() { expiry.Stop() })
	}

	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.callers[who] == nil {
		g.callers[who] = newCaller(who, g.config.Limits)
	}
	opened.caller = g.callers[who]
	g.connections[opened] = true
	if g.revoked[opened.serial] {
		opened.end(wasRevoked)
	}
	return opened
}

// guardedCredentials identifies each peer once, as it connects.
type guardedCredentials struct {
	credentials.TransportCredentials
	guard *Guard
}

func (c guardedCredentials) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	transport, info, err := c.TransportCredentials.ServerHandshake(raw)
	if secured, ok := info.(credentials.TLSInfo); ok && len(secured.State.VerifiedChains) == 0 {
		err = errors.New("no client certificate was verified")
	}
	if err != nil {
		c.reportHandshake(raw, err)
		return nil, nil, err
	}
	opened := c.guard.register(transport, info)
	return opened, opened, nil
}

func (c guardedCredentials) reportHandshake(raw net.Conn, err error) {
	if errors.Is(err, io.EOF) {
		return // a probe of the port, which asked for nothing
	}
	// Without its port, one peer's attempts read alike and are counted as one entry.
	if network, ok := errors.AsType[*net.OpError](err); ok {
		err = network.Err
	}
	host, _, _ := net.SplitHostPort(raw.RemoteAddr().String())
	c.guard.config.Refused(Refusal{Caller: host, Reason: apierror.Unauthenticated, Detail: err.Error()})
}

func (c guardedCredentials) Clone() credentials.TransportCredentials {
	return guardedCredentials{TransportCredentials: c.TransportCredentials.Clone(), guard: c.guard}
}
