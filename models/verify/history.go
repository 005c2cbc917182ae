package verify

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"
	"time"
	"unsafe"

	"github.com/phyauth/phyauth/models/track"
)

const (
	// maxVerdictAge is how long a verdict can be anchored, by the server's clock and by capture time.
	maxVerdictAge = 10 * time.Second
	// loggedVerdicts is how many of the latest verdicts can be anchored.
	loggedVerdicts = 8192
	pageVerdicts   = 64
)

// provenance ties a verdict to its frame's track. Both are zero if the frame joined none.
type provenance struct {
	link  uint32
	track track.Identity
	// shared is its track among all the receiver's layouts, and dated is set if it had a date of its own.
	shared track.Identity
	dated  bool
	at     float64
	// arrival is by the server's clock, in Unix milliseconds.
	arrival int64
}

// verdictLog holds the provenance of the verdicts that can still be anchored, and of a few before them.
type verdictLog struct {
	// All pages but the last are full.
	pages    []logPage
	previous provenance
	latest   VerdictID
}

// A logPage spells each provenance by how it differs from the one before, which mostly takes 9 bytes.
type logPage struct {
	firstArrival int64
	entries      []byte
}

// The flags of an entry, beneath the milliseconds since the last.
const (
	flagDated = 1 << iota
	flagOtherTrack
	flagBits = iota
)

func (v *verdictLog) add(p provenance) VerdictID {
	if v.latest%pageVerdicts == 0 {
		v.turnPage(p.arrival)
	}
	head := (p.arrival - v.previous.arrival) << flagBits
	if p.dated {
		head |= flagDated
	}
	if p.link != v.previous.link || p.track != v.previous.track || p.shared != v.previous.shared {
		head |= flagOtherTrack
	}
	page := &v.pages[len(v.pages)-1]
	page.entries = binary.LittleEndian.AppendUint64(binary.AppendVarint(page.entries, head), math.Float64bits(p.at))
	if head&flagOtherTrack != 0 {
		for _, number := range [...]uint32{p.link, uint32(p.track), uint32(p.shared)} {
			page.entries = binary.AppendUvarint(page.entries, uint64(number))
		}
	}
	v.previous = p
	v.latest++
	return v.latest
}

// turnPage drops the pages that are no longer needed, and starts one in the memory of the last of them.
func (v *verdictLog) turnPage(arrival int64) {
	var spare []byte
	for len(v.pages) > loggedVerdicts/pageVerdicts || len(v.pages) > 1 && arrival-v.pages[1].firstArrival > maxVerdictAge.Milliseconds() {
		spare, v.pages = v.pages[0].entries[:0], slices.Delete(v.pages, 0, 1)
	}
	const usualBytes = 10 * pageVerdicts
	v.pages, v.previous = append(v.pages, logPage{arrival, slices.Grow(spare, usualBytes)}), provenance{arrival: arrival}
}

func (page logPage) all() iter.Seq[provenance] {
	return func(yield func(provenance) bool) {
		p, rest := provenance{arrival: page.firstArrival}, page.entries
		number := func() uint32 {
			value, length := binary.Uvarint(rest)
			rest = rest[length:]
			return uint32(value)
		}
		for len(rest) > 0 {
			head, length := binary.Varint(rest)
			p.arrival, p.dated = p.arrival+head>>flagBits, head&flagDated != 0
			p.at, rest = math.Float64frombits(binary.LittleEndian.Uint64(rest[length:])), rest[length+8:]
			if head&flagOtherTrack != 0 {
				p.link, p.track, p.shared = number(), track.Identity(number()), track.Identity(number())
			}
			if !yield(p) {
				return
			}
		}
	}
}

// all yields what the log holds, oldest first.
func (v *verdictLog) all(yield func(provenance) bool) {
	for _, page := range v.pages {
		for p := range page.all() {
			if !yield(p) {
				return
			}
		}
	}
}

// dropped counts the verdicts before the first page.
func (v *verdictLog) dropped() VerdictID {
	return ((v.latest+pageVerdicts-1)/pageVerdicts - VerdictID(len(v.pages))) * pageVerdicts
}

// reaches reports whether the log holds every verdict since a time.
func (v *verdictLog) reaches(since time.Time) bool {
	return v.dropped() == 0 || v.pages[0].firstArrival < since.UnixMilli()
}

func (v *verdictLog) find(id VerdictID) (provenance, bool) {
	if id <= v.dropped() || id > v.latest || v.latest-id >= loggedVerdicts {
		return provenance{}, false
	}
	index := id - 1 - v.dropped()
	return slices.Collect(v.pages[index/pageVerdicts].all())[index%pageVerdicts], true
}

func (v *verdictLog) size() int {
	size := cap(v.pages) * int(unsafe.Sizeof(logPage{}))
	for _, page := range v.pages {
		size += cap(page.entries)
	}
	return size
}
