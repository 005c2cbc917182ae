package registry

import (
	"testing"
	"time"

	"github.com/phyauth/phyauth/models/verify"
)

func TestSessionsTakeTurnsAtGatheringOnlyIfTheyAreMany(t *testing.T) {
	for _, devices := range []int{mostGatherers, 3*mostGatherers + 1} {
		now := time.Now()
		r := &Registry{config: Config{Now: func() time.Time { return now }}, cache: cache{residents: map[*Device]int64{}}}
		for range devices {
			d := &Device{registry: r, lastUsed: now, model: loadedModel{light: new(verify.Model), bytes: 1}}
			d.state.Store(new(state))
			d.startSession(d.state.Load())
		}
		hadTurn := map[*Device]bool{}
		for end := now.Add(3 * shortestTurn); !now.After(end); r.collectAnchored() {
			now = now.Add(anchoredInterval)
			gatherers := 0
			for _, d := range r.cache.devices() {
				if d.lastUsed = now; d.session.gathering {
					gatherers, hadTurn[d] = gatherers+1, true
				}
			}
			if gatherers != mostGatherers {
				t.Fatalf("%d of %d devices gather", gatherers, devices)
			}
		}
		if len(hadTurn) != devices {
			t.Errorf("%d of %d devices have had a turn", len(hadTurn), devices)
		}
	}
}
