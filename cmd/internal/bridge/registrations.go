package bridge

import (
	"errors"
	"fmt"
	"time"
)

const (
	// freshFor is how long after a registration its UE's soundings may begin to count.
	freshFor = 3 * time.Second
	// longestRegistration bounds the time from a UE's request, by the AMF's clock, to the end of its registration.
	longestRegistration = 10 * time.Second
)

// registrations finds the UEs that complete a registration between two looks at the AMF.
//
// Anyone can make a UE "connected", and renew its time stamp, by sending a request in its name. Its GUTI
// changes only once it has acknowledged the new one under NAS integrity protection, so that is the proof.
type registrations struct {
	// known holds the identities as of asked. It is nil before the first look.
	known map[identity]bool
	asked time.Time
	// unspent holds the proofs that have not been taken.
	unspent map[identity]registration
}

// An identity is one registration's. The AMF may list a SUPI twice, while it has an old context beside a new one.
type identity struct{ supi, guti string }

type registration struct {
	subscriber
	// after is the last time at which it was not yet complete.
	after time.Time
}

// note takes the reply to a question that was asked at the given time.
func (r *registrations) note(subscribers []subscriber, asked time.Time) {
	known, unspent := map[identity]bool{}, map[identity]registration{}
	for _, s := range subscribers {
		id := identity{s.SUPI, s.GUTI}
		known[id] = true
		if earlier, ok := r.unspent[id]; ok {
			unspent[id] = earlier
		} else if s.GUTI != "" && r.known != nil && !r.known[id] {
			unspent[id] = registration{s, r.asked}
		}
	}
	r.known, r.asked, r.unspent = known, asked, unspent
}

// take spends a UE's registration, and reports whether that proves its present connection. The error says why one does not.
func (r *registrations) take(ue subscriber, now time.Time) (bool, error) {
	id := identity{ue.SUPI, ue.GUTI}
	proof, ok := r.unspent[id]
	delete(r.unspent, id)
	switch age := now.Sub(proof.requested()); {
	case !ok:
		return false, nil
	case proof.GNB.NGAPID == nil || *proof.GNB.NGAPID != *ue.GNB.NGAPID || proof.Location != ue.Location:
		return false, errors.New("another request has come in the UE's name since")
	case now.Sub(proof.after) > freshFor:
		return false, fmt.Errorf("it may be over %s old", freshFor)
	case age.Abs() > longestRegistration:
		return false, fmt.Errorf("the AMF dates its request %s ago; if it has only just been made, synchronise the clocks", age.Round(time.Second))
	}
	return true, nil
}
