package trained

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
)

func TestTheSummaryPromisesOnlyWhatWasMeasured(t *testing.T) {
	share := rapid.SampledFrom([]float64{0, 0.05, 0.6, 0.806, 1})
	rapid.Check(t, func(t *rapid.T) {
		p := &phyauthv1.Profile{
			MissRate: share.Draw(t, "miss"), WeakRate: share.Draw(t, "weak"),
			ExcludesNeighbours: rapid.Bool().Draw(t, "templates"), Cohort: rapid.SampledFrom([]uint32{0, 2, 32}).Draw(t, "cohort"),
		}
		p.TrackMissRate = max(p.WeakRate, share.Draw(t, "lost"))
		text := strings.Join(Summary(phyauthv1.Recipe_RECIPE_DEFAULT, p), " ")
		for phrase, want := range map[string]bool{
			"needs no anchor": p.ExcludesNeighbours && p.MissRate < most && p.TrackMissRate < most,
			"WEAK_CHANNEL":    p.WeakRate > most,
			"More antennas":   p.TrackMissRate > most,
			"--others":        p.TrackMissRate > most && p.Cohort < 32,
		} {
			if strings.Contains(text, phrase) != want {
				t.Fatalf("%q should be there (%v) in: %s", phrase, want, text)
			}
		}
	})
}
