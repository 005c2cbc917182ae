package verify_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/internal/tracktest"
	"github.com/phyauth/phyauth/models/verify"
)

// A radio sends about every 10 ms, at times and with numbers of its own.
type radio struct {
	seed uint64
	// jitter is the longest wait for the medium, in seconds.
	jitter     float64
	unnumbered bool
}

var (
	deviceRadio = radio{seed: 1, jitter: 0.003}
	cloneRadio  = radio{seed: 2, jitter: 0.003}
)

// A hearing is a radio's transmissions from one time until another, as a receiver gets them through a channel.
type hearing struct {
	receiver    string
	radio       radio
	channel     *tracktest.Sender
	from, until float64
	// The receiver's clock is ahead by skew, and by drift each second. It reports delay late, at multiples of batch.
	skew, drift, delay, batch float64
	loss                      float64
	// tones, if set, keeps so many from the middle of the band.
	tones int
}

// A report is a frame on its way to the server.
type report struct {
	csi.Frame
	arrival float64
	of      *hearing
}

func (h *hearing) reports() (all []report) {
	losses := rand.New(rand.NewPCG(uint64(len(h.receiver)), uint64(h.receiver[0])))
	for slot := int(100 * h.from); slot < int(100*h.until); slot++ {
		at := (float64(slot)+0.4*float64(h.radio.seed-1))*tracktest.Interval + h.radio.jitter*rand.New(rand.NewPCG(h.radio.seed, uint64(slot))).Float64()
		r := report{h.channel.Frame(at + h.skew + h.drift*at), at + h.delay, h}
		if r.Receiver = h.receiver; !h.radio.unnumbered {
			r.Sequence = csi.Numbered(uint32(slot+2000*int(h.radio.seed)) % csi.SequenceNumbers)
		}
		if h.batch > 0 {
			r.arrival = h.batch*float64(int(at/h.batch)+1) + h.delay
		}
		if h.tones > 0 {
			r.Frame = narrowed(r.Frame, h.tones)
		}
		if losses.Float64() >= h.loss {
			all = append(all, r)
		}
	}
	return all
}

func narrowed(frame csi.Frame, tones int) csi.Frame {
	all, values := len(frame.Subcarriers), frame.IQ
	frame.Subcarriers, frame.IQ = frame.Subcarriers[(all-tones)/2:][:tones], nil
	for stream := range slices.Chunk(values, all) {
		frame.IQ = append(frame.IQ, stream[(all-tones)/2:][:tones]...)
	}
	return frame
}

// An air is a session of a device that has enrolled, until time zero, through a channel of its own to each of some receivers.
type air struct {
	*verify.Session
	t        *testing.T
	scorer   *tracktest.Scorer
	channels map[string]*tracktest.Sender
	now      float64
	// verdicts are on each hearing's frames, and contestedAt is when the standing first was so.
	verdicts    map[*hearing][]verify.Verdict
	contestedAt float64
}

func newAir(t *testing.T, enrolledAt ...string) *air {
	a := &air{t: t, scorer: newScorer(), channels: map[string]*tracktest.Sender{}, verdicts: map[*hearing][]verify.Verdict{}}
	a.scorer.Template = placeOnly
	var enrolment verify.Enrolment
	for _, receiver := range enrolledAt {
		for _, r := range a.device(receiver, -0.5, 0).reports() {
			enrolment.Frames = append(enrolment.Frames, r.Frame)
		}
	}
	a.Session = verify.NewSession(train(t, enrolment, verify.Options{Scorer: a.scorer, Brief: true}), verify.Live)
	return a
}

func (a *air) device(receiver string, from, until float64) *hearing {
	if a.channels[receiver] == nil {
		a.channels[receiver] = tracktest.NewSender(10 + len(a.channels))
	}
	return &hearing{receiver: receiver, radio: deviceRadio, channel: a.channels[receiver], from: from, until: until}
}

func clone(receiver string, from, until float64) *hearing {
	return &hearing{receiver: receiver, radio: cloneRadio, channel: tracktest.NewSender(500 + int(receiver[0])), from: from, until: until}
}

// play judges the frames as they arrive.
func (a *air) play(hearings ...*hearing) {
	var reports []report
	for _, h := range hearings {
		reports = append(reports, h.reports()...)
	}
	slices.SortStableFunc(reports, func(x, y report) int { return cmp.Compare(x.arrival, y.arrival) })
	for _, r := range reports {
		a.now = max(a.now, r.arrival)
		a.verdicts[r.of] = append(a.verdicts[r.of], a.Judge(&r.Frame, verify.Context{Now: a.time()}))
		if standing, _ := a.Standing(a.time()); standing == verify.Contested && a.contestedAt == 0 {
			a.contestedAt = a.now
		}
	}
}

func (a *air) time() time.Time { return tracktest.Time(a.now) }

// prove anchors the last 100 ms at a receiver.
func (a *air) prove(receiver string) error {
	return a.Prove(verify.Proof{Window: verify.Window{Receiver: receiver, From: tracktest.Time(a.now - 0.1), Until: a.time()}}, a.time())
}

func (a *air) wantNoContest() {
	a.t.Helper()
	if a.contestedAt != 0 {
		a.t.Fatalf("contested at %.2f s", a.contestedAt)
	}
	wantStanding(a.t, a.Session, a.time(), verify.Good)
}

func (a *air) wantContestBy(at float64) {
	a.t.Helper()
	if a.contestedAt == 0 || a.contestedAt > at {
		a.t.Fatalf("first contested at %.2f s, want by %.2f s", a.contestedAt, at)
	}
	wantStanding(a.t, a.Session, a.time(), verify.Contested)
}

func needsProof(v verify.Verdict) bool { return v.NeedsProof }
