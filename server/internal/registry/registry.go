// Package registry is a replica's memory: every device by its names, the models in use, and the
// live sessions that judge frames. It follows the store, so that a verdict needs no database, and it
// answers nothing while it cannot confirm that it is current.
package registry

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/phyauth/phyauth/api/alias"
	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/server/internal/store"
)

const secondLooksPerSecond = 100

// Config sets up a Registry. Its callbacks must not block.
type Config struct {
	Store *store.Store
	// CacheBytes bounds the memory of models and live sessions together.
	CacheBytes int64
	// Now is the clock of sessions, standing and aliases. The lease on the store goes by real time.
	Now    func() time.Time
	Logger *slog.Logger
	// StandingChanged hears of each change in the standing of a device that has a session here, or in its cause.
	StandingChanged func(device string, standing Standing)
	// CertificatesRevoked hears of every revoked serial number, those stored before included.
	CertificatesRevoked func(serials ...string)
	// HealthChanged hears when the database is lost, and when it is back.
	HealthChanged func(healthy bool)
}

// Registry is safe for concurrent use.
type Registry struct {
	config   Config
	follower follower
	cache    cache
	networks *networks
	// secondLooks keeps a flood of unknown names from the database.
	secondLooks   *rate.Limiter
	liveSecond    atomic.Int64
	outdated      atomic.Int64
	recordedBytes atomic.Int64
	// gatherers counts the sessions whose turn it is, and those started since they were counted.
	gatherers        atomic.Int64
	challenges       challenges
	activity         activityQueue
	activityWarnings rate.Sometimes

	mutex   sync.RWMutex
	names   map[store.Name]binding
	devices map[store.DeviceKey]*Device
}

type binding struct {
	device  *Device
	expires time.Time // zero: never
}

func (b binding) expired(now func() time.Time) bool {
	return !b.expires.IsZero() && now().After(b.expires)
}

// Open reads every device's names and state. Models are read when first used. Run must be called.
func Open(ctx context.Context, config Config) (*Registry, error) {
	r := &Registry{
		config:      config,
		networks:    newNetworks(config.Store),
		secondLooks: rate.NewLimiter(secondLooksPerSecond, secondLooksPerSecond),
		names:       map[store.Name]binding{},
		devices:     map[store.DeviceKey]*Device{},
	}
	r.cache.limit, r.cache.now, r.cache.residents = config.CacheBytes, config.Now, map[*Device]int64{}
	warnings := rate.Sometimes{Interval: time.Minute}
	r.cache.overflowed = func() {
		warnings.Do(func() {
			config.Logger.Warn("more devices are sending than the cache holds, so some keep no tracks; raise --cache-mib, or add replicas")
		})
	}
	r.follower.init()
	r.activity.init()
	r.activityWarnings.Interval, r.challenges.needs = time.Minute, map[*Device][]need{}
	return r, r.poll(ctx)
}

// Run follows the store and looks after the sessions until ctx ends.
func (r *Registry) Run(ctx context.Context) {
	var tasks sync.WaitGroup
	tasks.Go(func() { r.follow(ctx) })
	tasks.Go(func() { r.sweep(ctx) })
	tasks.Go(func() { r.flushAnchored(ctx) })
	tasks.Go(func() { r.storeActivity(ctx) })
	tasks.Wait()
}

