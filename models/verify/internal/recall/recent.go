package recall

import (
	"slices"
	"unsafe"
)

// batch is how many hashes are packed, and forgotten, together.
const batch = 256

// Recent remembers the latest hashes. Its zero value is empty.
type Recent struct {
	// newest is a hash table with linear probing, for the batch that is not full yet.
	newest *[2 * batch]uint64
	count  int
	// older are tagged with the number of their batch, which goes round.
	older packed
	tag   uint16
}

// slot returns the one that holds the hash, or else the free one where it belongs.
func (r *Recent) slot(hash uint64) *uint64 {
	for i := hash; ; i++ {
		if slot := &r.newest[i%uint64(len(r.newest))]; *slot == hash || *slot == 0 {
			return slot
		}
	}
}

// Contains reports whether the hash is remembered.
func (r *Recent) Contains(hash uint64) bool {
	return r.newest != nil && (*r.slot(hash) != 0 || r.older.contains(hash))
}

// Add remembers a hash, and at least so many before it: always the same multiple of 256, up to 8,192.
// It passes those that it forgets on, in ascending order.
func (r *Recent) Add(hash uint64, remembered int, forget func([]uint64)) {
	if r.newest == nil {
		r.newest = new([2 * batch]uint64)
	}
	if r.count == batch {
		r.pack(remembered, forget)
	}
	if slot := r.slot(hash); *slot != hash {
		*slot = hash
		r.count++
	}
}

func (r *Recent) pack(remembered int, forget func([]uint64)) {
	hashes := slices.DeleteFunc(r.newest[:], func(hash uint64) bool { return hash == 0 })
	slices.Sort(hashes)
	if len(r.older.tails) == remembered {
		forget(r.older.remove(hashes[batch:batch], r.tag))
	}
	r.older.insert(hashes, r.tag)
	clear(r.newest[:])
	r.count, r.tag = 0, (r.tag+1)%uint16(remembered/batch)
}

// Size is how many bytes it holds.
func (r *Recent) Size() int {
	if r.newest == nil {
		return 0
	}
	return int(unsafe.Sizeof(*r.newest)) + r.older.size()
}
