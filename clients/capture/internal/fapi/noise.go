package fapi

import "slices"

// noiseWatch finds the reports of a UE that has gone, where the gNB does not mark them. A channel with
// long echoes, reported in wide groups, looks like noise too, so only a change from order to none counts.
type noiseWatch struct {
	// orderly holds the header of each UE's last report, if that was clearly a channel.
	orderly map[uint16]report
}

func (w *noiseWatch) isNoise(rnti uint16, r report, values []complex64) bool {
	const (
		// The order of noise has a mean of 1, and passes the first bound once in e^10 reports.
		chance, certain = 10, 60
		enoughValues    = 2048
	)
	if len(values) <= certain {
		return false
	}
	order := orderOf(values[:min(len(values), enoughValues)], r.groups)
	switch {
	case order < chance && w.orderly[rnti] == r:
		return true
	case !(order >= certain):
		delete(w.orderly, rnti)
	case w.orderly == nil:
		w.orderly = map[uint16]report{rnti: r}
	default:
		w.orderly[rnti] = r
	}
	return false
}

// orderOf is the squared coherence of neighbouring groups, times the number of values.
func orderOf(values []complex64, groups int) float32 {
	var re, im, power float32
	for stream := range slices.Chunk(values, groups) {
		var before complex64
		for _, v := range stream {
			re += real(v)*real(before) + imag(v)*imag(before)
			im += imag(v)*real(before) - real(v)*imag(before)
			power, before = power+real(v)*real(v)+imag(v)*imag(v), v
		}
	}
	re, im = re/power, im/power
	return (re*re + im*im) * float32(len(values))
}
