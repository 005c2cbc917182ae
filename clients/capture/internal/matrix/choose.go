package matrix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/record"
)

// chooser weighs the readings of one matrix.
type chooser struct {
	*lookahead
	options record.Options
}

// choose returns the one reading that the file and the options leave.
func (c chooser) choose() (*reading, error) {
	if c.options.Axes != "" {
		return c.asTold()
	}
	var documented *reading
	var failure error
	if a, ok := documentedAxes(c.Matrix); ok && a.arePossible(c.Matrix) {
		documented, failure = c.propose(a, false)
	} else if ok {
		failure = checkSize(c.Matrix, a)
	}
	var readings []*reading
	if documented != nil && c.isChannel(documented) {
		readings = append(readings, documented)
	}
	isSure := len(readings) > 0 && documented.areUsual(c.Matrix, documented.tones) && isCurve(documented)
	if c.Shape[0] == Uncounted && c.Frames == 0 && !isSure && !c.options.Live {
		c.count()
	}
	for _, a := range otherAxes(c.Matrix) {
		// Most need the whole matrix in memory, so they are not tried without a chance to win.
		if !a.arePossible(c.Matrix) || slices.Contains(readings, documented) && c.likeliness(documented) > c.bestLikeliness(a) {
			continue
		}
		switch r, err := c.propose(a, false); {
		case err != nil:
			failure = cmp.Or(failure, err)
		case !r.evidence.IsChannel():
			failure = cmp.Or(failure, c.noChannel(r))
		case r.framesAgree():
			readings = append(readings, r)
		}
	}
	switch {
	case len(readings) == 1 && documented != nil && readings[0] != documented && c.likeliness(readings[0]) < c.likeliness(documented):
		// Columns that are steady over time would be smooth whatever they hold.
		return nil, fmt.Errorf("%w; or, if it holds %s, pass --axes %s", c.noChannel(documented), readings[0].shape(c.Matrix), readings[0].spell(c.Matrix))
	case len(readings) > 0:
		return c.best(readings, documented)
	case documented != nil:
		return nil, c.noChannel(documented)
	default:
		return nil, cmp.Or(failure, fmt.Errorf("%w: no order of the axes of %s gives frames with tones and a likely number of antennas; "+
			"pass --axes, such as frames,rx,tones or, for windows in time, frames,frames,tones; or pass --radio nr", ErrNoChannel, c.Matrix))
	}
}

// isChannel gives a gNB's frames the benefit of the doubt, since a faint channel may take more than the sample to show.
func (c chooser) isChannel(r *reading) bool {
	return r.evidence.IsChannel() || c.Layout.Subcarriers != nil && c.Layout.Radio == csi.NR
}

func (c chooser) asTold() (*reading, error) {
	a, err := parseAxes(c.options.Axes, c.Matrix)
	if err != nil {
		return nil, err
	}
	if a.find(roleFrames) > 0 && c.Shape[0] == Uncounted {
		if c.count(); c.Shape[0] == Uncounted {
			return nil, fmt.Errorf("--axes %s does not fit %s: it has more rows than a frame has tones", c.options.Axes, c.Matrix)
		}
	}
	if err := checkSize(c.Matrix, a); err != nil {
		return nil, err
	}
	r, err := c.propose(a, true)
	if err != nil {
		return nil, err
	}
	if !c.isChannel(r) {
		return nil, c.noChannel(r)
	}
	return r, r.doubt
}

// propose finds the best reading that has its frames and tones on the given axes. Told axes are kept as they are.
func (c chooser) propose(a axes, told bool) (*reading, error) {
	sample, err := c.sample(a.find(roleFrames), c.options.Live)
	if err != nil {
		return nil, err
	}
	r := reading{axes: a}
	if r.line, r.doubt, err = c.lineOf(a, sample); err != nil {
		return nil, err
	}
	return c.withValues(r, sample, told)
}

func (c chooser) noChannel(r *reading) error {
	advice := "check that it is the CSI, and say how it is laid out with --columns, --axes or --values"
	if r.values == record.AmplitudePhase || r.values == record.AmplitudeDegrees {
		advice = "to leave out the phases, pass --values amplitude"
	} else if c.Layout.Radio == 0 {
		advice += ", or pass --radio nr if it is a faint 5G sounding"
	}
	return fmt.Errorf("%w: %s is no radio channel: as %s, %s; %s", ErrNoChannel, c.Matrix, r.shape(c.Matrix), &r.evidence, advice)
}

