package server_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/simulator/scenario"
)

// BenchmarkSharedTraining times the job that tunes the shared network on 16 UEs and calibrates each, in a
// server whose every process has two cores, and in one whose every process has one. It takes the best round of each.
func BenchmarkSharedTraining(b *testing.B) {
	var servers [2]*apart
	for i := range servers {
		b.Setenv("GOMAXPROCS", fmt.Sprint(i+1))
		servers[i] = startApart(b, roleServer, b.TempDir())
	}
	for ue := range uint64(16) {
		enrolment := phyauth.Enrolment{Device: fmt.Sprint("ue", ue), Frames: draw(b, "nr-cell", ue+1, scenario.Settings{}).Enroll}
		for _, server := range servers {
			must(server.client.Enroll(b.Context(), enrolment))
		}
	}
	var seconds [len(servers)][]float64
	for b.Loop() {
		for i, server := range servers {
			start := time.Now()
			must(server.client.Train(b.Context(), phyauth.Training{Shared: true}))
			seconds[i] = append(seconds[i], time.Since(start).Seconds())
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(slices.Min(seconds[1]), "s/job")
	b.ReportMetric(slices.Min(seconds[0])/slices.Min(seconds[1]), "x-one-core")
}
