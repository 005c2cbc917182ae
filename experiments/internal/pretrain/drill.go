package pretrain

import (
	"math"
	"math/rand/v2"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/signature"
	"github.com/phyauth/phyauth/models/track"
)

// The senders of a drill.
const (
	theDevice = iota + 1
	theCaptor
	// Each impostor has a number of its own, from this one on.
	firstImpostor
)

// A drill runs the tracker through one world, and labels its comparisons by who really sent what.
//
// Before each of the device's frames it also asks what would have happened had a stranger taken over
// just then. Both classes so meet the same tracks at the same times, and only the frame tells them apart.
type drill struct {
	*world
	rng       *rand.Rand
	scorer    track.Scorer
	threshold float64
	space     *signature.Space
	profile   *track.Profile
	run
	// pool and echoes are what strangers and twins are drawn from.
	pool   []*candidate
	echoes [][]complex64
	// alike is the power by which all senders differ, in a world that was made so, and otherwise zero.
	alike float64
	// impostor is the latest to send beside the device.
	impostor stranger
	*harvest
}

// A run is a tracker, with the sender of each track's newest frame.
type run struct {
	tracker *track.Tracker
	senders [track.Slots]int
	// captured is set once a captor's frame has continued the device's track.
	captured bool
}

func (r *run) update(o *track.Observation, from int) track.Step {
	step := r.tracker.Update(o)
	r.captured = r.captured || from == theCaptor && step.Continuity >= track.Followed && r.senders[step.Slot] == theDevice
	r.senders[step.Slot] = from
	return step
}

// wavering breaks tracks now and then for no reason, so that the network never learns to read a
// break as a sign of a weak channel, and then to keep it broken.
type wavering struct {
	track.Scorer
	rng               *rand.Rand
	threshold, breaks float64
}

func (w *wavering) Threshold() float64 {
	if chance(w.rng, w.breaks) {
		return math.Inf(1)
	}
	return w.threshold
}

// play returns what a world has to teach.
func play(rng *rand.Rand, w *world, scorer track.Scorer, waver bool) *harvest {
	if chance(rng, 0.2) {
		w.blurTimes()
	}
	w.device = remembered(w.device, len(w.times))
	d := &drill{world: w, rng: rng, scorer: scorer, threshold: scorer.Threshold(), harvest: new(harvest)}
	if waver {
		d.scorer = &wavering{scorer, rng, d.threshold + pick(rng, 0, 0, between(rng, -1, 3)), sometimes(rng, 0.5, 0.003, 0.1)}
	}
	enrolment := w.frames(w.device, 0, w.enrolled)
	d.space = signature.GridOf(&enrolment[0]).Space()
	for i := 0; i < 6 && w.twins > 0; i++ {
		layout := enrolment[0].Layout
		d.echoes = append(d.echoes, echoes(rng, layout), besidePaths(&enrolment[rng.IntN(len(enrolment))], echoes(rng, layout)))
	}
	d.enrol(enrolment)
	for range w.strangers {
		c := &candidate{send: remembered(w.stranger(), len(w.times)), slot: w.enrolled + rng.IntN(len(w.times)-w.enrolled)}
		if d.space.Reduce(&c.seen, new(c.send(c.slot))) {
			d.pool = append(d.pool, c)
		}
	}
	if len(d.pool) > 0 {
		d.test()
	}
	return d.harvest
}

func (d *drill) enrol(enrolment []csi.Frame) {
	learn := func(frames []csi.Frame) {
		cohort := make([][]csi.Frame, d.members)
		for i := range cohort {
			cohort[i] = d.frames(d.bystander(), d.rng.IntN(d.enrolled), track.MemberFrames/2)
		}
		if d.members > 0 && chance(d.rng, 0.1) { // the device's own radio, under another name
			cohort[0] = d.frames(d.device, d.rng.IntN(d.enrolled), track.MemberFrames/2)
		}
		d.profile = track.Learn(d.space, d.scorer, frames, nil, worldStart, cohort)
		d.tracker = d.profile.Resume(0)
	}
	if chance(d.rng, 0.1) { // as on a link that was never enrolled
		enrolment = enrolment[len(enrolment)-1:]
	}
	if learn(enrolment); d.recorded && d.makeAlike(&enrolment[len(enrolment)-1]) {
		learn(enrolment)
	}
	for slot := range d.tracker.Live(0) {
		d.senders[slot] = theDevice
	}
}

// testOrder returns the slots after the enrolment, a few of them perhaps swapped.
func (d *drill) testOrder() []int {
	order, disorder := make([]int, len(d.times)-d.enrolled), sometimes(d.rng, 0.1, 0.02, 0.4)
	for i := range order {
		if order[i] = d.enrolled + i; i > 0 && chance(d.rng, disorder) {
			order[i], order[i-1] = order[i-1], order[i]
		}
	}
	return order
}

