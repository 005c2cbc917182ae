package registry

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/server/internal/store"
)

// session is a device's live tracks on this replica. Of all its sessions, on all replicas, only the
// one that the store names as holder gives standing; a new holder ends the others.
type session struct {
	*verify.Session
	id store.Holder
	// holder is the one that the store named when this session last looked.
	holder  store.Holder
	started time.Time
	turn
	// firstHold is nil unless the session continues the enrolment. It is closed once the store has been asked to hold it.
	firstHold <-chan struct{}
	answers   []keptAnswer
}

// Request is frames that arrived together under one name.
type Request struct {
	Frames   Frames
	Receiver string
	verify.Context
	// Encoded is the message that the frames came in, to know it again. It is Retriable if it has an id.
	Encoded   []byte
	Retriable bool
}

// Frames have been checked. The one that At returns is valid until the next call.
type Frames interface {
	Len() int
	At(i int) *csi.Frame
}

// Judgement is the answer to a request. Using one again saves its memory.
type Judgement struct {
	Verdicts     []verify.Verdict
	ModelVersion uint32
	// session is zero unless a live session gave the verdicts.
	session store.Holder
}

// Judge judges live frames. Those of a revoked device are rejected, and an outdated model decides none.
func (d *Device) Judge(ctx context.Context, request Request, judgement *Judgement) error {
	d.mutex.Lock()
	defer d.unlock()
	d.lastUsed = request.Now
	d.registry.noteLive(request.Now)
	current := d.currentState()
	if reason := current.blocked(); reason != 0 {
		d.mayStartLive = false // a rival may be among these frames
		d.noteJudged(request)
		judgement.answerAll(request, reason, current.version)
		return nil
	}
	if err := d.loadModel(ctx, current, request.AllowPlace); err != nil {
		return err
	}
	if d.session == nil {
		d.startSession(current)
	}
	judgement.ModelVersion, judgement.session = d.model.version, d.session.id
	d.noteJudged(request)
	kept := d.session.takeAnswer(request)
	err := cmp.Or(judgement.judge(ctx, d.session.Session, request, kept.verdicts), ctx.Err())
	if err != nil || request.Retriable {
		d.session.keepAnswer(request, kept.given, judgement.Verdicts)
	}
	d.registry.challenges.note(d, request, judgement.Verdicts[len(kept.verdicts):])
	for _, viewer := range d.viewers {
		viewer.take(request, judgement.Verdicts, len(kept.verdicts))
	}
	if !d.model.shed && d.session.ShedEnding() {
		d.model.shed = true
		d.model.measure()
		d.account()
	}
	// One accepted frame adds little, which the sweep will count.
	if verdicts := judgement.Verdicts; len(verdicts) != 1 || verdicts[0].Decision() != verify.Accept {
		d.account()
	}
	d.standing(d.registry.config.Now())
	return err
}

// judge goes on from the verdicts that the request's first frames already have.
func (j *Judgement) judge(ctx context.Context, session *verify.Session, request Request, given []verify.Verdict) error {
	j.Verdicts = append(j.Verdicts[:0], given...)
	for i := len(given); i < request.Frames.Len(); i++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		j.Verdicts = append(j.Verdicts, session.Judge(request.Frames.At(i), request.Context))
	}
	return nil
}

// blocked is why the device's frames are not looked at, or zero.
func (s *state) blocked() verify.Reason {
	switch {
	case s.revoked:
		return verify.Revoked
	case s.outdated:
		return verify.Rebuilding
	default:
		return 0
	}
}

func (j *Judgement) answerAll(request Request, reason verify.Reason, version uint32) {
	j.Verdicts, j.ModelVersion, j.session = j.Verdicts[:0], version, 0
	for range request.Frames.Len() {
		j.Verdicts = append(j.Verdicts, verify.Verdict{Reason: reason, Score: 2, Threshold: 1})
	}
}

// currentState returns the device's state, after ending a session that cannot go on under it.
func (d *Device) currentState() *state {
	current := d.state.Load()
	switch {
	case d.session == nil:
	case current.outdated:
		d.endSession()
	case current.holder == d.session.id:
		d.session.holder = current.holder
	case current.holder != d.session.holder || current.deleted:
		d.endSession()
	}
	return current
}

func (d *Device) endSession() { d.ended, d.session = d.session.Session, nil }

// startSession continues the enrolment only if no replica has ever had a session for the device.
func (d *Device) startSession(current *state) {
	started, start := &session{id: store.NewHolder(), holder: current.holder, started: d.lastUsed}, verify.Resumed
	if d.mayStartLive && current.holder == 0 {
		start, started.firstHold = verify.Live, d.registry.activity.add(store.Activity{Device: d.Key, FirstHolder: started.id})
	}
	started.Session = verify.NewSession(d.model.light, start)
	started.setGathering(d.registry.gatherers.Add(1) <= mostGatherers, d.lastUsed)
	started.Succeed(d.ended, verify.Judged{Anywhere: d.judged.Anywhere, At: maps.Clone(d.judged.At)})
	d.session, d.ended, d.mayStartLive = started, nil, false
	d.account()
}
