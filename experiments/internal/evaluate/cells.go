package evaluate

import (
	"fmt"

	"github.com/phyauth/phyauth/models/eval"
)

// Columns are the headings of [Run.Cells].
var Columns = []string{"Missed", "Admitted", "Rejected", "Takeovers", "Lone rejected", "Accuracy", "AUC", "Proofs/min", "Standing"}

// Cell is a figure for people, with the counts behind it if it has any.
type Cell struct{ Figure, Counts string }

var notMeasured = Cell{Figure: "-"}

// Cells spells a run's figures.
func (r Run) Cells() []Cell {
	counts, rates := r.Counts, r.Rates
	proofs := Cell{fmt.Sprintf("%.1f", rates.AnchorsPerMinute), fmt.Sprint(counts.Anchors)}
	if r.Protocol == eval.Unaided {
		proofs = notMeasured
	}
	standing := notMeasured
	if counts.Bridged.Seconds > 0 {
		standing = Cell{percent(rates.Standing), fmt.Sprintf("%.1f proofs/min", rates.BridgeProofsPerMinute)}
	}
	return []Cell{
		Share(rates.Missed, counts.Missed, counts.Legit),
		Share(rates.Admitted, counts.Admitted, counts.Impostor),
		Share(rates.Rejected, counts.Rejected, counts.Impostor),
		Share(rates.Takeovers, counts.Takeovers, counts.Tries),
		Share(rates.LoneRejected, counts.LoneRejected, counts.Lone),
		{Figure: percent(rates.Accuracy)},
		{Figure: fmt.Sprintf("%.4f", rates.AUC)},
		proofs,
		standing,
	}
}

// WorstCells spells the worst case's figures, which have no counts. Only a mean has them.
func (r Run) WorstCells() []Cell {
	if r.Worst == nil {
		return nil
	}
	r.Rates = *r.Worst
	cells := r.Cells()
	for i := range cells {
		cells[i].Counts = ""
	}
	return cells
}

// Share spells a rate beside its counts, and a zero also beside its 95% upper bound.
func Share(rate float64, part, whole int) Cell {
	switch {
	case whole == 0:
		return notMeasured
	case part == 0:
		return Cell{percent(rate), fmt.Sprintf("0/%d, <%.2g%%", whole, 100*eval.ZeroBound(whole))}
	default:
		return Cell{percent(rate), fmt.Sprintf("%d/%d", part, whole)}
	}
}

func percent(rate float64) string { return fmt.Sprintf("%.2f%%", 100*rate) }

func (c Cell) String() string {
	if c.Counts == "" {
		return fmt.Sprintf("%7s", c.Figure)
	}
	return fmt.Sprintf("%7s (%s)", c.Figure, c.Counts)
}
