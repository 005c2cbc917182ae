package server_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/simulator/scenario"
)

// BenchmarkSharedTraining times the job that tunes the shared network on 16 UEs and calibrates each, in a
// server that is bound to two cores with all its processes, and in one that is bound to one. It takes the best round of each.
func BenchmarkSharedTraining(b *testing.B) {
	var servers [2]*apart
	for i, cores := range [...]string{"0", "0,1"} {
		servers[i] = startCommand(b, exec.Command("taskset", "-c", cores, os.Args[0], roleServer, b.TempDir()))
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
