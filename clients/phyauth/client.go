// Package phyauth is the Go client of the phyauth service.
//
// A device is enrolled and trained once, with [Client.Enroll] and [Client.Train]. Its frames are
// then judged one request at a time by [Client.Authenticate], or at line rate by a [Stream]. When
// a verdict needs a proof, the caller authenticates the device cryptographically and calls
// [Client.Anchor] or [Receiver.Prove]. A key manager needs only [Client.Standing].
//
// Wherever a method takes a device, an alias will do. An RNTI belongs to a receiver, so a call that
// carries no frames names that with [Client.At].
//
// A rejection is no error, and an error never comes with a decision. The server's errors are gRPC
// statuses, whose cause apierror.ReasonOf reads.
package phyauth

import (
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/internal/pki"
)

// DefaultServer is where a server on this machine listens.
const DefaultServer = "127.0.0.1:7450"

// maxMessageBytes is the server's limit on a message.
const maxMessageBytes = 64 << 20

// Config says how to reach the service.
type Config struct {
	// Servers holds one host:port, or that of every replica, spelled alike by all clients.
	// "dns:///name:port" stands for all the replicas that the name resolves to, every 30 s.
	// It defaults to DefaultServer.
	Servers []string
	// TLS holds the client's certificate and the authority that signed the server's. [LoadTLS] makes one.
	TLS *tls.Config
	// Plaintext does without TLS, for a server started with --dev.
	Plaintext bool
	// DialOptions are passed on to gRPC.
	DialOptions []grpc.DialOption
}

// LoadTLS reads the three PEM files that `phyauth cert issue` writes, for [Config.TLS]. A renewed certificate is
// used from the next connection on.
func LoadTLS(caFile, certFile, keyFile string) (*tls.Config, error) {
	return pki.ClientTLS(pki.Files{CA: caFile, Cert: certFile, Key: keyFile})
}

// Client calls one phyauth service. It is safe for concurrent use.
type Client struct {
	conn     *grpc.ClientConn
	auth     phyauthv1.AuthServiceClient
	registry phyauthv1.RegistryServiceClient
	router   *router
}

// New returns a client. It connects at its first call, and again whenever the connection is lost.
func New(config Config) (*Client, error) {
	transport := credentials.NewTLS(config.TLS)
	if config.Plaintext {
		if config.TLS != nil {
			return nil, errors.New("both TLS and Plaintext are set; choose one")
		}
		transport = insecure.NewCredentials()
	}
	target, balancing := balance(config.Servers)
	options := append([]grpc.DialOption{
		grpc.WithTransportCredentials(transport),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessageBytes)),
		// Looking for a service config in DNS stalls the first call where TXT queries go unanswered.
		grpc.WithDisableServiceConfig(),
		grpc.WithConnectParams(promptReconnects),
		// Without pings, a stream to a machine that has vanished would wait for TCP to give up, or for ever.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 20 * time.Second}),
	}, balancing...)
	conn, err := grpc.NewClient(target, append(options, config.DialOptions...)...)
	if err != nil {
		return nil, fmt.Errorf("server address %q: %w", target, err)
	}
	client := &Client{conn: conn, auth: phyauthv1.NewAuthServiceClient(conn), registry: phyauthv1.NewRegistryServiceClient(conn)}
	if len(balancing) > 0 {
		client.router = newRouter(client.auth)
	}
	return client, nil
}

// Close ends the client's calls and connections.
func (c *Client) Close() error { return c.conn.Close() }

// Conn is the connection, for the health service and for requests built by hand.
func (c *Client) Conn() *grpc.ClientConn { return c.conn }
