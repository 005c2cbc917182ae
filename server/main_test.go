package server_test

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"syscall"
	"testing"

	"go.uber.org/goleak"
	"google.golang.org/grpc"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/server"
	"github.com/phyauth/phyauth/server/internal/training"
)

// The test binary also plays the other processes that tests and benchmarks need.
const (
	roleLearner = "as-learner"
	roleServer  = "as-server"
	roleBare    = "as-bare-server"
)

var learnerCommand = []string{training.Executable(), roleLearner}

func TestMain(m *testing.M) {
	var err error
	switch append(os.Args, "")[1] {
	case roleLearner:
		err = training.Learn(os.Stdin, os.Stdout)
	case roleServer:
		err = serveApart(func(ctx context.Context, listener net.Listener) error {
			opened, err := server.Open(ctx, server.Config{DataDir: os.Args[2], Workers: 1, TrainingCommand: learnerCommand})
			if err != nil {
				return err
			}
			return opened.Serve(ctx, listener)
		})
	case roleBare:
		err = serveApart(func(ctx context.Context, listener net.Listener) error {
			bare := grpc.NewServer()
			phyauthv1.RegisterAuthServiceServer(bare, bareService{})
			context.AfterFunc(ctx, bare.Stop)
			return bare.Serve(listener)
		})
	default:
		goleak.VerifyTestMain(m)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// serveApart prints its address, then its CPU time in nanoseconds for each line of input, and stops
// at the end of input.
func serveApart(serve func(context.Context, net.Listener) error) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println(listener.Addr())
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			var usage syscall.Rusage
			if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
				log.Fatal(err)
			}
			fmt.Println(usage.Utime.Nano() + usage.Stime.Nano())
		}
	}()
	return serve(ctx, listener)
}

// bareService is the least that grpc-go can do with a request: decode it, and answer.
type bareService struct {
	phyauthv1.UnimplementedAuthServiceServer
}

func (bareService) AuthenticateStream(stream phyauthv1.AuthService_AuthenticateStreamServer) error {
	response := &phyauthv1.AuthenticateResponse{Decision: phyauthv1.Decision_DECISION_ACCEPT}
	for {
		if _, err := stream.Recv(); err != nil {
			return err
		}
		if err := stream.Send(response); err != nil {
			return err
		}
	}
}
