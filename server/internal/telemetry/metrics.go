// Package telemetry exports Prometheus metrics and OpenTelemetry traces. Every label is a method or
// an enum of the API, so no caller can add a series, and none names a device.
package telemetry

import (
	"context"
	"net"
	"strings"
	"sync"
	"time"

	grpcprometheus "github.com/grpc-ecosystem/go-grpc-middleware/providers/prometheus"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"google.golang.org/grpc"

	"google.golang.org/protobuf/reflect/protoreflect"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/internal/enum"
	"github.com/phyauth/phyauth/internal/metrics"
)

// Metrics are the measurements of one server.
type Metrics struct {
	registry  *prometheus.Registry
	calls     *grpcprometheus.ServerMetrics
	verdicts  [][]lazyCounter // by decision and reason
	standings *prometheus.CounterVec
	refusals  *prometheus.CounterVec
	training  *prometheus.HistogramVec
}

// lazyCounter looks its series up once, when it first counts.
type lazyCounter func() prometheus.Counter

// NewMetrics returns metrics in a registry of their own.
func NewMetrics() *Metrics {
	registry := metrics.NewRegistry()
	calls := grpcprometheus.NewServerMetrics(grpcprometheus.WithServerHandlingTimeHistogram(
		grpcprometheus.WithHistogramBuckets(prometheus.ExponentialBuckets(50e-6, 3, 12))))
	registry.MustRegister(calls)
	factory := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	return &Metrics{
		registry:  registry,
		calls:     calls,
		verdicts:  verdictCounters(counter("phyauth_verdicts_total", "Frames judged.", "decision", "reason")),
		standings: counter("phyauth_standings_total", "Answers about a device's standing.", "reason"),
		refusals:  counter("phyauth_refusals_total", "Calls and handshakes refused before any work.", "reason"),
		training: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "phyauth_training_seconds",
			Help:    "How long training jobs ran.",
			Buckets: prometheus.ExponentialBuckets(0.1, 3, 10),
		}, []string{"state"}),
	}
}

func verdictCounters(verdicts *prometheus.CounterVec) [][]lazyCounter {
	counters := make([][]lazyCounter, len(phyauthv1.Decision_name))
	for decision := range counters {
		for reason := range len(phyauthv1.Reason_name) {
			counters[decision] = append(counters[decision], sync.OnceValue(func() prometheus.Counter {
				return verdicts.WithLabelValues(label(phyauthv1.Decision(decision)), label(phyauthv1.Reason(reason)))
			}))
		}
	}
	return counters
}

func label(value protoreflect.Enum) string { return strings.ReplaceAll(enum.Word(value), " ", "_") }

// ServerOptions count and time a server's calls.
func (m *Metrics) ServerOptions() []grpc.ServerOption {
	measure := m.calls.StreamServerInterceptor()
	// The handler gets the bare stream: the library's would look up a series for every message.
	measureWhole := func(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
		return measure(server, stream, info, func(any, grpc.ServerStream) error { return handler(server, stream) })
	}
	return []grpc.ServerOption{grpc.ChainUnaryInterceptor(m.calls.UnaryServerInterceptor()), grpc.ChainStreamInterceptor(measureWhole)}
}

// Verdict counts a judged frame. It is cheap enough to call for every one.
func (m *Metrics) Verdict(decision phyauthv1.Decision, reason phyauthv1.Reason) {
	m.verdicts[decision][reason]().Inc()
}

// Standing counts an answer about a device's standing.
func (m *Metrics) Standing(reason phyauthv1.StandingReason) {
	m.standings.WithLabelValues(label(reason)).Inc()
}

// Refused counts a refused call or handshake.
func (m *Metrics) Refused(reason phyauthv1.ErrorReason) {
	m.refusals.WithLabelValues(label(reason)).Inc()
}

// Trained counts a training job that has ended.
func (m *Metrics) Trained(state phyauthv1.JobState, took time.Duration) {
	m.training.WithLabelValues(label(state)).Observe(took.Seconds())
}

// Gauge exports, under its full name, a value that is read at each scrape.
func (m *Metrics) Gauge(name, help string, read func() float64) {
	m.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, read))
}

// Serve answers GET /metrics in plain HTTP until ctx ends.
func (m *Metrics) Serve(ctx context.Context, listener net.Listener) error {
	return metrics.Serve(ctx, listener, m.registry)
}
