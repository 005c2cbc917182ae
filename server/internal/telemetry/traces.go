package telemetry

import (
	"context"
	"fmt"
	"net/url"

	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"
	"google.golang.org/grpc"

	"github.com/phyauth/phyauth/internal/redact"
)

// Traces sends a span for each call to a collector.
type Traces struct {
	// ServerOptions trace a server's calls, as children of their callers' W3C trace context.
	ServerOptions []grpc.ServerOption
	// Shutdown sends the spans that are left, for as long as its context allows.
	Shutdown func(context.Context) error
}

// StartTraces exports by OTLP over gRPC to a URL such as http://collector:4317, or nowhere if that
// is empty. The standard OTEL_* variables set sampling, headers and certificates.
func StartTraces(ctx context.Context, collector string) (Traces, error) {
	if collector == "" {
		return Traces{Shutdown: func(context.Context) error { return nil }}, nil
	}
	if parsed, err := url.Parse(collector); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return Traces{}, fmt.Errorf("trace collector %q: expected http://HOST:PORT or https://HOST:PORT", collector)
	}
	service, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "phyauth")), resource.WithFromEnv())
	if err != nil {
		return Traces{}, err
	}
	exporter, err := otlptracegrpc.New(ctx, otlptracegrpc.WithEndpointURL(collector))
	if err != nil {
		return Traces{}, err
	}
	provider := trace.NewTracerProvider(trace.WithBatcher(maskingExporter{exporter}), trace.WithResource(service))
	handler := otelgrpc.NewServerHandler(otelgrpc.WithTracerProvider(provider), otelgrpc.WithPropagators(propagation.TraceContext{}))
	return Traces{[]grpc.ServerOption{grpc.StatsHandler(handler)}, provider.Shutdown}, nil
}

// maskingExporter masks the error messages in spans, which may name a device.
type maskingExporter struct{ trace.SpanExporter }

func (e maskingExporter) ExportSpans(ctx context.Context, spans []trace.ReadOnlySpan) error {
	masked := make([]trace.ReadOnlySpan, len(spans))
	for i, span := range spans {
		masked[i] = maskedSpan{span}
	}
	return e.SpanExporter.ExportSpans(ctx, masked)
}

type maskedSpan struct{ trace.ReadOnlySpan }

func (s maskedSpan) Status() trace.Status {
	status := s.ReadOnlySpan.Status()
	status.Description = redact.SUPIs(status.Description)
	return status
}
