package verify

import "time"

// A device is challenged again after firstPause, and then twice as late each time that no anchor has followed.
const firstPause, longestPause = 500 * time.Millisecond, 4 * time.Second

// Pacing spaces the challenges of one device, so that no sender can cause a storm of handshakes.
type Pacing struct {
	at      time.Time
	pause   time.Duration
	anchors uint64
}

// Due reports whether the device, anchored so many times so far, may be challenged now, and if so counts that.
// All of its receivers may be at the same instant.
func (p *Pacing) Due(now time.Time, anchors uint64) bool {
	if p.at.Equal(now) {
		return true
	}
	if anchors != p.anchors {
		p.anchors, p.pause = anchors, min(p.pause, firstPause/2)
	}
	if now.Sub(p.at) < max(p.pause, firstPause) {
		return false
	}
	p.at, p.pause = now, min(max(2*p.pause, firstPause), longestPause)
	return true
}

// Idle reports whether the last challenge is long enough ago to be forgotten.
func (p *Pacing) Idle(now time.Time) bool { return now.Sub(p.at) > 2*longestPause }
