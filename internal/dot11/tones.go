// Package dot11 holds what the Wi-Fi readers need of IEEE 802.11: tone plans and sender addresses.
package dot11

import (
	"slices"

	"github.com/phyauth/phyauth/api/csi"
)

// PHY is a generation of the physical layer, numbered as PicoScenes does.
type PHY int

// The generations whose tone plans are known here. HE stands for single-user frames.
const (
	Legacy PHY = iota
	HT
	VHT
	HE
)

// Plan lists the tones of one PHY and bandwidth, in ascending order.
type Plan struct {
	// Used tones carry data or pilots. All others are nulls.
	Used, Data []int32
	SpacingHz  float64
}

var (
	legacy20 = newPlan(csi.LegacySpacingHz, Span(1, 26), 7, 21)
	vhtPlans = map[int]*Plan{
		20:  newPlan(csi.LegacySpacingHz, Span(1, 28), 7, 21),
		40:  newPlan(csi.LegacySpacingHz, Span(2, 58), 11, 25, 53),
		80:  newPlan(csi.LegacySpacingHz, Span(2, 122), 11, 39, 75, 103),
		160: newPlan(csi.LegacySpacingHz, append(Span(6, 126), Span(130, 250)...), 25, 53, 89, 117, 139, 167, 203, 231),
	}
	hePlans = map[int]*Plan{
		20: newPlan(csi.HESpacingHz, Span(2, 122), 22, 48, 90, 116),
		40: newPlan(csi.HESpacingHz, Span(3, 244), 10, 36, 78, 104, 144, 170, 212, 238),
		80: newPlan(csi.HESpacingHz, Span(3, 500), 24, 92, 158, 226, 266, 334, 400, 468),
		160: newPlan(csi.HESpacingHz, append(Span(12, 509), Span(515, 1012)...),
			44, 112, 178, 246, 286, 354, 420, 488, 536, 604, 670, 738, 778, 846, 912, 980),
	}
)

// PlanOf returns nil for a PHY or bandwidth that is not known. A legacy frame has one plan, whatever
// the width of its channel.
func PlanOf(phy PHY, megahertz int) *Plan {
	switch phy {
	case Legacy:
		return legacy20
	case HT, VHT:
		return vhtPlans[megahertz]
	case HE:
		return hePlans[megahertz]
	default:
		return nil
	}
}

func newPlan(spacingHz float64, upper []int32, pilots ...int32) *Plan {
	var used []int32
	for _, k := range slices.Backward(upper) {
		used = append(used, -k)
	}
	used = append(used, upper...)
	data := slices.DeleteFunc(slices.Clone(used), func(k int32) bool { return slices.Contains(pilots, max(k, -k)) })
	return &Plan{Used: used, Data: data, SpacingHz: spacingHz}
}

// Span returns the tone numbers from first to last.
func Span(first, last int32) []int32 {
	tones := make([]int32, 0, last-first+1)
	for k := first; k <= last; k++ {
		tones = append(tones, k)
	}
	return tones
}

// Shifted returns a copy of tones, moved by an offset.
func Shifted(tones []int32, offset int32) []int32 {
	shifted := make([]int32, len(tones))
	for i, k := range tones {
		shifted[i] = k + offset
	}
	return shifted
}

// Layout returns the layout of a Wi-Fi frame whose tones are 312.5 kHz apart.
func Layout(tx, rx int, tones []int32) csi.Layout {
	return csi.Layout{Radio: csi.WiFi, Tx: tx, Rx: rx, Subcarriers: tones, SpacingHz: csi.LegacySpacingHz}
}
