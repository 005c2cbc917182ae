package track

import "math"

// The shares of strangers that may pass on a channel before the test asks for more, as logs under the 5% that make it weak.
const (
	// borne is 0.25%, the rate that the threshold is fitted to over all channels.
	borne = math.Ln2 + math.Ln10
	// borneWhenCrowded is 0.005%.
	borneWhenCrowded = 3 * math.Ln10
)

// riskCost holds down the rate at which strangers pass on a channel that is not quite weak.
func (h *history) riskCost(crowded bool) float64 {
	share := borne
	if crowded {
		share = borneWhenCrowded
	}
	return min(max(h.Risk+share, 0), borne)
}

// isCrowded reports whether the channel moves, and has few degrees of freedom to move in. It then keeps passing
// through other senders' channels, so that each try of a stranger's is a new chance.
func (h *history) isCrowded(f *Features) bool {
	const leastLead, fewDegrees = 2, 1.8 // in logs: seven times its residual from its own past, and six degrees
	return h.Spread.Count > 0 && h.Spread.Mean[0]-h.Residuals.Slow.Cells[prediction] > leastLead && f.Frame.Traits.Degrees < fewDegrees
}
