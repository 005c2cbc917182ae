package pretrain

import (
	"math/rand/v2"
	"testing"

	"github.com/phyauth/phyauth/models/signature"
)

// sparseDrill is in a cell of several single paths, whose device moves.
func sparseDrill(t *testing.T) (*drill, *signature.Signature) {
	t.Helper()
	for seed := uint64(0); ; seed++ {
		rng := rand.New(rand.NewPCG(seed, 0))
		w, err := cellWorld(rng)
		if err != nil {
			t.Fatal(err)
		}
		if !w.lasting || w.flat || w.follower == nil {
			continue
		}
		frame, own := w.device(0), new(signature.Signature)
		d := &drill{world: w, rng: rng, space: signature.GridOf(&frame).Space()}
		if d.space.Reduce(own, &frame) && own.Noise < 0.02 && own.Traits.Beyond[1] > 0.2 {
			return d, own
		}
	}
}

func TestAnArraysLikestStrangerIsLikeInPhaseToo(t *testing.T) {
	d, own := sparseDrill(t)
	sameLevels, samePhases := new(candidate), new(candidate)
	d.space.Reduce(&samePhases.seen, new(d.device(0)))
	d.space.Reduce(&sameLevels.seen, new(d.stranger()(0)))
	// The one with the device's phases is a little further off in its levels.
	copy(sameLevels.seen.Levels, own.Levels)
	sameLevels.seen.Levels[len(own.Levels)-1] += 0.01
	samePhases.seen.Levels[len(own.Levels)-1] += 0.02
	if d.pool = []*candidate{sameLevels, samePhases}; d.ranked(own, 1) != samePhases {
		t.Error("the levels alone decided")
	}
}

func TestOnlyAFollowerWhoDiffersFromTheDeviceIsAStranger(t *testing.T) {
	d, own := sparseDrill(t)
	if d.differs(own, d.device(0)) {
		t.Error("the device differs from itself")
	}
	for range 20 {
		if d.differs(own, d.follower()(0)) {
			return
		}
	}
	t.Error("no follower differs")
}

func TestCrowdingSetsStrangersWhoPassAgainstTheDevicesFramesThatDo(t *testing.T) {
	const passed, failed = 2, -3
	for name, c := range map[string]struct {
		world
		weakness     float32
		devicePassed bool
		want         float32
	}{
		"only the device passed":   {weakness: failed, devicePassed: true, want: failed},
		"only the stranger passed": {weakness: passed, want: passed},
		"neither passed":           {weakness: failed},
		"all senders are alike":    {world: world{flat: true}, weakness: passed, devicePassed: true},
		"a likeness would last":    {world: world{lasting: true}, weakness: passed, want: 8 * passed},
	} {
		if got := (&drill{world: &c.world}).crowdingWeight(c.weakness, c.devicePassed); got != c.want {
			t.Errorf("%s: the weight is %g, want %g", name, got, c.want)
		}
	}
}
