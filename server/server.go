// Package server serves AuthService and RegistryService over gRPC. Its handlers check requests and
// word the answers; the packages beneath it keep, judge and train.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
	"google.golang.org/grpc"
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/reflection"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/internal/periodic"
	"github.com/phyauth/phyauth/internal/pki"
	"github.com/phyauth/phyauth/server/internal/access"
	"github.com/phyauth/phyauth/server/internal/audit"
	"github.com/phyauth/phyauth/server/internal/registry"
	"github.com/phyauth/phyauth/server/internal/store"
	"github.com/phyauth/phyauth/server/internal/telemetry"
	"github.com/phyauth/phyauth/server/internal/training"
)

// The defaults of a [Config].
const (
	DefaultCacheBytes   = 1 << 30
	DefaultDrainTimeout = 5 * time.Second
)

type (
	// Limits bound what callers can ask of a server.
	Limits = access.Limits
	// Retention bounds the audit trail.
	Retention = audit.Retention
	// Location names a database and its data folder.
	Location = store.Location
)

// Config sets up a server.
type Config struct {
	// DataDir holds the SQLite database, unless DatabaseURL names a PostgreSQL one.
	DataDir     string
	DatabaseURL string
	// TLS must verify client certificates. If it is nil, calls are plaintext, every caller is an
	// admin, and only loopback is served.
	TLS *tls.Config
	// Workers is how many training jobs this process runs at a time. With zero it leaves them to others.
	Workers int
	// TrainingCommand is a program, with its arguments, that calls [Learn]. If it is nil,
	// training runs in this process, and delays verdicts.
	TrainingCommand []string
	// CacheBytes bounds the memory of models and live sessions.
	CacheBytes int64
	// DrainTimeout is how long calls in progress may go on once the server is told to stop.
	DrainTimeout time.Duration
	Limits       Limits
	Retention    Retention
	// Metrics, if set, is where Prometheus is served.
	Metrics net.Listener
	// Traces, if set, is the URL of an OTLP gRPC collector.
	Traces string
	// Now is the clock by which frames, tracks and standing are judged. Nil is [time.Now].
	Now func() time.Time
	// Logger may be nil, to log nothing.
	Logger *slog.Logger
}

// Server is one replica.
type Server struct {
	config   Config
	store    *store.Store
	registry *registry.Registry
	trainer  *training.Trainer
	guard    *access.Guard
	audit    *audit.Recorder
	metrics  *telemetry.Metrics
	traces   telemetry.Traces
	health   *health.Server
	// These pace the log, so that a flood of faults or a fleet that loses its standing cannot fill the disk.
	// The trail has every change of standing.
	faultLines, contestLines, lapseLines *rate.Limiter
	// stopping ends when the server is told to stop. Serve sets it.
	stopping context.Context
}

// Open opens the database and reads the devices. Serve must be called next.
func Open(ctx context.Context, config Config) (*Server, error) {
	config.CacheBytes = cmp.Or(config.CacheBytes, DefaultCacheBytes)
	config.DrainTimeout = cmp.Or(config.DrainTimeout, DefaultDrainTimeout)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if config.Now == nil {
		config.Now = time.Now
	}
	traces, err := telemetry.StartTraces(ctx, config.Traces)
	if err != nil {
		return nil, err
	}
	database, err := store.Open(ctx, Location{URL: config.DatabaseURL, Dir: config.DataDir})
	if err != nil {
		return nil, errors.Join(err, traces.Shutdown(ctx))
	}
	s := &Server{
		config: config, store: database, traces: traces,
		audit:   audit.NewRecorder(database, config.Retention, config.Logger),
		metrics: telemetry.NewMetrics(), health: health.NewServer(),
		faultLines: rate.NewLimiter(rate.Every(10*time.Second), 10), contestLines: rate.NewLimiter(10, 100), lapseLines: rate.NewLimiter(10, 100),
	}
	s.guard = access.New(access.Config{TLS: config.TLS, Limits: config.Limits, Refused: s.noteRefusal})
	s.trainer = training.New(training.Config{
		Store: database, Logger: config.Logger, Command: config.TrainingCommand, Public: s.public, Ended: s.noteJobEnd,
		Serving: func() bool { return s.registry.Busy() },
	})
	s.registry, err = registry.Open(ctx, registry.Config{
		Store: database, CacheBytes: config.CacheBytes, Now: config.Now, Logger: config.Logger,
		StandingChanged: s.noteStanding, CertificatesRevoked: s.guard.Revoke, HealthChanged: s.setHealth,
	})
	if err != nil {
		return nil, errors.Join(err, database.Close(), traces.Shutdown(ctx))
	}
	if outdated := s.registry.Outdated(); outdated > 0 {
		config.Logger.Info("some devices get UNDECIDED until a worker has rebuilt their outdated model", slog.Int64("devices", outdated))
	}
	s.setHealth(true)
	s.exportUsage()
	return s, nil
}