func (c chooser) likeliness(r *reading) int {
	if r.mayBeSingle {
		return max(r.likeliness(c.Matrix, r.tones), r.likeliness(c.Matrix, len(r.line)))
	}
	return r.likeliness(c.Matrix, r.tones)
}

// bestLikeliness is the most that axes can get, before it is known whether their numbers come in pairs.
func (c chooser) bestLikeliness(a axes) int {
	numbers := c.Shape[a.find(roleTones)]
	if c.Values != "" {
		return a.likeliness(c.Matrix, numbers)
	}
	return max(a.likeliness(c.Matrix, numbers), a.likeliness(c.Matrix, numbers/2))
}

// isCurve tells magnitudes with a shape from those that are flat but for noise, as a still channel's are over time.
func isCurve(r *reading) bool { return r.evidence.Correlation() > 0.5 }

// best returns the reading that beats all others. A moving channel is smooth over time too, so shape
// and smoothness must agree before the documented order is given up.
func (c chooser) best(readings []*reading, documented *reading) (*reading, error) {
	beats := func(a, b *reading) bool {
		lead, isSmoother := c.likeliness(a)-c.likeliness(b), a.evidence.Correlation() >= b.evidence.Correlation()
		if a == documented {
			const fewTones = 48
			isUsual := b.areUsual(c.Matrix, b.tones)
			return lead > 0 || isSmoother && (lead == 0 || !isUsual && b.tones < fewTones) || !isCurve(b) && (lead == 0 || isCurve(a) || !isUsual)
		}
		return lead > 0 && isSmoother || lead == 0 && isCurve(a) && !isCurve(b) || lead > 2 && b != documented && isCurve(a)
	}
	winners := slices.DeleteFunc(slices.Clone(readings), func(a *reading) bool {
		return slices.ContainsFunc(readings, func(b *reading) bool { return a != b && !beats(a, b) })
	})
	if len(winners) == 1 {
		readings = winners
	}
	for _, r := range readings {
		if other := c.swapped(r); other != nil {
			readings = append(readings, other)
		}
	}
	windows := slices.IndexFunc(readings, c.mayBeWindows)
	if len(readings) == 1 && windows < 0 {
		return readings[0], readings[0].doubt
	}
	var others []record.Choice
	if windows >= 0 {
		_, within, _ := strings.Cut(readings[windows].choice(c.Matrix).Value, ",")
		_, within, _ = strings.Cut(within, ",")
		others = append(others, record.Choice{Flag: "--axes", Value: Windows + within, Meaning: fmt.Sprintf("%d windows of %d frames", c.Shape[0], c.Shape[1])})
	}
	slices.SortStableFunc(readings, func(a, b *reading) int { return c.likeliness(b) - c.likeliness(a) })
	ambiguity := &record.Ambiguity{Cause: fmt.Sprintf("the axes of %s can be read in several ways", c.Matrix), Choices: others}
	for _, r := range readings {
		ambiguity.Choices = append(ambiguity.Choices, r.choice(c.Matrix))
	}
	return nil, ambiguity
}

// mayBeWindows reports whether the first two axes could both be time, as in a set that is cut up for learning.
func (c chooser) mayBeWindows(r *reading) bool {
	const fewAntennas = 4
	if c.Reversed || c.Frames != 0 || c.Shape[0] == Uncounted || c.Layout.Radio == csi.NR {
		return false
	}
	isAntennas := func(axis int) bool { return r.roles[axis] == roleRx || r.roles[axis] == roleTx }
	return r.roles[1] == roleFrames && isAntennas(0) && c.Shape[0] > fewAntennas ||
		r.roles[0] == roleFrames && isAntennas(1) && c.Shape[1] > wifiAntennas && slices.Contains(usualToneCounts, r.tones) && !c.options.OpenGrid
}

// swapped exchanges tx and rx, which no value tells apart. It returns nil if there are not both, or
// if they stand between frames and tones, as documented.
func (c chooser) swapped(r *reading) *reading {
	tx, rx, frames, tones := r.find(roleTx), r.find(roleRx), r.find(roleFrames), r.find(roleTones)
	if tx < 0 || rx < 0 || !c.Reversed && frames < tx && rx < tones || c.Reversed && frames > tx && rx > tones {
		return nil
	}
	other := *r
	other.roles = slices.Clone(r.roles)
	other.roles[tx], other.roles[rx], other.layout.Tx, other.layout.Rx = roleRx, roleTx, r.layout.Rx, r.layout.Tx
	return &other
}
