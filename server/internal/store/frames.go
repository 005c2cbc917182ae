package store

import (
	"cmp"
	"context"
	"database/sql"
	"math"
	"slices"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/verify"
)

// The most anchored frames that a device keeps. The oldest make way.
const (
	MaxAnchoredFrames = 1024
	MaxAnchoredBytes  = 8 << 20
)

// ChunkKind says whose frames a chunk holds.
type ChunkKind uint8

// The kinds. A cohort chunk is the sample of one other sender.
const (
	EnrolledChunk ChunkKind = iota
	AnchoredChunk
	CohortChunk
)

// Chunk is some frames as they are stored.
type Chunk struct {
	Kind     ChunkKind
	Checksum int64
	Data     []byte
}

func scanChunk(rows *sql.Rows) (chunk Chunk, err error) {
	err = rows.Scan(&chunk.Checksum, &chunk.Data)
	return chunk, err
}

// chunkKey finds a chunk with the query of its kind.
type chunkKey struct {
	kind ChunkKind
	args []any
}

var chunkQueries = map[ChunkKind]string{
	EnrolledChunk: `SELECT checksum, data FROM enrolled_frames WHERE upload = $1 AND revision = $2`,
	AnchoredChunk: `SELECT checksum, data FROM anchored_frames WHERE device = $1 AND revision = $2`,
	CohortChunk:   `SELECT checksum, data FROM samples WHERE device = $1 AND link = $2 AND sender = $3`,
}

func keysOf(kind ChunkKind) func(*sql.Rows) (chunkKey, error) {
	return func(rows *sql.Rows) (chunkKey, error) {
		var owner, revision int64
		err := rows.Scan(&owner, &revision)
		return chunkKey{kind, []any{owner, revision}}, err
	}
}

// enrolledRows selects what device $1 had enrolled by time $2. Its first upload counts whatever a replica's clock said.
const enrolledRows = ` FROM uploads u JOIN enrolled_frames f ON f.upload = u.id
	WHERE u.device = $1 AND (u.write_time <= $2 OR u.id = (SELECT MIN(id) FROM uploads WHERE device = $1)) ORDER BY u.id, f.revision`

const endOfTime int64 = math.MaxInt64

// EachChunk passes visit what a device can be trained on: its cohort, and the frames that it had at a time, unless that
// is zero. It holds one chunk at a time, and no transaction while visit runs. It returns [ErrDeleted] if the device is gone.
func (s *Store) EachChunk(ctx context.Context, key DeviceKey, until time.Time, withCohort bool, visit func(Chunk) error) error {
	latest := endOfTime
	if !until.IsZero() {
		latest = until.UnixMicro()
	}
	keys, err := fetch(ctx, s, func(tx *transaction) (cohort []chunkKey, err error) {
		if withCohort {
			cohort, err = tx.cohort(key)
		}
		enrolled, enrolledErr := collect(tx, keysOf(EnrolledChunk), `SELECT f.upload, f.revision`+enrolledRows, key, latest)
		anchored, anchoredErr := collect(tx, keysOf(AnchoredChunk), `SELECT device, revision FROM anchored_frames WHERE device = $1 ORDER BY revision`, key)
		return slices.Concat(enrolled, anchored, cohort), cmp.Or(err, enrolledErr, anchoredErr)
	})
	for ; err == nil && len(keys) > 0; keys = keys[1:] {
		chunk := Chunk{Kind: keys[0].kind}
		err = s.read(ctx, func(tx *transaction) error {
			return missingAs(tx.row(chunkQueries[chunk.Kind], keys[0].args...).Scan(&chunk.Checksum, &chunk.Data), nil)
		})
		if err == nil && chunk.Data != nil { // one that has gone meanwhile is left out
			err = visit(chunk)
		}
	}
	if err == nil {
		_, err = s.Device(ctx, key)
	}
	return err
}

