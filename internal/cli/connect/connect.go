// Package connect holds the flags that every client command shares, and dials the server they name.
package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/pki"
)

// Flags say where the server is and who calls it. Embed them in a command, and kong passes its Run
// a client, or [Replicas], for as long as the program runs.
type Flags struct {
	Server    []string `default:"127.0.0.1:7450" group:"Connection" help:"The server, or every replica with commas between (default: ${default})." placeholder:"ADDRESS"`
	Plaintext bool     `group:"Connection" help:"Do without TLS, for a server started with --dev."`
	Data      string   `group:"Connection" help:"The data folder of a server on this machine, whose admin certificate is used (default: ~/.phyauth)." placeholder:"DIR" type:"path"`
	CA        string   `group:"Connection" help:"The authority that signed the server's certificate." name:"ca" placeholder:"FILE" type:"path"`
	Cert      string   `group:"Connection" help:"Your certificate, from phyauth cert issue." placeholder:"FILE" type:"path"`
	Key       string   `group:"Connection" help:"Its private key." placeholder:"FILE" type:"path"`
}

// ProvideClient returns a client, whose failures to connect name the next step.
func (f Flags) ProvideClient() (*phyauth.Client, error) {
	config := phyauth.Config{Servers: f.Server, Plaintext: f.Plaintext, DialOptions: []grpc.DialOption{
		grpc.WithChainUnaryInterceptor(f.explainCall), grpc.WithChainStreamInterceptor(f.explainStream),
	}}
	for _, server := range f.Server {
		if strings.Contains(server, "://") && !strings.HasPrefix(server, "dns:") || !strings.Contains(server, ":") {
			return nil, fmt.Errorf("--server %s: give a host and a port, such as %s", server, phyauth.DefaultServer)
		}
	}
	if !f.Plaintext {
		files, err := f.certificates()
		if err != nil {
			return nil, err
		}
		if config.TLS, err = phyauth.LoadTLS(files.CA, files.Cert, files.Key); err != nil {
			return nil, err
		}
	}
	return phyauth.New(config)
}

// Replicas has a client of each server by its own address.
type Replicas []*phyauth.Client

// ProvideReplicas is for a command that asks each replica what only it knows.
func (f Flags) ProvideReplicas() (Replicas, error) {
	var replicas Replicas
	for _, address := range f.Server {
		one := f
		one.Server = []string{address}
		replica, err := one.ProvideClient()
		if err != nil {
			return nil, err
		}
		replicas = append(replicas, replica)
	}
	return replicas, nil
}

func (f Flags) certificates() (pki.Files, error) {
	admin := pki.FilesOf(cmp.Or(f.Data, pki.DefaultDir()), pki.AdminName)
	if (f.Cert == "") != (f.Key == "") {
		return pki.Files{}, errors.New("--cert and --key go together; give both")
	}
	if _, err := os.Stat(admin.Cert); f.Cert == "" && errors.Is(err, fs.ErrNotExist) {
		return pki.Files{}, fmt.Errorf("there is no certificate at %s: start a server with `phyauth serve`, "+
			"add --plaintext for one that runs with --dev, or give --ca, --cert and --key for one elsewhere", admin.Cert)
	}
	if _, err := os.Stat(admin.CA); f.CA == "" && errors.Is(err, fs.ErrNotExist) {
		return pki.Files{}, errors.New("give --ca too: the ca.crt that `phyauth cert issue` wrote beside your certificate")
	}
	return pki.Files{CA: cmp.Or(f.CA, admin.CA), Cert: cmp.Or(f.Cert, admin.Cert), Key: cmp.Or(f.Key, admin.Key)}, nil
}

func (f Flags) explainCall(
	ctx context.Context, method string, request, response any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	return f.explain(invoke(ctx, method, request, response, conn, options...))
}

func (f Flags) explainStream(
	ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	stream, err := open(ctx, desc, conn, method, options...)
	return stream, f.explain(err)
}

// explain rewords a failure to connect. gRPC keeps only the text of its cause.
func (f Flags) explain(err error) error {
	if status.Code(err) != codes.Unavailable || apierror.ReasonOf(err) != 0 {
		return err
	}
	server, cause := strings.Join(f.Server, ", "), status.Convert(err).Message()
	says := func(text string) bool { return strings.Contains(cause, text) }
	switch {
	case says("connection refused"):
		return status.Errorf(codes.Unavailable, "no server is running at %s: start one with `phyauth serve`, or name another with --server", server)
	case says("does not look like a TLS handshake"):
		return status.Errorf(codes.Unavailable, "%s does not use TLS: if it runs with --dev, add --plaintext", server)
	case f.Plaintext && (says("server preface") || says("broken pipe") || says("connection reset")):
		return status.Errorf(codes.Unavailable, "%s hung up on a plaintext call: unless it runs with --dev, drop --plaintext", server)
	case says("unknown authority"):
		return status.Errorf(codes.Unavailable, "the certificate of %s is from another authority: give that server's --data folder, or its --ca", server)
	case says("certificate is valid for"):
		return status.Errorf(codes.Unavailable, "the certificate of %s is for other names: start the server with --host and this one (%s)", server, cause)
	case says("remote error: tls"):
		return status.Errorf(codes.Unavailable, "%s refused your certificate: get a new one with `phyauth cert issue` (%s)", server, cause)
	default:
		return status.Errorf(codes.Unavailable, "cannot reach %s: check --server and the network (%s)", server, cause)
	}
}
