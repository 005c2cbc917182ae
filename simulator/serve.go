package simulator

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"runtime/debug"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/recovery"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"

	"golang.org/x/sync/semaphore"

	"github.com/phyauth/phyauth/api/apierror"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
)

const maxRequestBytes = 64 << 10

// Serve runs the service in plaintext, with reflection and health, until the context ends.
func Serve(ctx context.Context, listener net.Listener) error {
	recovered := recovery.WithRecoveryHandlerContext(func(ctx context.Context, cause any) error {
		slog.ErrorContext(ctx, "simulator panicked", "cause", cause, "stack", string(debug.Stack()))
		return apierror.New(apierror.Internal, "the simulator failed; its log has the cause")
	})
	server := grpc.NewServer(
		grpc.MaxRecvMsgSize(maxRequestBytes),
		grpc.WaitForHandlers(true),
		grpc.UnaryInterceptor(recovery.UnaryServerInterceptor(recovered)),
		grpc.StreamInterceptor(recovery.StreamServerInterceptor(recovered)),
	)
	phyauthv1.RegisterSimulatorServiceServer(server, &service{streams: semaphore.NewWeighted(maxStreams), timelines: newTimelines()})
	reflection.Register(server)
	healthy := health.NewServer()
	healthy.SetServingStatus(phyauthv1.SimulatorService_ServiceDesc.ServiceName, grpc_health_v1.HealthCheckResponse_SERVING)
	grpc_health_v1.RegisterHealthServer(server, healthy)

	// Streams hold nothing worth draining, and a paced one may run for days.
	defer context.AfterFunc(ctx, server.Stop)()
	if err := server.Serve(listener); !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}
