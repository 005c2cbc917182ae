// Package tracktest has senders and a scorer whose every score a test can foresee, so that the
// rules around the learned scorer can be tested whatever its weights.
package tracktest

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/track"
)

// Scores, against a threshold of Threshold.
const (
	Threshold = 5
	// Sure passes after any number of tries that a test makes.
	Sure = Threshold + 15
	// Doubtful neither passes nor shows another sender, as Unlike does.
	Doubtful = 0
	Unlike   = -20
)

// A Scorer knows only whether a frame is near its reference. A test may change it between frames.
type Scorer struct {
	// Reach is the most mismatch that is near, as odds.
	Reach float64
	// Track and Template are the scores of a frame that is near one. Any other is Unlike.
	Track, Template float64
	// Risk is that of every channel.
	track.Risk
	// Override, if set, may change each score.
	Override func(f *track.Features, score float64) float64
}

// NewScorer returns one that is sure of each [Sender]'s frames, and finds no channel weak.
func NewScorer() *Scorer {
	return &Scorer{Reach: 0.05, Track: Sure, Template: Sure, Risk: track.Risk{Weakness: -3}}
}

// Score goes by the mismatch to the prediction alone.
func (s *Scorer) Score(f *track.Features) float64 {
	score, logOdds := float64(Unlike), f.Residuals.Totals.Cells
	if float64(logOdds[len(logOdds)-1]) < math.Log(s.Reach) {
		if score = s.Track; f.Track.IsTemplate > 0 {
			score = s.Template
		}
	}
	if s.Override != nil {
		return s.Override(f, score)
	}
	return score
}

// Threshold is the constant.
func (*Scorer) Threshold() float64 { return Threshold }

// Credit is one nat.
func (*Scorer) Credit() float64 { return 1 }

// Learning is false.
func (*Scorer) Learning() bool { return false }

// Assess is the same for every channel.
func (s *Scorer) Assess(*track.Outlook) track.Risk { return s.Risk }

// Epoch is time zero.
var Epoch = time.Date(2025, time.March, 1, 12, 0, 0, 0, time.UTC)

// Time is so many seconds after Epoch.
func Time(at float64) time.Time {
	return Epoch.Add(time.Duration(math.Round(at * float64(time.Second))))
}

// A Sender holds one Wi-Fi channel, rich in echoes.
type Sender struct {
	layout  csi.Layout
	channel []complex128
	noise   *rand.Rand
}

// NewSender returns the sender at a numbered place. No two places are alike.
func NewSender(place int) *Sender {
	const antennas, tones, paths, spacing = 3, 56, 8, 30e-9
	s := &Sender{layout: csi.Layout{Radio: csi.WiFi, Tx: 1, Rx: antennas}, channel: make([]complex128, antennas*tones), noise: rand.New(rand.NewPCG(uint64(place), 0))}
	s.layout.Subcarriers, s.layout.SpacingHz = csi.UsualGrid(csi.WiFi, tones)
	for antenna := range antennas {
		for path := range paths {
			gain := s.gaussian(math.Exp(-float64(path) / 4))
			for i, tone := range s.layout.Subcarriers {
				s.channel[antenna*tones+i] += gain * cmplx.Rect(1, -2*math.Pi*float64(tone)*s.layout.SpacingHz*float64(path)*spacing)
			}
		}
	}
	return s
}

func (s *Sender) gaussian(size float64) complex128 {
	return complex(size*s.noise.NormFloat64(), size*s.noise.NormFloat64())
}

// Towards returns a sender whose channel is a share of the way to another's.
func (s *Sender) Towards(other *Sender, share float64) *Sender {
	between := &Sender{layout: s.layout, noise: rand.New(rand.NewPCG(s.noise.Uint64(), 1))}
	for i, own := range s.channel {
		between.channel = append(between.channel, own+complex(share, 0)*(other.channel[i]-own))
	}
	return between
}

// Frame measures the channel, with new noise, so many seconds after Epoch.
func (s *Sender) Frame(at float64) csi.Frame {
	const noise = 0.02
	frame := csi.Frame{Layout: s.layout, Time: Time(at), IQ: make([]complex64, len(s.channel))}
	for i, value := range s.channel {
		frame.IQ[i] = complex64(value + s.gaussian(noise))
	}
	return frame
}

// Interval is the time between the frames of a recording, in seconds.
const Interval = 0.01

// Record returns so many frames, from the senders in turn, of which the last is at the given time.
func Record(count int, end float64, senders ...*Sender) []csi.Frame {
	frames := make([]csi.Frame, count)
	for i := range frames {
		frames[i] = senders[i%len(senders)].Frame(end - float64(count-1-i)*Interval)
	}
	return frames
}
