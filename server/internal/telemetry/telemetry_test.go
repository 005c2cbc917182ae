package telemetry

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/phyauth/phyauth/api/apierror"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type failing struct {
	phyauthv1.UnimplementedAuthServiceServer
}

func (failing) Anchor(_ context.Context, request *phyauthv1.AnchorRequest) (*phyauthv1.AnchorResponse, error) {
	return nil, apierror.New(apierror.CorruptModel, "the model of %s is damaged", request.GetDeviceId())
}

func serve(server *grpc.Server) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = server.Serve(listener) }()
	return listener.Addr().String()
}

// callOnce makes a failing call that names a subscriber, and one to a method that does not exist.
func callOnce(t *testing.T, options []grpc.ServerOption) {
	server := grpc.NewServer(append(options, grpc.WaitForHandlers(true))...)
	phyauthv1.RegisterAuthServiceServer(server, failing{})
	defer server.GracefulStop()
	conn := must(grpc.NewClient(serve(server), grpc.WithTransportCredentials(insecure.NewCredentials())))
	defer conn.Close()
	_, _ = phyauthv1.NewAuthServiceClient(conn).Anchor(t.Context(), &phyauthv1.AnchorRequest{DeviceId: "imsi-001010123456789"})
	_ = conn.Invoke(t.Context(), "/invented.Service/Call", &phyauthv1.Error{}, &phyauthv1.Error{})
}

func TestMetricsNameNothingThatACallerChose(t *testing.T) {
	metrics := NewMetrics()
	callOnce(t, metrics.ServerOptions())
	for decision := range phyauthv1.Decision_name {
		for reason := range phyauthv1.Reason_name {
			metrics.Verdict(phyauthv1.Decision(decision), phyauthv1.Reason(reason))
		}
	}
	metrics.Standing(phyauthv1.StandingReason_STANDING_REASON_STALE)
	metrics.Refused(apierror.Overloaded)
	metrics.Trained(phyauthv1.JobState_JOB_STATE_FAILED, time.Second)
	metrics.Gauge("phyauth_answer", "A gauge.", func() float64 { return 42 })

	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = metrics.Serve(t.Context(), listener) }()
	response, err := http.Get("http://" + listener.Addr().String() + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	page := string(must(io.ReadAll(response.Body)))
	for _, line := range []string{
		`phyauth_verdicts_total{decision="reject",reason="replay"} 1`,
		`phyauth_standings_total{reason="stale"} 1`,
		`phyauth_refusals_total{reason="overloaded"} 1`,
		`phyauth_training_seconds_count{state="failed"} 1`,
		`grpc_server_handled_total{grpc_code="DataLoss",grpc_method="Anchor"`,
		`phyauth_answer 42`,
	} {
		if !strings.Contains(page, line) {
			t.Errorf("no %s", line)
		}
	}
	if strings.Contains(page, "imsi") || strings.Contains(page, "invented") {
		t.Errorf("a caller's text is in:\n%s", page)
	}
}

type spanCollector struct {
	collector.UnimplementedTraceServiceServer
	exports chan string
}

func (c spanCollector) Export(_ context.Context, request *collector.ExportTraceServiceRequest) (*collector.ExportTraceServiceResponse, error) {
	c.exports <- request.String()
	return &collector.ExportTraceServiceResponse{}, nil
}

func TestTracesReachTheCollectorWithoutSUPIs(t *testing.T) {
	spans := spanCollector{exports: make(chan string, 8)}
	server := grpc.NewServer()
	collector.RegisterTraceServiceServer(server, spans)
	defer server.Stop()
	traces := must(StartTraces(t.Context(), "http://"+serve(server)))
	callOnce(t, traces.ServerOptions)
	if err := traces.Shutdown(t.Context()); err != nil || len(spans.exports) == 0 {
		t.Fatalf("nothing was exported: %v", err)
	}
	if got := <-spans.exports; !strings.Contains(got, "AuthService/Anchor") || !strings.Contains(got, "is damaged") || strings.Contains(got, "0123456789") {
		t.Errorf("exported %s", got)
	}
}

func TestTracesAreOffUnlessAskedFor(t *testing.T) {
	if options := must(StartTraces(t.Context(), "")).ServerOptions; len(options) != 0 {
		t.Errorf("got %d options", len(options))
	}
	if _, err := StartTraces(t.Context(), "localhost:4317"); err == nil {
		t.Error("an address without a scheme was accepted")
	}
}
