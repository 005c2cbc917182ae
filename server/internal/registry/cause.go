package registry

import (
	"fmt"
	"strconv"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/phyauth/phyauth/api/alias"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/models/verify"
)

// causeWords has each kind's summary and advice.
var causeWords = map[verify.CauseKind]struct{ summary, advice string }{
	verify.CauseSecondSender: {"a second sender is using its name",
		"Two senders take turns at one receiver, so suspect an attacker, unless the device switches antennas. Standing can return 10 s after the rival's last frame."},
	verify.CauseClone: {"a clone is using its name",
		"Another receiver hears the device at the same time, and the transmissions are unrelated, so suspect an attacker. This is no handover."},
	verify.CauseStaleAlias: {"a second sender uses an RNTI that may be stale",
		"The device is on the air under another name. If the gNB has given this RNTI to another UE, remove the alias; if not, suspect an attacker."},
	verify.CauseHandover: {"a handover awaits its proof",
		"The device fell silent at one receiver and a sender went on at another, never beside it. A proof at the new receiver settles it."},
	verify.CauseTrackLost: {"an unproven sender has been heard in its place",
		"That is the device after a fade, a silence or a change of antenna, or else an impostor. A proof from that sender settles it."},
	verify.CauseWeakLink: {"the link is too weak to tell senders apart",
		"Anybody would look like the device here, so a proof does not last. More antennas, bandwidth, frames a second or a cohort would help."},
	verify.CauseUnproven: {"a sender awaits its proof",
		"Nobody has been anchored since this server began to follow the device. Run a bridge, or anchor it."},
	verify.CauseClock: {"frames come without a usable capture time",
		"Send each frame's capture time, promptly, and synchronise the receiver's clock with the server's."},
	verify.CauseReplay: {"only copies of earlier frames come",
		"A capture point sends the same frames again, or somebody replays them."},
	verify.CauseSilent: {"it has fallen silent",
		"The device is off or out of range, or its receiver has stopped sending frames."},
}

// unheard is the cause for a device without tracks. It is shared, so nobody changes it.
var unheard = &phyauthv1.Cause{
	Kind: phyauthv1.CauseKind_CAUSE_KIND_SILENT, Summary: "this server has not heard it",
	Advice: "Send its live frames here, with their capture times.",
}

// cause is nil for a reason that says it all.
func (d *Device) cause(reason phyauthv1.StandingReason, now time.Time) *phyauthv1.Cause {
	switch {
	case reason != phyauthv1.StandingReason_STANDING_REASON_CONTESTED && reason != phyauthv1.StandingReason_STANDING_REASON_STALE &&
		reason != phyauthv1.StandingReason_STANDING_REASON_NEVER_ANCHORED:
		return nil
	case d.session == nil:
		return unheard
	}
	found := d.session.Cause(now)
	if found.First.IsZero() {
		return unheard
	}
	cause := &phyauthv1.Cause{
		Kind: phyauthv1.CauseKind(found.Kind), ReceiverId: found.Receiver, Alias: d.aliasOf(found.Name), Since: timestamppb.New(found.First),
		Frames: found.Frames, TrackId: trackID(found.Sender), Summary: causeWords[found.Kind].summary, Advice: causeWords[found.Kind].advice,
	}
	if found.Kind == verify.CauseHandover && found.Device.Receiver != "" {
		cause.Summary = fmt.Sprintf("a handover from %q awaits its proof", found.Device.Receiver)
	}
	return cause
}

func (d *Device) aliasOf(spelling string) string {
	if name := alias.Canonical(spelling); name != d.ID && spelling != d.ID {
		return name
	}
	return ""
}

func trackID(sender verify.SenderID) string {
	if sender == 0 {
		return ""
	}
	return strconv.FormatUint(uint64(sender>>32), 10) + "." + strconv.FormatUint(uint64(uint32(sender)), 10)
}

// A report is the standing that was last made known.
type report struct {
	Standing
	// changed is when its reason began. It is zero for a device without tracks.
	changed time.Time
}

func (d *Device) report(standing Standing, changed time.Time) {
	if d.session == nil {
		changed = time.Time{}
	}
	d.latest.Store(&report{standing, changed})
	d.registry.config.StandingChanged(d.ID, standing)
	d.watchers.fire()
}

// explained is the standing with its cause. Verdicts do without that, unless the standing changes.
func (d *Device) explained(now time.Time) Standing {
	standing := d.standing(now)
	if standing.Cause == nil {
		standing.Cause = d.cause(standing.Reason, now)
	}
	return standing
}

// review also reports a new cause of the same standing: the first frames of a rival may not show what it is.
func (d *Device) review(now time.Time) {
	d.standing(now)
	last := d.latest.Load()
	if last == nil || last.Cause == nil || last.Cause.Kind == phyauthv1.CauseKind_CAUSE_KIND_SILENT && now.Sub(d.lastUsed) > idleAfter {
		return
	}
	if cause := d.cause(last.Reason, now); cause.Kind != last.Cause.Kind || cause.ReceiverId != last.Cause.ReceiverId || cause.Alias != last.Cause.Alias {
		changed := last.changed
		if changed.IsZero() {
			changed = now
		}
		d.report(Standing{Reason: last.Reason, Cause: cause}, changed)
	}
}

// Answer words a standing of the device.
func (d *Device) Answer(standing Standing) *phyauthv1.GetStandingResponse {
	answer := &phyauthv1.GetStandingResponse{DeviceId: d.ID, Standing: phyauthv1.Standing_STANDING_BAD, Reason: standing.Reason, Cause: standing.Cause}
	if standing.Good() {
		answer.Standing, answer.ValidUntil = phyauthv1.Standing_STANDING_GOOD, timestamppb.New(standing.ValidUntil)
	}
	return answer
}
