package registry

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// cache bounds the memory of the devices that have a model loaded. A verdict only stamps its device
// with the time; the order is worked out when room is needed.
type cache struct {
	limit int64
	now   func() time.Time
	over  atomic.Bool
	// overflowed is called when live tracks have to go.
	overflowed func()

	mutex     sync.Mutex
	residents map[*Device]int64
	bytes     int64

	trimming sync.Mutex
}

// set notes a device's size, which is zero once it holds nothing.
func (c *cache) set(device *Device, size int64) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.bytes += size - c.residents[device]
	if c.residents[device] = size; size == 0 {
		delete(c.residents, device)
	}
	c.over.Store(c.bytes > c.limit)
}

func (c *cache) devices() []*Device {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return slices.Collect(maps.Keys(c.residents))
}

// idleAfter is how long a device must be silent for its tracks to be worth nothing.
const idleAfter = 10 * time.Second

// trim frees memory if the limit is passed, though never all of it. The caller must hold no device's lock.
func (c *cache) trim() {
	if !c.over.Load() || !c.trimming.TryLock() {
		return
	}
	defer c.trimming.Unlock()
	residents := c.survey()
	for i := 0; i < len(residents) && !c.hasSlack(); i++ {
		residents[i].device.ifIdle(residents[i].device.lighten)
	}
	if !c.over.Load() {
		return
	}
	now := c.now()
	slices.SortFunc(residents, func(a, b resident) int { return a.compare(b, now) })
	for ; len(residents) > 1 && !c.hasSlack(); residents = residents[1:] {
		if residents[0].active(now) {
			c.overflowed()
		}
		residents[0].device.ifIdle(residents[0].device.unload)
	}
}

// resident is a device in the cache, at one moment.
type resident struct {
	device   *Device
	lastUsed time.Time
	// These are zero without a session.
	sessionStart time.Time
	turn
}

// survey leaves out the devices that a call is using.
func (c *cache) survey() (residents []resident) {
	for _, device := range c.devices() {
		device.ifIdle(func() {
			found := resident{device: device, lastUsed: device.lastUsed}
			if device.session != nil {
				found.sessionStart, found.turn = device.session.started, device.session.turn
			}
			residents = append(residents, found)
		})
	}
	return residents
}

func (r resident) active(now time.Time) bool {
	return !r.sessionStart.IsZero() && now.Sub(r.lastUsed) < idleAfter
}

// compare puts first whoever should go first: the longest silent, and then the newest of the active.
// If active devices took turns at being evicted, one too many would cost them all their tracks.
func (r resident) compare(other resident, now time.Time) int {
	switch active, otherActive := r.active(now), other.active(now); {
	case active && otherActive:
		return other.sessionStart.Compare(r.sessionStart)
	case active:
		return 1
	case otherActive:
		return -1
	default:
		return r.lastUsed.Compare(other.lastUsed)
	}
}

// hasSlack asks for some room below the limit, so that one sorting serves many loads.
func (c *cache) hasSlack() bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.bytes <= c.limit-c.limit/32
}
