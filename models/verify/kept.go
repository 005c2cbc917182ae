package verify

import (
	"slices"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/buffers"
	"github.com/phyauth/phyauth/models/signature"
)

const (
	// keepEvery thins the anchored frames that are kept for training, in seconds.
	keepEvery = 1.0
	// mostKeptValues and mostKeptFrames bound those that wait to be taken.
	mostKeptValues = 1 << 14
	mostKeptFrames = 32
)

// keptFrames are anchored frames that the next training can learn from, oldest first.
type keptFrames struct {
	frames []csi.Frame
	values int
	nextAt float64
	// paused keeps only the newest, to mark the device's place.
	paused bool
}

func (k *keptFrames) wants(at float64) bool {
	return at >= k.nextAt && (k.paused || k.values < mostKeptValues && len(k.frames) < mostKeptFrames)
}

func (k *keptFrames) add(frame *csi.Frame, at float64) {
	switch k.nextAt = at + keepEvery; {
	case !k.paused:
		k.frames, k.values = append(k.frames, frame.Clone()), k.values+frame.Values()
	case !signature.GridOf(frame).IsArray(): // the DTRN takes no marks
		copyFrame(&buffers.Resize(&k.frames, 1)[0], frame)
		k.values = frame.Values()
	}
}

// copyFrame is [csi.Frame.Clone] into the memory of dst.
func copyFrame(dst, frame *csi.Frame) {
	iq, amplitude := dst.IQ[:0], dst.Amplitude[:0]
	iq, amplitude = append(iq, frame.IQ...), append(amplitude, frame.Amplitude...)
	*dst = *frame
	dst.IQ, dst.Amplitude = iq, amplitude
}

// Gather says whether to keep frames for [Session.TakeAnchored], as a new session does. Stopping drops those that wait.
func (s *Session) Gather(on bool) {
	k := &s.kept
	if k.paused = !on; k.paused && len(k.frames) > 0 {
		newest := k.frames[len(k.frames)-1]
		k.drop()
		k.add(&newest, k.nextAt-keepEvery)
	}
}

// drop forgets frames that have come into doubt: they may be a captor's.
func (k *keptFrames) drop() { k.frames, k.values = nil, 0 }

// TakeAnchored hands over frames that came on an anchored track with no rival about, for 10 s before
// and after: at most one a second, and no more than a small buffer holds.
func (s *Session) TakeAnchored() []csi.Frame {
	k, ripe, newest := &s.kept, 0, s.newestOn(dated)
	for ; ripe < len(k.frames) && newest-s.seconds(k.frames[ripe].Time) >= contestedFor; ripe++ {
		k.values -= k.frames[ripe].Values()
	}
	taken := slices.Clone(k.frames[:ripe])
	k.frames = slices.Delete(k.frames, 0, ripe)
	return taken
}
