package matrix

import (
	"cmp"
	"fmt"
	"math/cmplx"
	"slices"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/record"
	"github.com/phyauth/phyauth/internal/dot11"
)

// bin describes one tone over a sample.
type bin struct {
	// level is its mean magnitude, as a multiple of the median tone's.
	level float64
	// isStuck says that it never changes, though most tones do.
	isStuck bool
}

const quietLevel, loudLevel, spikeLevel = 1.0 / 8, 2, 5

func (b bin) isNull() bool { return b.isStuck || b.level < quietLevel || b.level > spikeLevel }

func binsOf(r *reading) []bin {
	const tellingFrames = 8
	levels, changes := make([]float64, r.tones), make([]bool, r.tones)
	var first []complex128
	r.eachStream(func(values []complex128) {
		if first == nil {
			first = slices.Clone(values)
		}
		for i, v := range values {
			levels[i], changes[i] = levels[i]+cmplx.Abs(v), changes[i] || v != first[i]
		}
	})
	median := slices.Sorted(slices.Values(levels))[r.tones/2]
	mostChange := len(r.frames) >= tellingFrames && 4*len(slices.DeleteFunc(slices.Clone(changes), func(c bool) bool { return !c })) > 3*r.tones
	bins := make([]bin, r.tones)
	for i := range bins {
		bins[i] = bin{levels[i] / median, mostChange && !changes[i]}
	}
	return bins
}

// placeNulls puts a whole FFT in ascending order, and deals with the tones that carry no signal.
// Some chips fill those with status words, which are the same for every sender and outweigh its channel.
func (c chooser) placeNulls(g *grid, r *reading, plan *dot11.Plan) error {
	bins, places := binsOf(r), upTo(r.tones)
	tones := g.subcarriers
	if tones == nil {
		tones, _ = csi.UsualGrid(csi.WiFi, r.tones)
	}
	used := tones
	if inFFT := usedIn(r.tones, plan); inFFT != nil {
		wrapped := slices.Concat(places[r.tones/2:], places[:r.tones/2])
		guards := func(order []int) float64 {
			return nullShare(bins, order, func(k int32) bool { return k < inFFT[0] || k > inFFT[len(inFFT)-1] })
		}
		const most = 0.6
		if max(guards(places), guards(wrapped)) > most {
			used, g.note = inFFT, "a whole FFT"
			if guards(wrapped) > guards(places) {
				places, g.places, g.note = wrapped, wrapped, "a whole FFT, put in ascending order"
			}
			if r.tones == smallestFFT && nullShare(bins, places, func(k int32) bool { return k*k == 27*27 || k*k == 28*28 }) > most {
				used = dot11.PlanOf(dot11.Legacy, 20).Used
			}
		}
	}
	var kept, loud []int
	var keptTones []int32
	for i, place := range places {
		b := bins[place]
		_, isUsed := slices.BinarySearch(used, tones[i])
		if isJunk := g.note != "" && b.isStuck && b.level > loudLevel; isUsed && b.level > 0 && !isJunk {
			kept, keptTones = append(kept, place), append(keptTones, tones[i])
		} else if b.level > loudLevel {
			loud = append(loud, place)
		}
	}
	switch nulls := r.tones - len(kept); {
	case nulls == 0 || len(kept) == 0:
	case c.options.Nulls == record.DropNulls:
		g.places, g.subcarriers, g.note = kept, keptTones, fmt.Sprintf("%s, less %d null tones", cmp.Or(g.note, "all"), nulls)
	case len(loud) > 0 && c.options.Nulls == "" && !c.options.Raw:
		return &record.Ambiguity{
			Cause: fmt.Sprintf("%s is a whole FFT, and %d of its null tones hold junk that outweighs the channel", c.Matrix, len(loud)),
			Choices: []record.Choice{
				{Flag: "--nulls", Value: string(record.DropNulls), Meaning: fmt.Sprintf("the %d tones with signal, fit to authenticate", len(kept))},
				{Flag: "--nulls", Value: string(record.KeepNulls), Meaning: fmt.Sprintf("all %d, with which senders look alike", r.tones)},
			},
		}
	default:
		g.note = fmt.Sprintf("%s, with %d null tones that --nulls drop leaves out", cmp.Or(g.note, "all"), nulls)
	}
	return nil
}

// usedIn returns the most tones that a sender uses of an FFT, or nil if there is no FFT of that size.
func usedIn(size int, plan *dot11.Plan) []int32 {
	if !isFFTSize(size) {
		return nil
	}
	megahertz := 20 * size / smallestFFT
	if plan == nil {
		plan = cmp.Or(dot11.PlanOf(dot11.VHT, megahertz), dot11.PlanOf(dot11.HE, megahertz/4))
	}
	if plan == nil || len(plan.Used) > size || 2*len(plan.Used) < size {
		return nil
	}
	return plan.Used
}

// nullShare is the part of the chosen tones that are null, if order lists the bins from the lowest tone up.
func nullShare(bins []bin, order []int, isChosen func(tone int32) bool) float64 {
	var nulls, chosen float64
	for i, place := range order {
		if isChosen(int32(i - len(order)/2)) {
			if chosen++; bins[place].isNull() {
				nulls++
			}
		}
	}
	return nulls / chosen
}
