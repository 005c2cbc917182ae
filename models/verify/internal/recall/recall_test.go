package recall

import (
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// drawHashes draws distinct ones that are spread evenly, or crowd into the first bucket or the last.
func drawHashes(t *rapid.T, most int) []uint64 {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	shift, flip := rapid.SampledFrom([]int{0, 8, 12}).Draw(t, "shift"), rapid.SampledFrom([]uint64{0, 1<<64 - 1}).Draw(t, "flip")
	hashes := make([]uint64, random.IntN(most))
	for i := range hashes {
		hashes[i] = random.Uint64()>>shift ^ flip
	}
	return hashes
}

func TestRecentKeepsTheLatestAndPassesTheRestOn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		remembered := rapid.SampledFrom([]int{256, 1024, 8192}).Draw(t, "remembered")
		hashes := drawHashes(t, 3*remembered)
		var (
			recent    Recent
			forgotten Sample
		)
		for _, hash := range hashes {
			recent.Add(0, remembered, func(old []uint64) { forgotten.Add(old, len(hashes)) })
			recent.Add(hash, remembered, func(old []uint64) { forgotten.Add(old, len(hashes)) })
		}
		slices.Reverse(hashes)
		for age, hash := range hashes {
			if held := recent.Contains(hash); age < remembered && !held || age >= remembered+batch && held || held == forgotten.Contains(hash) {
				t.Fatalf("the hash of age %d is held: %t, and passed on: %t", age, held, forgotten.Contains(hash))
			}
			if other := hash ^ 1<<(64-53); recent.Contains(other) || forgotten.Contains(other) {
				t.Fatalf("%x passes for %x", other, hash)
			}
		}
		if recent.Contains(0) || recent.Size() > 6*remembered+6<<10 {
			t.Fatalf("%d bytes, and holds zero: %t", recent.Size(), recent.Contains(0))
		}
	})
}

func TestASampleKeepsAllAtFirstAndThenTheLeast(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(batch, 1000).Draw(t, "size")
		hashes := drawHashes(t, 6*size)
		var sample Sample
		for some := range slices.Chunk(hashes, batch) {
			slices.Sort(some)
			sample.Add(some, size)
		}
		if len(hashes) <= 2*size {
			size = len(hashes)
		}
		slices.Sort(hashes)
		for rank, hash := range hashes {
			if held := sample.Contains(hash); held != (rank < size) {
				t.Fatalf("the hash of rank %d is held: %t", rank, held)
			}
		}
		if sample.Size() > 6*size+2<<10 {
			t.Fatalf("%d hashes take %d bytes", size, sample.Size())
		}
	})
}

// BenchmarkAdd includes the packing of batches, with the sample full.
func BenchmarkAdd(b *testing.B) {
	var (
		recent Recent
		sample Sample
	)
	for b.Loop() {
		recent.Add(rand.Uint64(), 8192, func(old []uint64) { sample.Add(old, 8192) })
	}
}
