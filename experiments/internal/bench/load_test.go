package bench

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
)

// These tests run on synctest's clock, which moves only when they sleep.

// play follows a schedule of 1,000 requests in a second, against a server that takes as long as told.
func play(t *testing.T, serviceTime func(request int) time.Duration) Report {
	start := time.Now()
	turns, counted := schedule{start: start, end: start.Add(time.Second), rate: 1000, step: 1}, tally{}
	for due := range turns.turns(t.Context()) {
		time.Sleep(serviceTime(len(counted.latencies)))
		counted.add(time.Since(due), &phyauthv1.AuthenticateResponse{}, nil)
	}
	for due := range turns.overdue() {
		counted.addUnsent(time.Since(due))
	}
	counted.elapsed = time.Since(start)
	var report Report
	report.fill(&counted)
	return report
}

func TestAStallIsChargedForEveryRequestThatItHoldsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		report := play(t, func(request int) time.Duration {
			if request == 500 {
				return 100 * time.Millisecond
			}
			return 0
		})
		// Timing each call alone would see one slow request in 1,000, and a p99 of zero.
		if report.Answered != 1000 || report.P50 != 0 || report.P99.Round(time.Millisecond) != 90*time.Millisecond {
			t.Errorf("%+v", report)
		}
	})
}

func TestRequestsThatWereNeverSentStillCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		report := play(t, func(int) time.Duration { return 10 * time.Millisecond })
		if report.Answered != 201 || report.Unsent != 799 || report.P50 < time.Second {
			t.Errorf("%+v", report)
		}
	})
}

func TestARefusalDoesNotImproveThePercentiles(t *testing.T) {
	counted := tally{elapsed: time.Second}
	counted.add(time.Second, &phyauthv1.AuthenticateResponse{}, nil)
	for range 9 {
		counted.add(0, nil, errors.New("overloaded"))
	}
	var report Report
	if report.fill(&counted); report.P50 != time.Second || report.Failed != 9 || report.Throughput != 1 {
		t.Errorf("%+v", report)
	}
}