// Unpacker gathers an enrolment from chunks. Its zero value is ready.
type Unpacker struct {
	verify.Enrolment
	// Until, if set, leaves out the anchored frames that were captured later.
	Until        time.Time
	cohortHashes map[int64]bool
}

// Add unpacks a chunk, or refuses it as [Damaged].
func (u *Unpacker) Add(chunk Chunk) (err error) {
	switch chunk.Kind {
	case EnrolledChunk:
		err = chunk.read(&u.Frames, &u.Malicious)
	case AnchoredChunk:
		err = chunk.read(&u.Anchored, &u.Malicious)
		u.Anchored = slices.DeleteFunc(u.Anchored, func(f csi.Frame) bool { return !u.Until.IsZero() && f.Time.After(u.Until) })
	case CohortChunk:
		u.addMember(chunk.intactFrames())
	}
	if err != nil {
		return refuse(Damaged, "a device's stored frames are damaged: %v; restore a backup, or delete the device and enrol it again", err)
	}
	return nil
}

// LatestAnchoredFrames returns a device's last few batches of anchored frames, oldest first.
func (s *Store) LatestAnchoredFrames(ctx context.Context, key DeviceKey) ([]csi.Frame, error) {
	const batches = 8
	chunks, err := fetch(ctx, s, func(tx *transaction) ([]Chunk, error) {
		return collect(tx, scanChunk, `SELECT checksum, data FROM anchored_frames WHERE device = $1 ORDER BY revision DESC LIMIT $2`, key, batches)
	})
	if err != nil {
		return nil, err
	}
	var unpacked Unpacker
	for _, chunk := range slices.Backward(chunks) {
		chunk.Kind = AnchoredChunk
		err = cmp.Or(err, unpacked.Add(chunk))
	}
	return unpacked.Anchored, err
}

// AnchoredFrames are frames that a session vouches for.
type AnchoredFrames struct {
	Device DeviceKey
	Holder Holder
	Frames []csi.Frame
}

// AddAnchoredFrames keeps frames for their devices' next training, one batch a device. It drops
// the batches of sessions that no longer hold their device. A device's first session counts while it
// has no holder yet, since that is stored in the background.
func (s *Store) AddAnchoredFrames(ctx context.Context, batches []AnchoredFrames) error {
	return s.write(ctx, func(tx *transaction) error {
		for _, batch := range batches {
			if err := tx.addAnchoredFrames(batch); err != nil {
				return err
			}
		}
		return nil
	})
}

func (tx *transaction) addAnchoredFrames(batch AnchoredFrames) error {
	var held bool
	if err := tx.row(`SELECT TRUE FROM devices WHERE id = $1 AND holder IN ($2, 0)`, batch.Device, batch.Holder).Scan(&held); err != nil {
		return missingAs(err, nil)
	}
	var (
		chunk        chunkWriter
		frames, size int64
	)
	for i := range batch.Frames {
		frame := &batch.Frames[i]
		if frames == MaxAnchoredFrames || size+FrameBytes(frame) > MaxAnchoredBytes {
			break
		}
		chunk.add(frame, false)
		frames, size = frames+1, size+FrameBytes(frame)
	}
	if frames == 0 {
		return nil
	}
	err := tx.exec(`INSERT INTO anchored_frames (device, revision, frames, frame_bytes, checksum, data) VALUES ($1, $2, $3, $4, $5, $6)`,
		batch.Device, tx.revision, frames, size, checksum(chunk.data), chunk.data)
	if err != nil {
		return err
	}
	return tx.exec(`DELETE FROM anchored_frames WHERE device = $1 AND revision IN (
		SELECT revision FROM (
			SELECT revision, SUM(frames) OVER newest AS frames, SUM(frame_bytes) OVER newest AS frame_bytes
			FROM anchored_frames WHERE device = $1 WINDOW newest AS (ORDER BY revision DESC)
		) kept WHERE frames > $2 OR frame_bytes > $3)`, batch.Device, MaxAnchoredFrames, MaxAnchoredBytes)
}
