package verify

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestAListHoldsItsFingerprintsHoweverTheyAreSpread(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var list fingerprints
		spread := rapid.SampledFrom([]uint64{1, 0x9e3779b97f4a7c15}).Draw(t, "spread")
		for _, value := range rapid.SliceOfN(rapid.Uint64(), 0, 300).Draw(t, "values") {
			list = append(list, fingerprint(value*spread))
		}
		slices.Sort(list)
		for _, mark := range append(list, 0) {
			if list.contains(mark) != slices.Contains(list, mark) || list.contains(^mark) != slices.Contains(list, ^mark) {
				t.Fatalf("it errs on %x or its complement", mark)
			}
		}
	})
}
