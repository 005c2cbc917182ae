package verify

// recentSet forgets its older half whenever the newer one is full.
type recentSet struct{ newer, older printTable }

func (r *recentSet) contains(mark fingerprint) bool {
	return r.newer.contains(mark) || r.older.contains(mark)
}

func (r *recentSet) add(mark fingerprint, half int) {
	if r.newer.count >= half {
		r.newer, r.older = printTable{slots: r.older.slots}, r.newer
		clear(r.newer.slots)
	}
	r.newer.add(mark)
}

// expiring returns the slots that the next add will empty, or nil.
func (r *recentSet) expiring(half int) []fingerprint {
	if r.newer.count < half {
		return nil
	}
	return r.older.slots
}

func (r *recentSet) size() int {
	const slotBytes = 8
	return slotBytes * (len(r.newer.slots) + len(r.older.slots))
}

// printTable is a hash set with linear probing, whose free slots hold blankPrint. It is most of a
// device's memory, and a map would take over twice as much.
type printTable struct {
	// slots has a length that is a power of two.
	slots []fingerprint
	count int
}

// find returns the slot that holds the mark, or else the free one where it belongs.
func (t *printTable) find(mark fingerprint) *fingerprint {
	for i := mark; ; i++ {
		if slot := &t.slots[i&fingerprint(len(t.slots)-1)]; *slot == mark || *slot == blankPrint {
			return slot
		}
	}
}

func (t *printTable) contains(mark fingerprint) bool {
	return t.count > 0 && *t.find(mark) != blankPrint
}

func (t *printTable) add(mark fingerprint) {
	if 4*t.count >= 3*len(t.slots) {
		const fewestSlots = 16
		old := t.slots
		*t = printTable{slots: make([]fingerprint, max(2*len(old), fewestSlots))}
		for _, held := range old {
			t.add(held)
		}
	}
	if slot := t.find(mark); *slot != mark {
		*slot = mark
		t.count++
	}
}
