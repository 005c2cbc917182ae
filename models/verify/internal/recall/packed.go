// Package recall remembers 64-bit hashes in six bytes each. It knows one again by its first 53 bits, so among 20,000
// it takes a new hash for an old one once in 450 billion. Zero is no hash.
package recall

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"unsafe"
)

// From the top, a packed hash has the bits of its bucket, which are not stored, and then those of its tail.
// The tail ends in a tag.
const (
	bucketBits, tailBits, tagBits = 10, 48, 5
	lostBits                      = 64 - bucketBits - tailBits
	tagMask                       = 1<<tagBits - 1
)

// A tail has its lowest bits first.
type tail [tailBits / 16]uint16

func tailOf(hash uint64, tag uint16) tail {
	hash >>= lostBits
	return tail{uint16(hash)&^tagMask | tag, uint16(hash >> 16), uint16(hash >> 32)}
}

func (t tail) untagged() uint64 { return uint64(t[0]&^tagMask) | uint64(t[1])<<16 | uint64(t[2])<<32 }

func bucketOf(hash uint64) int { return int(hash >> (64 - bucketBits)) }

func join(bucket int, t tail) uint64 { return (uint64(bucket)<<tailBits | t.untagged()) << lostBits }

// packed is a sorted list of at most 65,535 hashes, which changes a batch at a time.
type packed struct {
	tails []tail
	// ends says where each bucket's tails end. It is nil before the first batch.
	ends *[1 << bucketBits]uint16
}

// search returns the place of a hash among the first so many.
func (p *packed) search(hash uint64, count int) (place int, found bool) {
	bucket := bucketOf(hash)
	if bucket > 0 {
		place = int(p.ends[bucket-1])
	}
	within, found := slices.BinarySearchFunc(p.tails[place:min(int(p.ends[bucket]), count)], tailOf(hash, 0).untagged(),
		func(t tail, wanted uint64) int { return cmp.Compare(t.untagged(), wanted) })
	return place + within, found
}

func (p *packed) contains(hash uint64) (found bool) {
	if p.ends != nil {
		_, found = p.search(hash, math.MaxInt)
	}
	return found
}

func (p *packed) at(place int) uint64 {
	return join(sort.Search(len(p.ends), func(bucket int) bool { return int(p.ends[bucket]) > place }), p.tails[place])
}

// insert takes hashes in ascending order. It leaves no room for more: most lists soon have their final length.
func (p *packed) insert(hashes []uint64, tag uint16) {
	if p.ends == nil {
		p.ends = new([1 << bucketBits]uint16)
	}
	unmoved := len(p.tails)
	if length := unmoved + len(hashes); length != cap(p.tails) {
		p.tails = append(make([]tail, 0, length), p.tails...)
	}
	p.tails = p.tails[:cap(p.tails)]
	for i, hash := range slices.Backward(hashes) {
		place, _ := p.search(hash, unmoved)
		copy(p.tails[place+i+1:], p.tails[place:unmoved])
		p.tails[place+i], unmoved = tailOf(hash, tag), place
	}
	p.moveEnds(hashes, 1)
}

// remove takes out the hashes that have a tag, and returns them in the memory of dst, which is empty.
func (p *packed) remove(dst []uint64, tag uint16) []uint64 {
	var bucket, kept, unmoved int
	for place := range p.tails {
		if p.tails[place][0]&tagMask == tag {
			for int(p.ends[bucket]) <= place {
				bucket++
			}
			dst = append(dst, join(bucket, p.tails[place]))
			kept += copy(p.tails[kept:], p.tails[unmoved:place])
			unmoved = place + 1
		}
	}
	p.tails = append(p.tails[:kept], p.tails[unmoved:]...)
	p.moveEnds(dst, -1)
	return dst
}

// moveEnds moves each bucket's end a step for each of the hashes up to there.
func (p *packed) moveEnds(hashes []uint64, step int16) {
	var (
		steps [1 << bucketBits]int16
		moved int16
	)
	for _, hash := range hashes {
		steps[bucketOf(hash)] += step
	}
	for bucket := range steps {
		moved += steps[bucket]
		p.ends[bucket] += uint16(moved)
	}
}

func (p *packed) truncate(length int) {
	p.tails = p.tails[:length]
	for bucket := len(p.ends) - 1; bucket >= 0 && int(p.ends[bucket]) > length; bucket-- {
		p.ends[bucket] = uint16(length)
	}
}

func (p *packed) size() int {
	if p.ends == nil {
		return 0
	}
	return cap(p.tails)*int(unsafe.Sizeof(tail{})) + int(unsafe.Sizeof(*p.ends))
}
