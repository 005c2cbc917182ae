// Package scenario stages a device and its impostors on the simulated radios.
//
// A scenario is a name for a set of settings, any of which can be overridden. Its parts share one
// timeline, on which the enrolment ends at an origin and the test follows. Each frame depends only
// on the settings, the seed and its time, so parts can be made apart, in any order.
package scenario

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/phyauth/phyauth/api/csi"
)

// Scenario is one draw of a named scenario. It is immutable and safe to share.
type Scenario struct {
	Info
	seed    uint64
	traffic traffic
	// world is the first receiver's, and worlds are all.
	world  world
	worlds []world
}

// Info describes a scenario.
type Info struct {
	Name, Summary string
	Radio         csi.Radio
	Settings      []Setting
}

// world is a radio with senders in it.
type world interface {
	// fields lists the radio's own settings.
	fields() []field
	// next returns the world as the next receiver hears it, with its settings filled and nothing drawn.
	next() world
	// build readies the world once its settings are filled.
	build(seed uint64, plan *traffic) error
	// measure returns the receiver's estimate of each transmission of one instant. The origin enters
	// only the noise, so that a timeline that starts again repeats no values.
	measure(together []transmission, origin time.Time) []csi.Frame
	// values is the size of the largest frame.
	values() int
}

// New draws a scenario. Its errors wrap [ErrInvalid].
func New(name string, seed uint64, overrides Settings) (*Scenario, error) {
	i := slices.IndexFunc(catalogue, func(e entry) bool { return e.name == name })
	if i < 0 {
		var names []string
		for _, e := range catalogue {
			names = append(names, e.name)
		}
		return nil, invalid("none is named %.40q; choose from %s", name, strings.Join(names, ", "))
	}
	s, err := catalogue[i].configure(overrides)
	if err != nil {
		return nil, err
	}
	s.seed = seed
	if err := s.traffic.check(); err != nil {
		return nil, err
	}
	for s.worlds = []world{s.world}; len(s.worlds) < s.traffic.receivers; {
		s.worlds = append(s.worlds, s.worlds[len(s.worlds)-1].next())
	}
	for _, w := range s.worlds {
		if err := w.build(seed, &s.traffic); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// List describes every scenario, with its default settings.
func List() []Info {
	infos := make([]Info, len(catalogue))
	for i, e := range catalogue {
		s, err := e.configure(nil)
		if err != nil {
			panic(err) // the catalogue's own settings are wrong
		}
		infos[i] = s.Info
	}
	return infos
}

// Case is all the frames of a scenario, each part in order of time.
type Case struct {
	Enroll, Legit, Impostor []csi.Frame
	// Malicious holds the impostors' frames from the time of the enrolment, if they are known then.
	Malicious []csi.Frame
	// Others holds the frames of each bystander, from the time of the enrolment.
	Others [][]csi.Frame
}

// Generate draws a scenario and returns its whole case.
func Generate(name string, seed uint64, overrides Settings) (Case, error) {
	s, err := New(name, seed, overrides)
	if err != nil {
		return Case{}, err
	}
	return s.Case()
}

// Case returns every part, on the fixed timeline. It refuses a case of over 2 GiB.
func (s *Scenario) Case() (Case, error) {
	const mostBytes, bytesPerValue = 2 << 30, 8
	if size := s.traffic.frames() * float64(s.world.values()) * bytesPerValue; size > mostBytes {
		return Case{}, invalid("the case would take %.1f GiB, and the limit is 2; lower duration, enrolment or rate", size/(1<<30))
	}
	c := Case{Enroll: slices.Collect(s.Frames(Enrolment, Past)), Malicious: slices.Collect(s.Frames(Malicious, Past))}
	for sender, frame := range s.framesBySender(Mixed, Past) {
		if sender == device {
			c.Legit = append(c.Legit, frame)
		} else {
			c.Impostor = append(c.Impostor, frame)
		}
	}
	for _, part := range [][]csi.Frame{c.Enroll, c.Legit, c.Impostor, c.Malicious} {
		slices.SortStableFunc(part, func(a, b csi.Frame) int { return a.Time.Compare(b.Time) })
	}
	for i, w := range s.worlds {
		if room, isRoom := w.(*wifiWorld); isRoom {
			c.Others = append(c.Others, room.others(Past.Origin, s.receiver(i))...)
		}
	}
	if len(c.Enroll) == 0 || len(c.Legit) == 0 || len(c.Impostor) == 0 {
		return Case{}, invalid("a part has no frame; raise rate, enrolment or duration")
	}
	return c, nil
}

// Key names the timeline that the scenario belongs on. Settings have no part in it, so that one call
// can differ from another in its duration, say, or in where the impostor stands.
func (s *Scenario) Key() string { return fmt.Sprintf("%s/%d", s.Name, s.seed) }

// KnowsImpostors reports whether the [Malicious] part has frames.
func (s *Scenario) KnowsImpostors() bool { return s.traffic.knownImpostors }

// random returns a source of its own for each seed, purpose and list of indices.
func random(seed uint64, purpose string, indices ...int64) *rand.Rand {
	key := append(make([]byte, 0, 64), purpose...)
	for _, index := range indices {
		key = binary.LittleEndian.AppendUint64(key, uint64(index))
	}
	return rand.New(rand.NewPCG(xxhash.Sum64(binary.LittleEndian.AppendUint64(key, seed)), xxhash.Sum64(key)))
}
