package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/periodic"
)

const (
	open5GSPoll = 200 * time.Millisecond
	// longestRound keeps a slow server from being told what is no longer so.
	longestRound = 2 * time.Second
	// A UE sounds only once it has a PDU session, so its window grows from the first length to the second.
	firstSoundings, latestFirstSounding = 500 * time.Millisecond, 4 * time.Second
)

// Open5GS joins the RNTIs of one OpenAirInterface gNB to the SUPIs of an Open5GS AMF, and keeps them as aliases.
// A registration that it sees complete is a proof for the soundings that come next under that RNTI.
type Open5GS struct {
	// AMF is its metrics server, and MACStats the path of the gNB's nrMAC_stats.log.
	AMF      *url.URL
	MACStats string
	// NCI is the gNB's cell, or nil if the AMF serves no other.
	NCI *uint64
	// Receiver is the name that the gNB's frames are sent under.
	Receiver string
	// Client keeps the aliases.
	Client *phyauth.Client
	Log    *slog.Logger

	registrations registrations
	// bindings are by RNTI.
	bindings map[string]binding
	// lastError is the last failure to keep the aliases.
	lastError string
	// proving has a key for each RNTI whose proof's window may still be open.
	proving sync.Map
}

// Challenge can only say what is needed: Open5GS has no call that authenticates a UE again.
func (o *Open5GS) Challenge(ctx context.Context, challenge *phyauth.Challenge, _ func(Proof)) error {
	// The first soundings under a new alias may ask for the proof that is about to be reported.
	periodic.Sleep(ctx, open5GSPoll)
	if slices.ContainsFunc(challenge.GetAliases(), func(name string) bool { _, ok := o.proving.Load(name); return ok }) {
		return nil
	}
	return errors.New("the AMF cannot be asked for a proof; have the UE register again")
}

// Listen follows the gNB and the AMF until either fails.
func (o *Open5GS) Listen(ctx context.Context, connected func(), report func(Proof)) error {
	if o.bindings == nil {
		o.bindings = map[string]binding{}
	}
	connected = sync.OnceFunc(connected)
	for range periodic.Ticks(ctx, open5GSPoll) {
		if err := o.poll(ctx, report); err != nil {
			return err
		}
		connected()
	}
	return ctx.Err()
}

func (o *Open5GS) poll(ctx context.Context, report func(Proof)) error {
	ues, amfErr := o.askAMF(ctx)
	links, err := readMACStats(o.MACStats)
	if err != nil {
		return errors.Join(err, amfErr)
	}
	bounded, cancel := context.WithTimeout(ctx, longestRound)
	defer cancel()
	for rnti := range o.bindings {
		if err == nil && !slices.ContainsFunc(links, func(link radioLink) bool { return link.rnti == rnti }) {
			err = o.free(bounded, rnti)
		}
	}
	for _, link := range links {
		ue, joined := ues[link.ngapID]
		// Without the AMF, the gNB's log still shows that a connection lasts.
		if last := o.bindings[link.rnti]; amfErr != nil && last.radioLink == link {
			ue.SUPI = last.supi
		}
		failure := o.bind(bounded, link, ue.SUPI)
		if err = cmp.Or(err, failure); failure == nil && joined {
			o.reportRegistration(link.rnti, ue, report)
		}
	}
	if text := fmt.Sprint(err); text != o.lastError && ctx.Err() == nil {
		if o.lastError = text; err != nil {
			o.Log.Warn("the aliases cannot be kept; trying again", "error", err)
		}
	}
	return amfErr
}

func (o *Open5GS) askAMF(ctx context.Context) (map[int64]subscriber, error) {
	asked := time.Now()
	subscribers, err := fetchUEInfo(ctx, o.AMF)
	if err != nil {
		return nil, err
	}
	o.registrations.note(subscribers, asked)
	return connectedIn(o.NCI, subscribers)
}

// reportRegistration opens its window now, since no sounding was taken as the UE's before it had its alias.
func (o *Open5GS) reportRegistration(rnti string, ue subscriber, report func(Proof)) {
	now := time.Now()
	proven, err := o.registrations.take(ue, now)
	if err != nil {
		o.Log.Warn("a registration is no proof", "rnti", rnti, "supi", ue.SUPI, "error", err)
	}
	if !proven {
		return
	}
	o.proving.Store(rnti, now)
	time.AfterFunc(latestFirstSounding+longestPause, func() { o.proving.CompareAndDelete(rnti, now) })
	report(Proof{Device: rnti, Receiver: o.Receiver, Identity: ue.SUPI, From: now, Until: now.Add(firstSoundings), Latest: now.Add(latestFirstSounding)})
}