// Find returns the device that a name or alias stands for, however it is spelled. The receiver
// matters only for an RNTI. It is UNKNOWN_DEVICE if there is none, and STORAGE_UNAVAILABLE if this
// replica may have missed a change.
func (r *Registry) Find(ctx context.Context, spelling, receiver string) (*Device, error) {
	if err := r.confirm(ctx); err != nil {
		return nil, err
	}
	// Most callers use the canonical spelling, which then needs no parsing.
	if device := r.lookUp(store.CanonicalName(spelling, receiver)); device.trained() {
		return device, nil
	}
	name := store.NewName(spelling, receiver)
	// A device that was stored with an invisible character in its name can still be found, and deleted.
	if err := alias.Check("deviceId", spelling); err != nil && r.lookUp(name) == nil {
		return nil, err
	}
	// Another replica may have enrolled or trained it a moment ago.
	if !r.lookUp(name).trained() && r.secondLooks.Allow() {
		if err := r.refreshQuickly(ctx); err != nil {
			return nil, err
		}
	}
	if device := r.lookUp(name); device != nil {
		return device, nil
	}
	if alias.IsRNTI(name.Text) {
		return nil, apierror.New(apierror.UnknownDevice, "no device has %q at receiver %.256q; add it with AddAlias, and again when it expires", name.Text, receiver)
	}
	return nil, apierror.New(apierror.UnknownDevice, "no device is named %q; enrol it, or add the name as an alias", name.Text)
}

// FindLatest is Find once this replica has seen every write that ended before the call.
func (r *Registry) FindLatest(ctx context.Context, spelling, receiver string) (*Device, error) {
	if err := r.Refresh(ctx); err != nil {
		return nil, err
	}
	return r.Find(ctx, spelling, receiver)
}

func (r *Registry) lookUp(name store.Name) *Device {
	r.mutex.RLock()
	found := r.names[name]
	r.mutex.RUnlock()
	if found.expired(r.config.Now) {
		return nil
	}
	return found.device
}

// Busy reports whether a live frame has been judged in this second or the last.
func (r *Registry) Busy() bool { return r.config.Now().Unix()-r.liveSecond.Load() <= 1 }

// Outdated counts the devices that wait for their model to be rebuilt.
func (r *Registry) Outdated() int64 { return r.outdated.Load() }

// noteLive writes once a second, so that cores do not fight over the word.
func (r *Registry) noteLive(now time.Time) {
	if second := now.Unix(); r.liveSecond.Load() != second {
		r.liveSecond.Store(second)
	}
}

// Usage is how much a registry holds.
type Usage struct {
	Devices, CachedDevices int
	CacheBytes             int64
}

// Usage returns how much the registry holds now.
func (r *Registry) Usage() Usage {
	r.mutex.RLock()
	defer r.mutex.RUnlock()
	r.cache.mutex.Lock()
	defer r.cache.mutex.Unlock()
	return Usage{Devices: len(r.devices), CachedDevices: len(r.cache.residents), CacheBytes: r.cache.bytes}
}

// apply makes changes visible, all at once. It takes no device's lock, so no verdict can delay it.
func (r *Registry) apply(changes store.Changes, atStart bool) {
	r.config.CertificatesRevoked(changes.RevokedCertificates...)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if changes.Rewound {
		r.networks.forget()
		for key := range r.devices {
			r.remove(key)
		}
	}
	for _, key := range changes.Deleted {
		r.remove(key)
	}
	for _, stored := range changes.Devices {
		device := r.devices[stored.Key]
		if device == nil {
			device = newDevice(r, stored, atStart || changes.Rewound)
			r.devices[stored.Key] = device
		} else {
			r.unbind(device)
		}
		device.update(stored)
		r.bind(device, store.Name{Text: stored.Id}, time.Time{})
		for _, other := range stored.Aliases {
			var expires time.Time
			if other.ExpireTime != nil {
				expires = other.ExpireTime.AsTime()
			}
			r.bind(device, store.Name{Text: other.Name, Receiver: other.ReceiverId}, expires)
		}
	}
}

func (r *Registry) bind(device *Device, name store.Name, expires time.Time) {
	r.names[name] = binding{device: device, expires: expires}
	device.names = append(device.names, name)
}

func (r *Registry) unbind(device *Device) {
	for _, name := range device.names {
		if r.names[name].device == device { // another may have taken it
			delete(r.names, name)
		}
	}
	device.names = nil
}

func (r *Registry) remove(key store.DeviceKey) {
	if device := r.devices[key]; device != nil {
		r.unbind(device)
		delete(r.devices, key)
		device.setState(state{deleted: true})
	}
}
