package bridge

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/phyauth/phyauth/internal/metrics"
)

// instruments are a bridge's metrics. No label holds a device's name.
type instruments struct {
	registry           *prometheus.Registry
	challenges, proofs *prometheus.CounterVec
	connections        *prometheus.GaugeVec
}

func newInstruments() *instruments {
	registry := metrics.NewRegistry()
	factory, byOutcome := promauto.With(registry), []string{"outcome"}
	return &instruments{
		registry:    registry,
		challenges:  factory.NewCounterVec(prometheus.CounterOpts{Name: "phyauth_bridge_challenges_total", Help: "Challenges that phyauth asked for."}, byOutcome),
		proofs:      factory.NewCounterVec(prometheus.CounterOpts{Name: "phyauth_bridge_proofs_total", Help: "Proofs that passed at the authenticator."}, byOutcome),
		connections: factory.NewGaugeVec(prometheus.GaugeOpts{Name: "phyauth_bridge_connections", Help: "Connections that are up."}, []string{"peer"}),
	}
}
