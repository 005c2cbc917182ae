package verify

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/phyauth/phyauth/models/track"
)

func TestTheLogHoldsEveryVerdictThatCanBeAnchored(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		longestGap := rapid.SampledFrom([]int64{1, 20, 3000, 30_000}).Draw(t, "longest gap")
		var (
			log   verdictLog
			given []provenance
			p     = provenance{arrival: 1.7e12}
		)
		for range rapid.SampledFrom([]int{1, pageVerdicts, pageVerdicts + 1, 1500, loggedVerdicts + 200}).Draw(t, "verdicts") {
			if random.IntN(4) == 0 {
				p.link, p.track, p.shared = random.Uint32N(2), track.Identity(random.Uint32()>>random.IntN(33)), track.Identity(random.Uint32N(2))
			}
			p.at, p.dated, p.arrival = random.NormFloat64(), random.IntN(2) == 0, p.arrival+random.Int64N(longestGap)
			if given = append(given, p); log.add(p) != VerdictID(len(given)) {
				t.Fatalf("verdict %d has the id %d", len(given), log.latest)
			}
		}
		held := slices.Collect(log.all)
		if !slices.Equal(held, given[len(given)-len(held):]) {
			t.Fatal("the log does not end as the verdicts did")
		}
		oldest := p.arrival - maxVerdictAge.Milliseconds()
		needed := min(len(given)-slices.IndexFunc(given, func(p provenance) bool { return p.arrival >= oldest }), loggedVerdicts)
		if len(held) < needed || len(held) > 2*needed+2*pageVerdicts {
			t.Fatalf("it holds %d verdicts, and needs %d", len(held), needed)
		}
		for _, age := range []int{0, needed / 2, needed - 1} {
			if found, ok := log.find(log.latest - VerdictID(age)); !ok || found != given[len(given)-1-age] {
				t.Fatalf("the verdict of age %d is %+v", age, found)
			}
		}
		for _, id := range []VerdictID{0, log.latest + 1, log.latest - loggedVerdicts} {
			if _, ok := log.find(id); ok {
				t.Fatalf("it finds verdict %d of %d", id, log.latest)
			}
		}
		if reaches := log.reaches(time.UnixMilli(oldest)); reaches != (needed < loggedVerdicts) {
			t.Fatalf("with %d verdicts in reach of an anchor, it holds them all: %t", needed, reaches)
		}
	})
}
