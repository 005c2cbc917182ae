package store

import (
	"cmp"
	"context"
	"database/sql"
	"math/rand/v2"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
)

// DeviceKey identifies one enrolled device. Unlike its name, it is never used again.
type DeviceKey int64

// Holder identifies the one session, on any replica, whose tracks may give a device standing.
// Zero means that the device has never had one.
type Holder int64

// NewHolder returns a holder that no other session has.
func NewHolder() Holder { return Holder(rand.Int64() | 1) }

// Device is a device as the API describes it, with what only servers need.
type Device struct {
	*phyauthv1.Device
	Key    DeviceKey
	Holder Holder
	// Recipe is that of the model that serves.
	Recipe phyauthv1.Recipe
	// Outdated is set if that model must be rebuilt before it can judge.
	Outdated bool
	// FrameBytes is what its enrolled values take in memory.
	FrameBytes int64
	// JudgedUntil is a capture time, in Unix microseconds, after which no live frame has been judged. It is 0 if none has.
	JudgedUntil int64
}

// ErrDeleted is the error for a key whose device is gone.
var ErrDeleted = refuse(NoDevice, "the device has been deleted; enrol it again")

// ErrRevoked is the error for anything that would give a revoked device trust.
var ErrRevoked = refuse(Revoked, "the device is revoked; reinstate it first")

// devices returns the devices that a clause on "devices d" selects, with their unexpired aliases.
func (tx *transaction) devices(clause string, args ...any) ([]Device, error) {
	byKey := map[DeviceKey]*phyauthv1.Device{}
	devices, err := collect(tx, func(rows *sql.Rows) (Device, error) {
		d := Device{Device: &phyauthv1.Device{}}
		var created int64
		err := rows.Scan(&d.Key, &d.Id, &d.Radio, &created, &d.Revoked, &d.Holder, &d.ModelVersion,
			&d.Frames, &d.MaliciousFrames, &d.FrameBytes, &d.Mobile, &d.JudgedUntil, &d.Recipe, &d.Outdated)
		d.CreateTime, byKey[d.Key] = timestamp(created), d.Device
		return d, err
	}, `SELECT d.id, d.name, d.radio, d.create_time, d.revoked, d.holder, d.model_version,
			d.frames, d.malicious_frames, d.frame_bytes, d.mobile, d.judged_until, COALESCE(m.recipe, 0), `+isOutdated+`
		FROM devices d LEFT JOIN models m ON m.device = d.id AND m.version = d.model_version `+clause, args...)
	if err != nil || len(devices) == 0 {
		return nil, err
	}
	return devices, tx.addAliases(byKey, clause, args...)
}

func (tx *transaction) device(key DeviceKey) (Device, error) {
	devices, err := tx.devices(`WHERE d.id = $1`, key)
	return only(devices, err, ErrDeleted)
}

// changeDevice runs body in a write, has replicas read the device again, and returns it as it then is.
func (s *Store) changeDevice(ctx context.Context, key DeviceKey, body func(*transaction) error) (Device, error) {
	return change(ctx, s, func(tx *transaction) (Device, error) {
		if err := cmp.Or(tx.touch(key), body(tx)); err != nil {
			return Device{}, err
		}
		return tx.device(key)
	})
}

// Device returns one device, or [ErrDeleted].
func (s *Store) Device(ctx context.Context, key DeviceKey) (Device, error) {
	return fetch(ctx, s, func(tx *transaction) (Device, error) { return tx.device(key) })
}

// Devices returns up to limit devices whose names follow after, in byte order.
func (s *Store) Devices(ctx context.Context, after string, limit int) ([]Device, error) {
	return fetch(ctx, s, func(tx *transaction) ([]Device, error) {
		return tx.devices(`WHERE d.name > $1 ORDER BY d.name LIMIT $2`, after, limit)
	})
}

// UEs returns the 5G devices that are not revoked, oldest first.
func (s *Store) UEs(ctx context.Context) ([]Device, error) {
	return fetch(ctx, s, func(tx *transaction) ([]Device, error) {
		return tx.devices(`WHERE d.radio = $1 AND NOT d.revoked ORDER BY d.id`, int64(phyauthv1.Radio_RADIO_NR))
	})
}

