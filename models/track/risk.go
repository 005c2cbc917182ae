package track

import "math"

// The odds that a stranger's first frame passes the threshold, at which a channel is treated otherwise.
const (
	// weakOdds end all trust.
	weakOdds = 0.05
	// crowdedOdds are what is borne of chance likeness, before the test asks for more.
	crowdedOdds = 0.0003
)

// A Risk has the logs of by how many times a channel's odds of passing a stranger exceed a limit.
type Risk struct {
	// Weakness counts every stranger, also where all senders are alike. Over zero, the channel is weak.
	Weakness float64
	// Crowding counts those who pass by chance, where senders differ. It is high if the channel has few ways to vary.
	Crowding float64
}

// cost is what the test asks for beyond the threshold. It is negative, down to the credit, where a channel is within both limits.
func (r Risk) cost(corroborated bool, credit float64) float64 {
	const most = math.Ln2 + math.Ln10 // from the 0.25% that the threshold is fitted to, up to a weak channel
	if corroborated {
		// Other receivers would show up a chance likeness.
		r.Crowding = min(r.Crowding, 0)
	}
	return min(max(r.Weakness+most, r.Crowding, -credit), most)
}

// approach moves the risk a share of the way to a new estimate. A weak channel stays so until its risk has
// halved, and is slow to believe that it has. One at the limit would be trusted whenever the estimate dipped.
func (r *Risk) approach(estimate Risk, share float64) {
	const hysteresis, fallRate = math.Ln2, 0.01
	r.Crowding += share * (estimate.Crowding - r.Crowding)
	if r.Weakness > 0 {
		// The first few estimates are a plain mean.
		if estimate.Weakness += hysteresis; estimate.Weakness < r.Weakness && share <= riskRate {
			share = fallRate
		}
	}
	r.Weakness += share * (estimate.Weakness - r.Weakness)
}
