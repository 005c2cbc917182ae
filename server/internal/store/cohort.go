package store

import (
	"database/sql"
	"slices"
	"unsafe"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/kernel"
	"github.com/phyauth/phyauth/models/track"
)

const (
	// maxCohortLinks is as many as a model has profiles.
	maxCohortLinks = 32
	maxCohortBytes = 2 * maxSampleBytes
)

// cohort finds samples of the other senders on a device's links, its busiest link first: those that it
// enrolled with, and the devices that enrolled there last. Its cost does not depend on how many there are.
func (tx *transaction) cohort(key DeviceKey) (cohort []chunkKey, err error) {
	links, err := collect(tx, scanValue[link], `SELECT link FROM samples WHERE device = $1 AND sender = $2 ORDER BY frames DESC, link LIMIT $3`,
		key, itself, maxCohortLinks)
	var total int64
	join := func(rows *sql.Rows) error {
		var device, sender, size int64
		err := rows.Scan(&device, &sender, &size)
		if total += size; total <= maxCohortBytes {
			cohort = append(cohort, chunkKey{CohortChunk, []any{device, links[0], sender}})
		}
		return err
	}
	const samples = `SELECT device, sender, LENGTH(data) FROM samples WHERE `
	for ; err == nil && len(links) > 0; links = links[1:] {
		err = tx.each(join, samples+`device = $1 AND link = $2 AND sender <> $3 ORDER BY sender`, key, links[0], itself)
		if err == nil {
			err = tx.each(join, samples+`link = $1 AND sender = $2 AND device <> $3 ORDER BY device DESC LIMIT $4`, links[0], itself, key, track.MostMembers)
		}
	}
	return cohort, err
}

// addMember counts a sender once, though it may be both enrolled and among a capture's others:
// twice, it would look like two senders that the channel cannot tell apart.
func (u *Unpacker) addMember(frames []csi.Frame) {
	if len(frames) == 0 || slices.ContainsFunc(frames, func(f csi.Frame) bool { return u.cohortHashes[hashValues(&f)] }) {
		return
	}
	if u.cohortHashes == nil {
		u.cohortHashes = map[int64]bool{}
	}
	for i := range frames {
		u.cohortHashes[hashValues(&frames[i])] = true
	}
	u.Others = append(u.Others, frames)
}

// hashValues is never stored, so it may depend on the machine's byte order.
func hashValues(frame *csi.Frame) int64 {
	values := frame.Amplitude
	if frame.HasPhase() {
		values = kernel.Floats(frame.IQ)
	}
	return checksum(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 4*len(values))) ^ checksum([]byte(frame.Receiver))
}
