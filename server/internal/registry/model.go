package registry

import (
	"context"
	"errors"
	"time"

	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/server/internal/store"
)

// corruptionPause keeps a stream of frames from reading a damaged model again for each.
const corruptionPause = time.Second

// loadedModel is the version that serves. The live session judges with the light model, so that most
// of the memory can be freed without losing a track.
type loadedModel struct {
	version uint32
	light   *verify.Model
	// whole is nil until a place is asked for, and when the cache needs the room.
	whole *verify.Model
	// shed is set once the light model has lost the enrolment's last tracks, so the next session needs it read again.
	shed  bool
	bytes int64
}

func (m *loadedModel) measure() {
	if m.bytes = int64(m.light.Light().Size()); m.whole != nil && m.whole != m.light {
		m.bytes += int64(m.whole.Size())
	}
}

type corruption struct {
	err     error
	version uint32
	until   time.Time
}

// loadModel makes d.model the version that serves, and a live session carries on with it. A call loads all that it
// needs before it changes anything, so that one that fails can be made again.
func (d *Device) loadModel(ctx context.Context, current *state, withPlaces bool) error {
	loaded := current.version == d.model.version && (d.session != nil || !d.model.shed)
	switch {
	case current.deleted:
		return store.ErrDeleted
	case current.version == 0:
		return d.ErrUntrained()
	case loaded && (!withPlaces || d.model.whole != nil):
		return nil
	}
	read, err := d.readUnlessCorrupt(ctx, current.version, withPlaces)
	if err != nil {
		return err
	}
	if !loaded {
		d.model = loadedModel{version: current.version, light: read.Light()}
		if d.session != nil {
			d.session.SetModel(d.model.light)
		}
	}
	if d.model.light == read {
		d.model.whole = read
	} else if withPlaces {
		d.model.light.SetPlaces(read)
		d.model.whole = read
	}
	d.model.measure()
	d.account()
	return nil
}

func (d *Device) readUnlessCorrupt(ctx context.Context, version uint32, withPlaces bool) (*verify.Model, error) {
	if version == d.corruption.version && d.registry.config.Now().Before(d.corruption.until) {
		return nil, d.corruption.err
	}
	model, err := d.readModel(ctx, version, withPlaces)
	if store.KindOf(err) == store.Damaged {
		d.corruption = corruption{err: err, version: version, until: d.registry.config.Now().Add(corruptionPause)}
	}
	return model, err
}

// CheckModel returns CORRUPT_MODEL if a version can neither serve nor be rebuilt.
func (d *Device) CheckModel(ctx context.Context, version uint32) error {
	if _, err := d.readModel(ctx, version, true); !errors.Is(err, verify.ErrOutdated) {
		return err
	}
	return nil
}

func (d *Device) readModel(ctx context.Context, version uint32, withPlaces bool) (*verify.Model, error) {
	data, networkVersion, err := d.registry.config.Store.ModelData(ctx, d.Key, version)
	if err != nil {
		return nil, err
	}
	var network *verify.Network
	if networkVersion != 0 {
		if network, err = d.registry.networks.get(ctx, networkVersion); err != nil {
			return nil, err
		}
	}
	unmarshal := verify.UnmarshalLight
	if withPlaces {
		unmarshal = verify.UnmarshalModel
	}
	model, err := unmarshal(data, network)
	if err != nil && !errors.Is(err, verify.ErrOutdated) {
		return nil, store.Corrupt("the device's model", version, err.Error())
	}
	return model, err
}

// account tells the cache what the device now holds.
func (d *Device) account() {
	size := d.model.bytes
	if d.session != nil {
		size += int64(d.session.size())
	} else if d.ended != nil {
		size += int64(d.ended.Size())
	}
	// A little change can wait, which keeps most verdicts off the cache's lock.
	if change := size - d.accounted; max(change, -change) > d.accounted/64 {
		d.accounted = size
		d.registry.cache.set(d, size)
	}
}

// lighten frees what the live session can do without.
func (d *Device) lighten() {
	if d.model.whole != nil && d.model.whole != d.model.light {
		d.model.whole = nil
		d.model.light.SetPlaces(nil)
		d.model.measure()
		d.account()
	}
}

// unload frees the model and the session. The device's next session is a resumed one.
func (d *Device) unload() {
	d.model, d.session, d.ended, d.accounted = loadedModel{}, nil, nil, 0
	d.registry.cache.set(d, 0)
	if d.reported != 0 {
		d.standing(d.registry.config.Now())
	}
}
