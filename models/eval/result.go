package eval

import (
	"math"
	"time"

	"gonum.org/v1/gonum/integrate"
	"gonum.org/v1/gonum/stat"

	"github.com/phyauth/phyauth/models/verify"
)

// Result is the outcome of one protocol on one case.
type Result struct {
	Counts
	// Frames are in the order that they were judged.
	Frames []Judged
}

// Judged is a verdict beside the truth.
type Judged struct {
	verify.Verdict
	Time     time.Time
	Impostor bool
}

// Wrong reports whether the frame was missed or admitted.
func (j Judged) Wrong() bool { return j.Impostor == (j.Decision() == verify.Accept) }

// Counts tallies verdicts.
type Counts struct {
	// Legit counts the device's frames, and Missed those of them that were not accepted.
	Legit  int `json:"legit"`
	Missed int `json:"missed"`
	// Impostor counts the other frames, Admitted those accepted, and Rejected those that were
	// REJECT rather than UNDECIDED.
	Impostor int `json:"impostor"`
	Admitted int `json:"admitted"`
	Rejected int `json:"rejected"`
	// Anchors counts the caller's handshakes, in the Minutes that the device was on the air.
	Anchors        int     `json:"anchors"`
	AnchorsRefused int     `json:"anchorsRefused"`
	Minutes        float64 `json:"minutes"`
	// Tries counts an impostor's starts as the device stops, and Takeovers those that got any frame accepted.
	Tries     int `json:"tries"`
	Takeovers int `json:"takeovers"`
	// Lone counts the device's frames when it is played with no impostor, and LoneRejected those that were REJECT.
	Lone         int `json:"lone"`
	LoneRejected int `json:"loneRejected"`
	// Bridged is measured under step-up alone.
	Bridged Bridged `json:"bridged"`
}

func (c *Counts) count(impostor bool, decision verify.Decision) {
	if !impostor {
		c.Legit++
		if decision != verify.Accept {
			c.Missed++
		}
		return
	}
	c.Impostor++
	switch decision {
	case verify.Accept:
		c.Admitted++
	case verify.Reject:
		c.Rejected++
	case verify.Undecided:
	}
}

// Rates are shares from 0 to 1, but for those per minute.
type Rates struct {
	Missed   float64 `json:"missed"`
	Admitted float64 `json:"admitted"`
	Rejected float64 `json:"rejected"`
	// Accuracy weighs the device's and the impostor's frames equally, however many each has.
	Accuracy float64 `json:"accuracy"`
	// AUC is the chance that an impostor's frame scores higher than one of the device's.
	AUC              float64 `json:"auc"`
	AnchorsPerMinute float64 `json:"anchorsPerMinute"`
	Takeovers        float64 `json:"takeovers"`
	LoneRejected     float64 `json:"loneRejected"`
	// Standing is the share of [Bridged] time in which it was good, and BridgeProofsPerMinute what that took.
	Standing              float64 `json:"standing"`
	BridgeProofsPerMinute float64 `json:"bridgeProofsPerMinute"`
}

// Summary is a result without its frames, or several together.
type Summary struct {
	Counts Counts `json:"counts"`
	Rates  Rates  `json:"rates"`
}

// Summary works out the rates.
func (r Result) Summary() Summary {
	rates := Rates{
		Missed:   float64(r.Missed) / float64(r.Legit),
		Admitted: float64(r.Admitted) / float64(r.Impostor),
		Rejected: float64(r.Rejected) / float64(r.Impostor),
		AUC:      integrate.Trapezoidal(r.ROC()),

		Takeovers:    float64(r.Takeovers) / float64(max(r.Tries, 1)),
		LoneRejected: float64(r.LoneRejected) / float64(max(r.Lone, 1)),
	}
	rates.Accuracy = 1 - (rates.Missed+rates.Admitted)/2
	if r.Minutes > 0 {
		rates.AnchorsPerMinute = float64(r.Anchors) / r.Minutes
	}
	if b := r.Bridged; b.Seconds > 0 {
		rates.Standing, rates.BridgeProofsPerMinute = b.Good/b.Seconds, 60*float64(b.Proofs)/b.Seconds
	}
	return Summary{r.Counts, rates}
}

// ROC returns, as a threshold on the score falls, the share of the device's frames above it and the
// share of the impostor's. Both rise from 0 to 1.
func (r Result) ROC() (missed, caught []float64) {
	scores, impostor := make([]float64, len(r.Frames)), make([]bool, len(r.Frames))
	for i, judged := range r.Frames {
		// ROC puts its first cutoff at infinity, so no score may be there.
		scores[i], impostor[i] = min(judged.Score, 1e300), judged.Impostor
	}
	stat.SortWeightedLabeled(scores, impostor, nil)
	caught, missed, _ = stat.ROC(nil, scores, impostor, nil)
	return missed, caught
}

// Mean adds the cases' counts and averages their rates, so that a long case weighs no more than a short one.
func Mean(cases []Summary) Summary {
	var mean Summary
	total, rates, n := &mean.Counts, &mean.Rates, float64(len(cases))
	for _, c := range cases {
		total.Legit += c.Counts.Legit
		total.Missed += c.Counts.Missed
		total.Impostor += c.Counts.Impostor
		total.Admitted += c.Counts.Admitted
		total.Rejected += c.Counts.Rejected
		total.Anchors += c.Counts.Anchors
		total.AnchorsRefused += c.Counts.AnchorsRefused
		total.Minutes += c.Counts.Minutes
		total.Tries += c.Counts.Tries
		total.Takeovers += c.Counts.Takeovers
		total.Lone += c.Counts.Lone
		total.LoneRejected += c.Counts.LoneRejected
		total.Bridged.add(c.Counts.Bridged)
		rates.Missed += c.Rates.Missed / n
		rates.Admitted += c.Rates.Admitted / n
		rates.Rejected += c.Rates.Rejected / n
		rates.Accuracy += c.Rates.Accuracy / n
		rates.AUC += c.Rates.AUC / n
		rates.AnchorsPerMinute += c.Rates.AnchorsPerMinute / n
		rates.Takeovers += c.Rates.Takeovers / n
		rates.LoneRejected += c.Rates.LoneRejected / n
		rates.Standing += c.Rates.Standing / n
		rates.BridgeProofsPerMinute += c.Rates.BridgeProofsPerMinute / n
	}
	return mean
}

// Worst takes each rate from the case in which it is worst. There must be a case.
func Worst(cases []Summary) Rates {
	worst := cases[0].Rates
	for _, c := range cases[1:] {
		worst.Missed = max(worst.Missed, c.Rates.Missed)
		worst.Admitted = max(worst.Admitted, c.Rates.Admitted)
		worst.Rejected = min(worst.Rejected, c.Rates.Rejected)
		worst.Accuracy = min(worst.Accuracy, c.Rates.Accuracy)
		worst.AUC = min(worst.AUC, c.Rates.AUC)
		worst.AnchorsPerMinute = max(worst.AnchorsPerMinute, c.Rates.AnchorsPerMinute)
		worst.Takeovers = max(worst.Takeovers, c.Rates.Takeovers)
		worst.LoneRejected = max(worst.LoneRejected, c.Rates.LoneRejected)
		worst.Standing = min(worst.Standing, c.Rates.Standing)
		worst.BridgeProofsPerMinute = max(worst.BridgeProofsPerMinute, c.Rates.BridgeProofsPerMinute)
	}
	return worst
}

// ZeroBound is the highest rate that gives no error in so many independent trials one time in twenty.
func ZeroBound(trials int) float64 { return 1 - math.Pow(0.05, 1/float64(trials)) }
