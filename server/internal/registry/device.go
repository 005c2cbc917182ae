package registry

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/server/internal/store"
)

// Device is one enrolled device on this replica. It is safe for concurrent use.
type Device struct {
	Key   store.DeviceKey
	ID    string
	Radio csi.Radio

	registry *Registry
	names    []store.Name // guarded by the registry's mutex
	state    atomic.Pointer[state]
	watchers signal
	shown
	// anchors counts those that succeeded, and anchoring makes them take turns at the store.
	anchors   atomic.Uint64
	anchoring sync.Mutex

	mutex   sync.Mutex
	model   loadedModel
	session *session
	// ended is the last session, until the next takes over its replay memory or the cache needs the room.
	ended    *verify.Session
	lastUsed time.Time
	// accounted is the size that the cache has been told.
	accounted int64
	// judged has the latest capture times that may have been judged, and storedUntil is what the store has been
	// told of those, in Unix microseconds.
	judged      verify.Judged
	storedUntil int64
	// waiting is set if the device may be among those that need a proof.
	waiting bool
	// mayStartLive is set until the first session, unless the device was trained before this
	// process started: nothing is known of what happened meanwhile.
	mayStartLive bool
	reported     phyauthv1.StandingReason
	corruption   corruption
}

// state is what the store last said of a device.
type state struct {
	revoked, deleted, mobile bool
	// outdated is set while the version waits to be rebuilt.
	outdated bool
	version  uint32
	recipe   phyauthv1.Recipe
	holder   store.Holder
}

func newDevice(registry *Registry, stored store.Device, atStart bool) *Device {
	d := &Device{
		Key: stored.Key, ID: stored.Id, Radio: csi.Radio(stored.Radio),
		registry: registry, mayStartLive: !atStart || stored.ModelVersion == 0,
		storedUntil: stored.JudgedUntil,
	}
	if stored.JudgedUntil != 0 {
		d.judged.Anywhere = time.UnixMicro(min(stored.JudgedUntil, registry.config.Now().UnixMicro()))
	}
	return d
}

func (d *Device) update(stored store.Device) {
	d.setState(state{revoked: stored.Revoked, mobile: stored.Mobile, outdated: stored.Outdated, version: stored.ModelVersion, recipe: stored.Recipe, holder: stored.Holder})
}

func (d *Device) setState(next state) {
	switch last := d.state.Swap(&next); {
	case next.outdated && (last == nil || !last.outdated):
		d.registry.outdated.Add(1)
	case !next.outdated && last != nil && last.outdated:
		d.registry.outdated.Add(-1)
	}
	d.watchers.fire()
}

// HasName reports whether a name stands for the device now.
func (d *Device) HasName(name store.Name) bool { return d.registry.lookUp(name) == d }

// Revoked reports whether the device is revoked.
func (d *Device) Revoked() bool { return d.state.Load().revoked }

// ModelVersion is the version that serves, or zero.
func (d *Device) ModelVersion() uint32 { return d.state.Load().version }

func (d *Device) trained() bool { return d != nil && d.ModelVersion() != 0 }

// ErrUntrained is the error for a call that needs a model before the device has one.
func (d *Device) ErrUntrained() error {
	return apierror.New(apierror.Untrained, "device %q has no model yet; call Train", d.ID)
}

// unlock releases the device, and then makes room for whatever it has loaded.
func (d *Device) unlock() {
	d.mutex.Unlock()
	d.registry.cache.trim()
}