// A visit is the stay of one impostor after another beside the device.
type visit struct {
	number, stay, leaves int
	// If betweenSlots is set he sends a phase after each of the device's frames, and otherwise in place of some.
	betweenSlots bool
	phase        float64
}

func (d *drill) test() {
	var (
		v        = visit{number: firstImpostor, stay: pick(d.rng, 16, 30, len(d.times)), betweenSlots: chance(d.rng, 0.3)}
		turns    = switching(d.rng, len(d.times), pick(d.rng, 1, 1, 1, 2))
		restarts = sometimes(d.rng, 0.5, 0.005, 0.05)
	)
	for _, slot := range d.testOrder() {
		if chance(d.rng, restarts) {
			d.tracker = d.profile.NewTracker()
		}
		if turns[slot] == 0 || v.betweenSlots {
			d.sendDevice(slot)
		}
		if (turns[slot] != 0 || v.betweenSlots) && slot+1 < len(d.times) {
			d.sendImpostor(&v, slot)
		}
	}
}

func (d *drill) observe(from sender, slot int) *track.Observation {
	return track.Observe(d.space, new(from(slot)), d.times[slot])
}

func (d *drill) sendDevice(slot int) {
	own := d.observe(d.device, slot)
	if own == nil {
		return
	}
	defer own.Release()
	captor := d.hardStranger(&own.Signature, slot)
	first := d.takeOver(captor, slot)
	step := d.step(&d.run, own, theDevice, nil, slot, 1)
	if d.deviceFrames++; step.Continuity < track.Followed {
		d.breaks++
	}
	d.match(own, track.Step{}, nil, slot, 1)
	if captor.twinRatio == 0 { // a twin says nothing of how alike the world's senders are
		d.keepOutlook(own, step, try{first, captor.weight})
	}
}

func (d *drill) sendImpostor(v *visit, slot int) {
	if slot >= v.leaves {
		// Each new impostor is at his likest some slots on, so that he draws near and parts again.
		ahead := min(slot+d.rng.IntN(v.stay), len(d.times)-1)
		likest := d.observe(d.device, ahead)
		if likest == nil {
			return
		}
		d.impostor = *d.hardStranger(&likest.Signature, ahead)
		v.leaves, v.number, v.phase = slot+v.stay, v.number+1, d.rng.Float64()
		likest.Release()
	}
	at := d.times[slot]
	if v.betweenSlots {
		at += v.phase * (d.times[slot+1] - at)
	}
	if o := track.Observe(d.space, new(d.impostor.send(slot)), at); o != nil {
		d.step(&d.run, o, v.number, &d.impostor, slot, 1)
		o.Release()
	}
}

// takeOver lets a captor send from a slot on, to a copy of the tracker, and returns the score of his first
// frame. If that is far from the device's he is seldom followed further, and then counts for those who were not.
func (d *drill) takeOver(captor *stranger, slot int) (first float64) {
	const plausible, keptUp, briefly, long = -5.0, 0.1, 7, 40
	o := d.observe(captor.send, slot)
	if o == nil {
		return math.Inf(-1)
	}
	defer o.Release()
	d.tracker.Compare(o)
	first = d.label(&d.run, o, theCaptor, captor.weight)
	d.match(o, track.Step{}, captor, slot, captor.weight)
	followed := 1.0
	if first <= plausible || d.tracker.Weak(d.tracker.Track(o.Best().Slot)) {
		followed = 0.1
	} else if first <= plausible/2 {
		followed = 0.3
	}
	if !chance(d.rng, followed) {
		return first
	}
	copied, frames := run{tracker: d.tracker.Clone(), senders: d.senders}, briefly
	if chance(d.rng, keptUp) {
		frames = long
	}
	copied.update(o, theCaptor)
	for later := slot + 1; later < min(slot+frames, len(d.times)) && !copied.captured; later++ {
		if o := d.observe(captor.send, later); o != nil {
			d.step(&copied, o, theCaptor, captor, later, captor.weight/followed)
			o.Release()
		}
	}
	return first
}

// step passes a frame through a run, and keeps what it teaches. The stranger is nil for the device.
func (d *drill) step(r *run, o *track.Observation, from int, who *stranger, slot int, weight float64) track.Step {
	r.tracker.Compare(o)
	d.label(r, o, from, weight)
	step := r.update(o, from)
	if step.Continuity != track.Began {
		d.match(o, step, who, slot, weight)
	}
	return step
}
