package server_test

import (
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/simulator/scenario"
)

// BenchmarkLatency finds the 99th percentile of latency at half of one stream's capacity. It compares that with
// a bare grpc-go server's at the same rate, and with its own beside a paper-recipe job. It takes the best round of each.
func BenchmarkLatency(b *testing.B) {
	dir := b.TempDir()
	full, bare := startApart(b, roleServer, dir), startApart(b, roleBare)
	must(full.client.Enroll(b.Context(), phyauth.Enrolment{Device: "carol", Frames: draw(b, "wifi-walking", 2, scenario.Settings{"enrolment": "100"}).Enroll}))
	frames := trainFleet(b, full.client, dir, "wifi-walking")
	toFull, toBare := newFleet(b, full.client, frames, fleetSize), newFleet(b, bare.client, frames, fleetSize)
	toFull.send(b, toFull.prepare(3), 0)
	var rate float64
	for range 10 {
		requests := toFull.prepare(5)
		start := time.Now()
		toFull.send(b, requests, 0)
		rate = max(rate, float64(len(requests))/time.Since(start).Seconds()/2)
	}
	p99 := func(to *fleet) float64 {
		requests := to.prepare(int(rate/fleetSize) + 1)
		runtime.GC()
		defer debug.SetGCPercent(debug.SetGCPercent(-1)) // the client's own pauses would hide the server's
		waits, _ := to.send(b, requests, rate)
		slices.Sort(waits)
		return float64(waits[len(waits)*99/100].Microseconds())
	}
	var least, quiet, busy []float64
	for b.Loop() {
		least, quiet = append(least, p99(toBare)), append(quiet, p99(toFull))
		job := startLongJob(b, full.client, "carol")
		p99(toFull) // while it reads its frames
		busy = append(busy, p99(toFull))
		if ended := must(full.client.Registry().CancelJob(b.Context(), &phyauthv1.CancelJobRequest{JobId: job})); ended.Job.State != phyauthv1.JobState_JOB_STATE_CANCELLED {
			b.Fatalf("the job did not last the round: %v", ended)
		}
		time.Sleep(time.Second / 2) // for the worker to notice
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(rate, "verdicts/s")
	b.ReportMetric(slices.Min(least), "bare-p99-µs")
	b.ReportMetric(slices.Min(quiet), "quiet-p99-µs")
	b.ReportMetric(slices.Min(busy), "training-p99-µs")
	b.ReportMetric(slices.Min(quiet)/slices.Min(least), "quiet-x-bare")
	b.ReportMetric(slices.Min(busy)/slices.Min(quiet), "training-x-quiet")
}
