package store

import (
	"context"
	"time"

	"github.com/phyauth/phyauth/api/alias"
	"github.com/phyauth/phyauth/api/csi"
)

// The most enrolment that a device may hold.
const (
	MaxFrames     = 100_000
	MaxFrameBytes = 1 << 30
)

const (
	// chunkBytes is how much an upload gathers before it takes a turn at writing.
	chunkBytes = 4 << 20
	// uploadTimeout is how long an upload may go without writing before it counts as abandoned.
	uploadTimeout = time.Hour
)

var errUploadAbandoned = refuse(Ended, "the enrolment stalled for an hour and was dropped; send it again")

// Upload is an enrolment on its way in. It writes as it goes, in short turns, so that a slow sender
// holds up no one; nothing of it can be seen before Commit. It is not safe for concurrent use.
type Upload struct {
	store  *Store
	name   Name
	append bool
	// known is the device as it was at the start, and empty if there was none.
	known Device
	radio csi.Radio

	id                      int64 // zero while nothing is written
	chunk                   chunkWriter
	frames, maliciousFrames uint32
	frameBytes              int64
	own, others             sampler
}

// BeginUpload starts an enrolment. It fails at once if the device exists and appending is not allowed.
// The caller must call Close.
func (s *Store) BeginUpload(ctx context.Context, name Name, allowAppend bool) (*Upload, error) {
	u := &Upload{store: s, name: name, append: allowAppend}
	var err error
	u.known, err = fetch(ctx, s, u.target)
	u.radio = csi.Radio(u.known.GetRadio())
	return u, err
}

// target returns the device that the upload would add to, which is empty if it would make a new one.
func (u *Upload) target(tx *transaction) (Device, error) {
	key, err := tx.resolve(u.name)
	switch {
	case err != nil:
		return Device{}, err
	case key == 0 && alias.IsRNTI(u.name.Text):
		return Device{}, refuse(NoDevice,
			"%q is an RNTI, which expires; enrol under a lasting name, then add the RNTI with AddAlias", u.name.Text)
	case key == 0:
		return Device{}, nil
	}
	device, err := tx.device(key)
	switch {
	case err != nil:
		return Device{}, err
	case !u.append:
		return Device{}, refuse(Exists,
			"device %q is already enrolled; set append to add to its frames, or delete it first", device.Id)
	case device.Revoked:
		return Device{}, ErrRevoked
	}
	return device, nil
}

// Radio is that of the device or of the first frame, and zero until either is known.
func (u *Upload) Radio() csi.Radio { return u.radio }

// Add takes a checked frame of the upload's radio. It keeps no reference to its values.
func (u *Upload) Add(ctx context.Context, frame *csi.Frame, malicious bool) error {
	u.radio = frame.Radio
	u.frameBytes += FrameBytes(frame)
	if malicious {
		u.maliciousFrames++
	} else {
		u.frames++
		u.own.add("", frame) // a device with too many layouts stands in no cohort for the rest
	}
	if err := u.checkRoom(u.known); err != nil {
		return err
	}
	if len(u.chunk.data) >= chunkBytes {
		id, err := change(ctx, u.store, u.writeChunk)
		if err != nil {
			return err
		}
		u.id = id
		u.chunk.reset()
	}
	u.chunk.add(frame, malicious)
	return nil
}

// AddOther takes a checked frame of another sender, which its source names. It keeps no reference to its values.
func (u *Upload) AddOther(frame *csi.Frame) error {
	if !u.others.add(frame.Source, frame) {
		return refuse(OverLimit,
			"others holds at most %d samples, one for each sender, receiver and layout, or %d MiB; nothing was stored, so send fewer senders",
			MaxSamples, maxSampleBytes>>20)
	}
	return nil
}

// Added counts the frames taken so far.
func (u *Upload) Added() uint32 { return u.frames + u.maliciousFrames }

