package registry

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/models/verify"
)

const (
	keptChallenges = 8
	glimpseGap     = 45 * time.Millisecond
	// Between two looks, a viewer takes so many glimpses of accepted frames, and as many of others.
	mostGlimpses = 128
)

// shown is what a device keeps for operators.
type shown struct {
	latest atomic.Pointer[report]
	// challenged is replaced, never changed.
	challenged atomic.Pointer[[]*phyauthv1.Challenge]
	viewers    []*Viewer // guarded by the device's mutex
}

func (d *Device) noteChallenge(challenge Challenge, now time.Time) {
	sent := []*phyauthv1.Challenge{{Time: timestamppb.New(now), ReceiverId: challenge.Receiver, Reason: phyauthv1.Reason(challenge.Reason)}}
	for {
		earlier, all := d.challenged.Load(), sent
		if earlier != nil {
			all = slices.Concat(sent, (*earlier)[:min(len(*earlier), keptChallenges-1)])
		}
		if d.challenged.CompareAndSwap(earlier, &all) {
			return
		}
	}
}

// Tracks lists who has used the device's name on this replica, with its standing at the same moment.
func (d *Device) Tracks(ctx context.Context) (*phyauthv1.ListTracksResponse, error) {
	var senders []verify.Sender
	list := &phyauthv1.ListTracksResponse{}
	standing, err := d.standingAnd(ctx, func(now time.Time) {
		if list.Time = timestamppb.New(now); d.session != nil {
			senders = d.session.Senders(now)
		}
	})
	if err != nil {
		return nil, err
	}
	list.Standing = d.Answer(standing)
	if challenged := d.challenged.Load(); challenged != nil {
		list.Challenges = *challenged
	}
	for _, s := range senders {
		list.Tracks = append(list.Tracks, &phyauthv1.Track{
			Id: trackID(s.ID), Trust: phyauthv1.Trust(s.Trust), ReceiverId: s.Receiver, Layout: s.Layout, Alias: d.aliasOf(s.Name),
			FirstTime: timestamppb.New(s.First), LastTime: timestamppb.New(s.Last), Frames: s.Frames, Rate: s.Rate, Mismatch: s.Mismatch,
			Reason: phyauthv1.Reason(s.Reason), OnAir: s.OnAir, Rival: s.Rival, Weak: s.Weak, NeedsProof: s.NeedsProof,
		})
	}
	return list, nil
}

// A Viewer gathers glimpses of a device's frames, in memory and only until they are taken.
type Viewer struct {
	device   *Device
	glimpses []*phyauthv1.Glimpse
	accepted int
	// latest is when each track was last glimpsed.
	latest map[verify.SenderID]time.Time
}

// View starts a viewer, which must be closed.
func (d *Device) View() *Viewer {
	v := &Viewer{device: d, latest: map[verify.SenderID]time.Time{}}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.viewers = append(d.viewers, v)
	return v
}

// Close ends the gathering.
func (v *Viewer) Close() {
	v.device.mutex.Lock()
	defer v.device.mutex.Unlock()
	v.device.viewers = slices.DeleteFunc(v.device.viewers, func(other *Viewer) bool { return other == v })
}

// Glimpses takes those gathered since the last call.
func (v *Viewer) Glimpses() (taken []*phyauthv1.Glimpse) {
	v.device.mutex.Lock()
	defer v.device.mutex.Unlock()
	taken, v.glimpses, v.accepted = v.glimpses, nil, 0
	clear(v.latest)
	return taken
}

// take is called under the device's lock, with a request's verdicts, which are new from the given one on.
func (v *Viewer) take(request Request, verdicts []verify.Verdict, from int) {
	latest := request.Frames.At(request.Frames.Len() - 1).Time
	for i := from; i < len(verdicts); i++ {
		verdict := verdicts[i]
		accepted, at := verdict.Decision() == verify.Accept, request.Now
		if accepted && v.accepted == mostGlimpses || !accepted && len(v.glimpses)-v.accepted == mostGlimpses {
			continue
		}
		frame := request.Frames.At(i)
		if earlier := latest.Sub(frame.Time); earlier > 0 && earlier < time.Minute {
			at = at.Add(-earlier)
		}
		if at.Sub(v.latest[verdict.Sender]).Abs() < glimpseGap {
			continue
		}
		if v.latest[verdict.Sender] = at; accepted {
			v.accepted++
		}
		v.glimpses = append(v.glimpses, &phyauthv1.Glimpse{
			TrackId: trackID(verdict.Sender), Time: timestamppb.New(at), Decision: phyauthv1.Decision(verdict.Decision()),
			ReceiverId: frame.Receiver, Score: verdict.Score, Levels: levelsOf(frame), Beams: hasBeams(frame),
		})
	}
}