// Serve answers calls until ctx ends, lets those in progress finish, and closes the listener and the server.
func (s *Server) Serve(ctx context.Context, listener net.Listener) (err error) {
	defer func() { err = errors.Join(err, s.close(ctx)) }()
	if s.config.TLS == nil {
		if err := pki.RequireLoopback(listener.Addr().String()); err != nil {
			return errors.Join(err, listener.Close())
		}
	}
	tasks, stopping := errgroup.WithContext(ctx)
	s.stopping = stopping
	// Calls that drain still need the registry and the audit trail.
	drained, endDrain := context.WithCancel(context.WithoutCancel(ctx))
	rpc := s.newGRPCServer()
	tasks.Go(func() error {
		if err := rpc.Serve(listener); !errors.Is(err, grpc.ErrServerStopped) {
			return err
		}
		return nil
	})
	tasks.Go(func() error {
		defer endDrain()
		<-stopping.Done()
		s.health.Shutdown()
		defer time.AfterFunc(s.config.DrainTimeout, rpc.Stop).Stop()
		rpc.GracefulStop()
		return nil
	})
	tasks.Go(func() error { s.registry.Run(drained); return nil })
	tasks.Go(func() error { s.audit.Run(drained); return nil })
	repeat := func(interval time.Duration, task func(context.Context) error, warning string) {
		tasks.Go(func() error {
			for range periodic.Ticks(stopping, interval) {
				if err := task(stopping); err != nil && stopping.Err() == nil {
					s.config.Logger.Warn(warning, slog.Any("error", err))
				}
			}
			return nil
		})
	}
	repeat(10*time.Minute, s.store.DropAbandonedUploads, "abandoned enrolments cannot be removed")
	repeat(5*time.Second, s.store.EraseDeleted, "the bytes of deleted devices cannot be overwritten")
	if s.config.Workers > 0 {
		tasks.Go(func() error { s.trainer.Run(stopping, s.config.Workers); return nil })
		repeat(time.Second, s.queueRebuilds, "outdated models cannot be queued for rebuilding")
	}
	if s.config.Metrics != nil {
		tasks.Go(func() error { return s.metrics.Serve(drained, s.config.Metrics) })
	}
	return tasks.Wait()
}

func (s *Server) close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if err := s.traces.Shutdown(ctx); err != nil {
		s.config.Logger.Warn("the last traces were not sent", slog.Any("error", err))
	}
	return s.store.Close()
}

func (s *Server) newGRPCServer() *grpc.Server {
	rpc := grpc.NewServer(slices.Concat(
		s.recoveryOptions(), s.traces.ServerOptions, s.metrics.ServerOptions(), s.loggingOptions(),
		s.guard.ServerOptions(), s.errorOptions(),
		[]grpc.ServerOption{
			// Pings find the streams of capture points that have lost power, and let clients find a lost replica.
			grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute}),
			grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
			// A buffer is cleared whole for each use, and gRPC's own sizes leap from 4 to 16 KiB, past the usual Wi-Fi frames.
			experimental.BufferPool(mem.NewTieredBufferPool(256, 1<<10, 2<<10, 4<<10, 6<<10, 8<<10, 16<<10, 32<<10, 1<<20)),
		},
	)...)
	rpc.RegisterService(authServiceDesc(), authService{Server: s})
	phyauthv1.RegisterRegistryServiceServer(rpc, registryService{Server: s})
	grpc_health_v1.RegisterHealthServer(rpc, s.health)
	reflection.Register(rpc)
	return rpc
}

type authService struct {
	phyauthv1.UnsafeAuthServiceServer
	*Server
}

type registryService struct {
	phyauthv1.UnsafeRegistryServiceServer
	*Server
}

func (s *Server) setHealth(healthy bool) {
	status := grpc_health_v1.HealthCheckResponse_NOT_SERVING
	if healthy {
		status = grpc_health_v1.HealthCheckResponse_SERVING
	}
	for _, service := range []string{"", phyauthv1.AuthService_ServiceDesc.ServiceName, phyauthv1.RegistryService_ServiceDesc.ServiceName} {
		s.health.SetServingStatus(service, status)
	}
}

func (s *Server) queueRebuilds(ctx context.Context) error {
	if s.registry.Outdated() == 0 {
		return nil
	}
	return s.store.QueueRebuilds(ctx)
}

func (s *Server) exportUsage() {
	s.metrics.Gauge("phyauth_outdated_devices", "Devices that wait for their model to be rebuilt.", func() float64 { return float64(s.registry.Outdated()) })
	s.metrics.Gauge("phyauth_devices", "Enrolled devices.", func() float64 { return float64(s.registry.Usage().Devices) })
	s.metrics.Gauge("phyauth_cached_devices", "Devices whose model is in memory.", func() float64 { return float64(s.registry.Usage().CachedDevices) })
	s.metrics.Gauge("phyauth_cache_bytes", "Memory of models and live sessions.", func() float64 { return float64(s.registry.Usage().CacheBytes) })
}

// untilStop returns a context for a stream that would otherwise outlast the drain.
func (s *Server) untilStop(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	release := context.AfterFunc(s.stopping, cancel)
	return ctx, func() {
		release()
		cancel()
	}
}
