package bench

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/internal/enum"
)

// tally counts what became of requests.
type tally struct {
	latencies      []time.Duration
	reasons        map[phyauthv1.Reason]int
	failed, unsent int
	failure        error // the first
	elapsed        time.Duration
}

func (t *tally) add(latency time.Duration, response *phyauthv1.AuthenticateResponse, err error) {
	if err != nil {
		// A quick refusal must not improve the percentiles.
		t.failed, t.failure = t.failed+1, cmp.Or(t.failure, err)
		return
	}
	t.latencies = append(t.latencies, latency)
	for _, verdict := range response.GetVerdicts() {
		t.count(verdict.GetReason(), 1)
	}
}

// addUnsent counts a request that the server never had room for, with the time that it waited.
func (t *tally) addUnsent(waited time.Duration) {
	t.unsent++
	t.latencies = append(t.latencies, waited)
}

func (t *tally) count(reason phyauthv1.Reason, verdicts int) {
	if t.reasons == nil {
		t.reasons = map[phyauthv1.Reason]int{}
	}
	t.reasons[reason] += verdicts
}

func (t *tally) merge(other *tally) {
	t.latencies = append(t.latencies, other.latencies...)
	t.failed, t.unsent, t.failure = t.failed+other.failed, t.unsent+other.unsent, cmp.Or(t.failure, other.failure)
	for reason, verdicts := range other.reasons {
		t.count(reason, verdicts)
	}
}

func (t *tally) answered() int { return len(t.latencies) - t.unsent }

func (t *tally) throughput() float64 { return float64(t.answered()) / t.elapsed.Seconds() }

// Report is the outcome of a run. Rates are requests a second.
type Report struct {
	// Shape is that of each frame.
	Shape string `json:"shape"`
	// Capacity is zero unless the run measured it.
	Capacity   float64 `json:"capacity,omitempty"`
	Offered    float64 `json:"offered"`
	Throughput float64 `json:"throughput"`

	Answered int `json:"answered"`
	// Failed requests have no part in the percentiles. Failure is the error of one of them.
	Failed  int    `json:"failed"`
	Failure string `json:"failure,omitempty"`
	// Unsent requests were still waiting at the end. They enter the percentiles with that wait.
	Unsent int `json:"unsent"`

	P50  time.Duration `json:"p50Ns"`
	P99  time.Duration `json:"p99Ns"`
	P999 time.Duration `json:"p999Ns"`
	Max  time.Duration `json:"maxNs"`

	// Reasons counts the verdicts, to show which of the server's paths was timed.
	Reasons map[string]int `json:"reasons"`
	// Trainings counts those that began during the run.
	Trainings int `json:"trainings"`
}

func (r *Report) fill(t *tally) {
	r.Throughput, r.Answered, r.Failed, r.Unsent = t.throughput(), t.answered(), t.failed, t.unsent
	if t.failure != nil {
		r.Failure = t.failure.Error()
	}
	slices.Sort(t.latencies)
	quantile := func(q float64) time.Duration { return t.latencies[int(math.Ceil(q*float64(len(t.latencies))))-1] }
	r.P50, r.P99, r.P999, r.Max = quantile(0.5), quantile(0.99), quantile(0.999), quantile(1)
	r.Reasons = map[string]int{}
	for reason, verdicts := range t.reasons {
		r.Reasons[enum.Word(reason)] = verdicts
	}
}

// String lays the report out for people.
func (r Report) String() string {
	var text strings.Builder
	line := func(label, format string, args ...any) {
		fmt.Fprintf(&text, "%-12s%s\n", label, fmt.Sprintf(format, args...))
	}
	ms := func(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
	line("Frames", "%s, one a request", r.Shape)
	if r.Capacity > 0 {
		line("Capacity", "%.0f/s", r.Capacity)
	}
	line("Offered", "%.0f/s", r.Offered)
	line("Throughput", "%.0f/s, %d in all", r.Throughput, r.Answered)
	line("Latency", "p50 %.3f ms, p99 %.3f ms, p99.9 %.3f ms, max %.3f ms", ms(r.P50), ms(r.P99), ms(r.P999), ms(r.Max))
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(r.Reasons)) {
		reasons = append(reasons, fmt.Sprint(r.Reasons[reason], " ", reason))
	}
	line("Verdicts", "%s", strings.Join(reasons, ", "))
	if r.Trainings > 0 {
		line("Trainings", "%d", r.Trainings)
	}
	if r.Failed > 0 {
		line("Failed", "%d, such as %q", r.Failed, r.Failure)
	}
	if r.Unsent > 0 {
		line("Unsent", "%d: the rate is past the capacity, and the true latency is higher still", r.Unsent)
	}
	return text.String()
}
