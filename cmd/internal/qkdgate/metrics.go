package qkdgate

import (
	"cmp"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/phyauth/phyauth/internal/metrics"
)

// instruments are the gate's metrics. No label holds anything that an SAE chooses.
type instruments struct {
	registry   *prometheus.Registry
	calls      *prometheus.CounterVec
	seconds    *prometheus.HistogramVec
	kmeSeconds prometheus.Histogram
	dropped    prometheus.Counter
}

func newInstruments(lists *revocations) *instruments {
	registry := metrics.NewRegistry()
	factory := promauto.With(registry)
	timestamp := func(name, help string, read func() time.Time) {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(max(read().Unix(), 0)) })
	}
	timestamp("phyauth_gate_revocations_timestamp_seconds", "When phyauth last gave its list of revoked certificates; 0 if it never has.",
		func() time.Time { return lists.last.Load().asked })
	timestamp("phyauth_gate_crl_expiry_timestamp_seconds", "When the first CRL goes out of date; 0 if none does.", lists.crls.NextUpdate)
	buckets := prometheus.ExponentialBuckets(0.5e-3, 3, 11)
	return &instruments{
		registry: registry,
		calls:    factory.NewCounterVec(prometheus.CounterOpts{Name: "phyauth_gate_calls_total", Help: "Calls of SAEs."}, []string{"call", "outcome"}),
		seconds: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "phyauth_gate_call_seconds", Help: "How long calls took, the KME's time included.", Buckets: buckets,
		}, []string{"call"}),
		kmeSeconds: factory.NewHistogram(prometheus.HistogramOpts{Name: "phyauth_gate_kme_seconds", Help: "How long the KME took.", Buckets: buckets}),
		dropped: factory.NewCounter(prometheus.CounterOpts{
			Name: "phyauth_gate_dropped_answers_total", Help: "Answers whose keys the KME spent and the gate then withheld.",
		}),
	}
}

func (m *instruments) called(name string, ended outcome, took time.Duration) {
	name = cmp.Or(name, "other")
	m.calls.WithLabelValues(name, ended.name).Inc()
	m.seconds.WithLabelValues(name).Observe(took.Seconds())
}
