package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/logging"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/recovery"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/phyauth/phyauth/api/apierror"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/server/internal/store"
)

var (
	errStopping = stopped(codes.Unavailable, "the server is stopping; call again, on another replica if there is one")
	errFault    = apierror.New(apierror.Internal, "the server met a fault; its log has the cause")
)

var storeReasons = map[store.Kind]apierror.Reason{
	store.Invalid:       apierror.InvalidRequest,
	store.WrongRadio:    apierror.InvalidFrame,
	store.NoDevice:      apierror.UnknownDevice,
	store.NotFound:      apierror.NotFound,
	store.Exists:        apierror.AlreadyExists,
	store.Revoked:       apierror.Revoked,
	store.HolderChanged: apierror.AnchorRefused,
	store.OverLimit:     apierror.LimitExceeded,
	store.QueueFull:     apierror.Overloaded,
	store.Ended:         apierror.Cancelled,
	store.Damaged:       apierror.CorruptModel,
}

func stopped(code codes.Code, message string) error {
	return apierror.FromProto(&phyauthv1.Error{Code: uint32(code), Reason: apierror.Cancelled, Message: message})
}

// public turns any error into the status that a caller gets, and logs what the caller is not told.
func (s *Server) public(err error) error {
	if failure, ok := errors.AsType[store.Failure](err); ok {
		s.logFault(failure)
		return apierror.New(apierror.StorageUnavailable, "the database is unavailable: %s; retry once it runs and its disk has room", failure.Summary())
	}
	if refusal, ok := errors.AsType[store.Refusal](err); ok {
		return apierror.New(storeReasons[refusal.Kind], "%s", refusal.Message)
	}
	switch _, isStatus := status.FromError(err); {
	case isStatus:
		return err
	case errors.Is(err, context.DeadlineExceeded):
		return stopped(codes.DeadlineExceeded, "the deadline passed; allow more time, or send less at once")
	case errors.Is(err, context.Canceled) && s.stopping.Err() != nil:
		return errStopping
	case errors.Is(err, context.Canceled):
		return stopped(codes.Canceled, "the call was cancelled")
	default:
		s.logFault(err)
		return errFault
	}
}

// logFault logs a fault of the server's own.
func (s *Server) logFault(err error) {
	if s.faultLines.Allow() {
		s.config.Logger.Error("a call failed", slog.Any("error", err))
	}
}

func (s *Server) errorOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.ChainUnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
			response, err := handler(ctx, request)
			return response, s.public(err)
		}),
		grpc.ChainStreamInterceptor(func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
			return s.public(handler(service, stream))
		}),
	}
}

func (s *Server) recoveryOptions() []grpc.ServerOption {
	handler := recovery.WithRecoveryHandler(func(cause any) error {
		return s.public(fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
	})
	return []grpc.ServerOption{
		grpc.ChainUnaryInterceptor(recovery.UnaryServerInterceptor(handler)),
		grpc.ChainStreamInterceptor(recovery.StreamServerInterceptor(handler)),
	}
}

// loggingOptions log every call, without its messages, if the log is at the debug level.
func (s *Server) loggingOptions() []grpc.ServerOption {
	if !s.config.Logger.Enabled(context.Background(), slog.LevelDebug) {
		return nil
	}
	logger := logging.LoggerFunc(func(ctx context.Context, _ logging.Level, message string, fields ...any) {
		s.config.Logger.DebugContext(ctx, message, fields...)
	})
	atEnd := logging.WithLogOnEvents(logging.FinishCall)
	return []grpc.ServerOption{
		grpc.ChainUnaryInterceptor(logging.UnaryServerInterceptor(logger, atEnd)),
		grpc.ChainStreamInterceptor(logging.StreamServerInterceptor(logger, atEnd)),
	}
}
