package recall

// A Sample remembers the least of the hashes that it is given, which is an even sample. Its zero value is empty.
type Sample struct {
	least packed
	given int
}

// Contains reports whether the hash is remembered.
func (s *Sample) Contains(hash uint64) bool { return s.least.contains(hash) }

// Add takes hashes in ascending order. It keeps all until there have been twice the size, and from then on so many.
func (s *Sample) Add(hashes []uint64, size int) {
	if s.given += len(hashes); s.given > 2*size {
		kept := len(s.least.tails)
		for kept+len(hashes) > size {
			if last := len(hashes) - 1; kept == 0 || last >= 0 && hashes[last] > s.least.at(kept-1) {
				hashes = hashes[:last]
			} else {
				kept--
			}
		}
		s.least.truncate(kept)
	}
	s.least.insert(hashes, 0)
}

// Size is how many bytes it holds.
func (s *Sample) Size() int { return s.least.size() }
