package match_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/verify/internal/match"
)

// transmissions are those of a sender that waits at random.
func transmissions(rng *rand.Rand, rate float64, count int, numbered bool) []match.Frame {
	frames, at, first := make([]match.Frame, count), 0.0, rng.Uint32()
	for i := range frames {
		at += (0.3 + 1.4*rng.Float64()) / rate
		if frames[i].At = at; numbered {
			frames[i].Sequence = csi.Numbered((first + uint32(i)) % csi.SequenceNumbers)
		}
	}
	return frames
}

// A receiver dates and reports what it hears.
type receiver struct {
	match.Log
	offset, drift, loss, delay float64
	own                        bool
}

func (r *receiver) stamp(frame match.Frame) match.Frame {
	frame.At, frame.Own = r.offset+frame.At*(1+r.drift), r.own
	return frame
}

// play reports whether there was a clash. Each frame is up to 20 ms later than its receiver's delay, so some change places.
func play(rng *rand.Rand, heard [2][]match.Frame, receivers [2]*receiver) (clash bool) {
	type report struct {
		match.Frame
		arrival float64
		by      *receiver
	}
	var reports []report
	for i, r := range receivers {
		for _, frame := range heard[i] {
			if stamped := r.stamp(frame); rng.Float64() >= r.loss {
				stamped.At += 5e-5 * rng.NormFloat64()
				reports = append(reports, report{stamped, frame.At + r.delay + 0.02*rng.Float64(), r})
			}
		}
	}
	slices.SortFunc(reports, func(a, b report) int { return cmp.Compare(a.arrival, b.arrival) })
	for _, r := range reports {
		clash = r.by.Add(r.Frame, r.arrival-r.At) || clash
	}
	return clash
}

func drawReceivers(rng *rand.Rand) [2]*receiver {
	both := [2]*receiver{{own: true}, {
		offset: []float64{-1e6, -5, 0, 5}[rng.IntN(4)] + 0.4*rng.NormFloat64(), drift: 2e-4 * rng.NormFloat64(),
		loss: 0.6 * rng.Float64(), delay: 0.1 * rng.Float64(), own: rng.IntN(2) == 0,
	}}
	joins := rng.IntN(2)
	both[joins].Join(&both[1-joins].Log)
	return both
}

func TestOneSendersTransmissionsAreMatchedOnAnyClock(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		both, rate := drawReceivers(rng), 10+140*rng.Float64()
		sent := transmissions(rng, rate, int(6*rate), seed%2 == 0)
		if clash := play(rng, [2][]match.Frame{sent, sent}, both); clash || both[1].RelationTo(&both[0].Log) != match.Same {
			t.Fatalf("seed %d: the relation is %d, with a clash %t", seed, both[1].RelationTo(&both[0].Log), clash)
		}
		if follows, _ := both[1].Follows(0); !follows || !both[1].IsEchoed(both[1].stamp(sent[len(sent)-5])) {
			t.Fatalf("seed %d: the frames are not known for the device's", seed)
		}
	}
}

func TestTwoSendersClashOnAnyClock(t *testing.T) {
	for seed := range uint64(40) {
		rng := rand.New(rand.NewPCG(seed, 0))
		var sent [2][]match.Frame
		for i := range sent {
			rate := 30 + 120*rng.Float64()
			sent[i] = transmissions(rng, rate, int(2.5*rate), false)
		}
		if both := drawReceivers(rng); !play(rng, sent, both) {
			t.Errorf("seed %d: no clash, and the relation is %d", seed, both[1].RelationTo(&both[0].Log))
		}
	}
}

func TestALogIsBoundedWhateverItsTimes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var logs [2]match.Log
		logs[0].Join(&logs[1])
		rng, at := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), 0.0
		steps := rapid.SliceOfN(rapid.SampledFrom([]float64{0, 0, 1e-9, 1e-4, -0.01, 0.01, 30}), 1, 4).Draw(t, "steps")
		for range 2500 {
			at += steps[rng.IntN(len(steps))]
			log := &logs[rng.IntN(2)]
			log.Add(match.Frame{At: at, Own: rng.IntN(4) > 0, Evidence: 1}, 0)
			if balance := log.Weigh(0, at); balance.ShortAt <= at || log.Size() > 64<<10 {
				t.Fatalf("%+v at %g, in %d bytes", balance, at, log.Size())
			}
		}
	})
}