func (u *Upload) checkRoom(device Device) error {
	switch {
	case device.GetFrames()+device.GetMaliciousFrames()+u.Added() > MaxFrames:
		return refuse(OverLimit, "a device holds at most %d enrolled frames; nothing was stored, so send fewer", MaxFrames)
	case device.FrameBytes+u.frameBytes > MaxFrameBytes:
		return refuse(OverLimit, "a device holds at most 1 GiB of enrolled values; nothing was stored, so send fewer frames")
	}
	return nil
}

// writeChunk stores the gathered frames and returns the upload's id.
func (u *Upload) writeChunk(tx *transaction) (id int64, err error) {
	if id = u.id; id == 0 {
		id = tx.revision
		err = tx.exec(`INSERT INTO uploads (id, write_time) VALUES ($1, $2)`, id, tx.now)
	} else {
		err = tx.execOr(errUploadAbandoned, `UPDATE uploads SET write_time = $1 WHERE id = $2`, tx.now, id)
	}
	if err != nil {
		return 0, err
	}
	return id, tx.exec(`INSERT INTO enrolled_frames (upload, revision, checksum, data) VALUES ($1, $2, $3, $4)`,
		id, tx.revision, checksum(u.chunk.data), u.chunk.data)
}

// Commit gives the frames to the device, all at once, and creates it if need be.
func (u *Upload) Commit(ctx context.Context) (Device, error) {
	if u.Added() == 0 && (u.known.Key == 0 || len(u.others.samples) == 0) {
		return Device{}, refuse(Invalid, "frames is empty; send the device's frames")
	}
	device, err := change(ctx, u.store, func(tx *transaction) (Device, error) {
		key, err := u.findOrCreate(tx)
		if err != nil {
			return Device{}, err
		}
		if err := u.giveFrames(tx, key); err != nil {
			return Device{}, err
		}
		if err := tx.replaceOthers(key, &u.others); err != nil {
			return Device{}, err
		}
		return tx.device(key)
	})
	if err == nil {
		u.id = 0
	}
	return device, err
}

func (u *Upload) giveFrames(tx *transaction, key DeviceKey) error {
	if u.Added() == 0 {
		return nil
	}
	id, err := u.writeChunk(tx)
	if err != nil {
		return err
	}
	if err := tx.exec(`UPDATE uploads SET device = $1 WHERE id = $2`, key, id); err != nil {
		return err
	}
	if err := tx.extendSamples(key, &u.own); err != nil {
		return err
	}
	return tx.exec(`UPDATE devices SET frames = frames + $1, malicious_frames = malicious_frames + $2,
		frame_bytes = frame_bytes + $3, revision = $4 WHERE id = $5`, u.frames, u.maliciousFrames, u.frameBytes, tx.revision, key)
}

// findOrCreate repeats the checks of the start, since other calls may have run meanwhile.
func (u *Upload) findOrCreate(tx *transaction) (DeviceKey, error) {
	device, err := u.target(tx)
	switch {
	case err != nil:
		return 0, err
	case u.known.Key != 0 && device.Key != u.known.Key:
		return 0, ErrDeleted
	case device.Key == 0:
		return DeviceKey(tx.revision), tx.exec(`INSERT INTO devices (id, name, radio, revision, create_time) VALUES ($1, $2, $3, $1, $4)`,
			tx.revision, u.name.Text, int64(u.radio), tx.now)
	case csi.Radio(device.Radio) != u.radio:
		return 0, refuse(WrongRadio, "device %q has just been enrolled with another radio; choose another name", device.Id)
	}
	return device.Key, u.checkRoom(device)
}

// Close removes what an uncommitted upload has written, even if ctx has ended.
func (u *Upload) Close(ctx context.Context) {
	if u.id == 0 {
		return
	}
	// If this fails, DropAbandonedUploads does it later.
	_ = u.store.exec(context.WithoutCancel(ctx), `DELETE FROM uploads WHERE id = $1 AND device IS NULL`, u.id)
}

// DropAbandonedUploads removes what the enrolments of a killed server left behind.
func (s *Store) DropAbandonedUploads(ctx context.Context) error {
	return s.exec(ctx, `DELETE FROM uploads WHERE device IS NULL AND write_time < $1`, time.Now().Add(-uploadTimeout).UnixMicro())
}