// touch makes replicas read the device again.
func (tx *transaction) touch(key DeviceKey) error {
	return tx.execOr(ErrDeleted, `UPDATE devices SET revision = $1 WHERE id = $2`, tx.revision, key)
}

// Revoke revokes a device. It also ends its sessions and jobs, and forgets its anchored frames, since
// whoever made the revocation necessary may have had them.
func (s *Store) Revoke(ctx context.Context, key DeviceKey) (Device, error) {
	return s.changeDevice(ctx, key, func(tx *transaction) error {
		return cmp.Or(
			tx.exec(`UPDATE devices SET revoked = TRUE, holder = $1, revoked_revision = $2 WHERE id = $3`, NewHolder(), tx.revision, key),
			// Without its mark, a rebuild is queued again at once.
			tx.exec(`UPDATE jobs SET state = $1, finish_time = $2, error_reason = $3, error_message = $4, rebuilds = 0 WHERE device = $5 AND finish_time = 0`,
				failed, tx.now, int64(phyauthv1.ErrorReason_ERROR_REASON_REVOKED), "the device was revoked, so nothing changed; reinstate it, then train again", key),
			tx.exec(`DELETE FROM anchored_frames WHERE device = $1`, key),
		)
	})
}

// Reinstate lifts a revocation.
func (s *Store) Reinstate(ctx context.Context, key DeviceKey) (Device, error) {
	return s.changeDevice(ctx, key, func(tx *transaction) error {
		return tx.exec(`UPDATE devices SET revoked = FALSE WHERE id = $1`, key)
	})
}

// SetMobile says whether a device may turn up anywhere.
func (s *Store) SetMobile(ctx context.Context, key DeviceKey, mobile bool) (Device, error) {
	return s.changeDevice(ctx, key, func(tx *transaction) error {
		return tx.exec(`UPDATE devices SET mobile = $1 WHERE id = $2`, mobile, key)
	})
}

// Activity is what a replica has to say of a device whose live frames it judges.
type Activity struct {
	Device      DeviceKey
	JudgedUntil int64
	// FirstHolder, if set, becomes the holder unless the device has ever had one.
	FirstHolder Holder
}

// NoteActivity stores all of it or none. A device's JudgedUntil never falls, and a deleted device is skipped.
func (s *Store) NoteActivity(ctx context.Context, activities []Activity) error {
	return s.write(ctx, func(tx *transaction) error {
		raise, err := tx.sql.PrepareContext(tx.ctx, `UPDATE devices SET judged_until = $1 WHERE id = $2 AND judged_until < $1`)
		if err != nil {
			return err
		}
		defer raise.Close()
		for _, a := range activities {
			_, err := raise.ExecContext(tx.ctx, a.JudgedUntil, a.Device)
			if err == nil && a.FirstHolder != 0 {
				err = tx.exec(`UPDATE devices SET holder = $1, revision = $2 WHERE id = $3 AND holder = 0`, a.FirstHolder, tx.revision, a.Device)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// ErrHolderChanged is the error of [Store.Hold] when another session, or a revocation, came first.
var ErrHolderChanged = refuse(HolderChanged,
	"the device has just been anchored on another replica, or revoked; authenticate it again")

// Hold passes a device from one holder to another.
func (s *Store) Hold(ctx context.Context, key DeviceKey, from, to Holder) error {
	return s.write(ctx, func(tx *transaction) error {
		return tx.execOr(ErrHolderChanged, `UPDATE devices SET holder = $1, revision = $2 WHERE id = $3 AND holder = $4 AND NOT revoked`,
			to, tx.revision, key, from)
	})
}

// Delete removes a device with its aliases, frames, samples, models and jobs.
func (s *Store) Delete(ctx context.Context, key DeviceKey) error {
	err := s.write(ctx, func(tx *transaction) error {
		if err := tx.execOr(ErrDeleted, `DELETE FROM devices WHERE id = $1`, key); err != nil {
			return err
		}
		return tx.exec(`INSERT INTO deleted_devices (revision, device) VALUES ($1, $2)`, tx.revision, key)
	})
	if err == nil && !s.postgres {
		s.unerased.Store(true)
		_ = s.EraseDeleted(ctx) // the next call tries again
	}
	return err
}
