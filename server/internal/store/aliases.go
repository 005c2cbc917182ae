package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/phyauth/phyauth/api/alias"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
)

// MaxAliases is the most aliases that a device may have.
const MaxAliases = 64

// Name is a device's own name or an alias, in its canonical spelling.
type Name struct {
	Text string
	// Receiver is set only for an RNTI.
	Receiver string
}

// NewName returns the canonical form of a name as a caller spelled it.
func NewName(spelling, receiver string) Name {
	return CanonicalName(alias.Canonical(spelling), receiver)
}

// CanonicalName is NewName for a spelling that is canonical already.
func CanonicalName(text, receiver string) Name {
	if !alias.IsRNTI(text) {
		receiver = ""
	}
	return Name{Text: text, Receiver: receiver}
}

func (tx *transaction) addAliases(devices map[DeviceKey]*phyauthv1.Device, clause string, args ...any) error {
	now := time.Now().UnixMicro()
	return tx.each(func(rows *sql.Rows) error {
		var (
			key     DeviceKey
			expires int64
			other   phyauthv1.Alias
		)
		if err := rows.Scan(&key, &other.Name, &other.ReceiverId, &expires); err != nil {
			return err
		}
		if expires == 0 || expires > now {
			other.ExpireTime = timestamp(expires)
			devices[key].Aliases = append(devices[key].Aliases, &other)
		}
		return nil
	}, `SELECT device, name, receiver, expire_time FROM aliases
		WHERE device IN (SELECT d.id FROM devices d `+clause+`) ORDER BY name, receiver`, args...)
}

// resolve returns the device that a name stands for, or zero.
func (tx *transaction) resolve(name Name) (key DeviceKey, err error) {
	err = tx.row(`SELECT id FROM devices WHERE name = $1 UNION ALL
		SELECT device FROM aliases WHERE name = $1 AND receiver = $2 AND (expire_time = 0 OR expire_time > $3)`,
		name.Text, name.Receiver, time.Now().UnixMicro()).Scan(&key)
	return key, missingAs(err, nil)
}

// AddAlias gives a device another name, or renews one that it has. A zero ttl means for ever.
// An RNTI is taken from the device that had it, since the gNB has reassigned it.
func (s *Store) AddAlias(ctx context.Context, key DeviceKey, name Name, ttl time.Duration) (Device, error) {
	return change(ctx, s, func(tx *transaction) (Device, error) {
		device, err := tx.device(key)
		if err != nil || device.Id == name.Text {
			return device, err
		}
		if err := tx.freeAlias(key, name); err != nil {
			return Device{}, err
		}
		var expires int64
		if ttl != 0 {
			expires = tx.now + ttl.Microseconds()
		}
		err = tx.exec(`INSERT INTO aliases (name, receiver, device, expire_time) VALUES ($1, $2, $3, $4)`, name.Text, name.Receiver, key, expires)
		if err != nil {
			return Device{}, err
		}
		if device, err = tx.device(key); err != nil {
			return Device{}, err
		}
		if len(device.Aliases) > MaxAliases {
			return Device{}, refuse(OverLimit, "device %q has %d aliases, which is the limit; remove one first", device.Id, MaxAliases)
		}
		return device, tx.touch(key)
	})
}

// freeAlias makes room for a device to take a name, and drops the device's expired aliases.
func (tx *transaction) freeAlias(key DeviceKey, name Name) error {
	owner, err := tx.resolve(name)
	if err != nil {
		return err
	}
	if owner != 0 && owner != key {
		if !alias.IsRNTI(name.Text) {
			return refuse(Exists, "%q already names another device; remove it there first", name.Text)
		}
		if err := tx.touch(owner); err != nil {
			return err
		}
	}
	return tx.exec(`DELETE FROM aliases WHERE (name = $1 AND receiver = $2) OR (device = $3 AND expire_time BETWEEN 1 AND $4)`,
		name.Text, name.Receiver, key, tx.now)
}

// RemoveAlias takes a name from a device. It is [NotFound] if the device lacks that alias.
func (s *Store) RemoveAlias(ctx context.Context, key DeviceKey, name Name) (Device, error) {
	return s.changeDevice(ctx, key, func(tx *transaction) error {
		missing := refuse(NotFound, "the device has no alias %q; GetDevice lists those that it has", name.Text)
		return tx.execOr(missing, `DELETE FROM aliases WHERE name = $1 AND receiver = $2 AND device = $3`, name.Text, name.Receiver, key)
	})
}
