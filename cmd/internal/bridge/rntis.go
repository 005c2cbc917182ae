package bridge

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/phyauth/phyauth/api/apierror"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
)

// An alias is short-lived, so that it does not outlast its connection for long if the bridge or the gNB stops.
const aliasLifetime, aliasRenewal = 10 * time.Second, 3 * time.Second

// A binding is what phyauth has been told of an RNTI.
type binding struct {
	radioLink
	// supi is empty if the link has none.
	supi string
	// enrolled is set if the SUPI names a device, which then has the alias. Otherwise no device has it.
	enrolled bool
	told     time.Time
}

// bind makes a link's RNTI an alias of the SUPI's device, or of none.
func (o *Open5GS) bind(ctx context.Context, link radioLink, supi string) error {
	last, known := o.bindings[link.rnti]
	same := known && last.radioLink == link && last.supi == supi
	if same && (supi == "" || time.Since(last.told) < aliasRenewal) {
		return nil
	}
	next := binding{radioLink: link, supi: supi, told: time.Now()}
	if supi != "" {
		_, err := o.Client.Registry().AddAlias(ctx, &phyauthv1.AddAliasRequest{DeviceId: supi, Alias: link.rnti, ReceiverId: o.Receiver, Ttl: durationpb.New(aliasLifetime)})
		if next.enrolled = err == nil; err != nil && apierror.ReasonOf(err) != apierror.UnknownDevice {
			return err
		}
	}
	if !next.enrolled && !same {
		if err := o.free(ctx, link.rnti); err != nil {
			return err
		}
	}
	switch o.bindings[link.rnti] = next; {
	case supi == "" || same && last.enrolled == next.enrolled:
	case next.enrolled:
		o.Log.Info("an RNTI has its SUPI", "rnti", link.rnti, "supi", supi)
	default:
		o.Log.Info("a UE is not enrolled under its SUPI", "rnti", link.rnti, "supi", supi)
	}
	return nil
}

// free takes an RNTI from whichever device has it, so that its next holder contests nobody.
func (o *Open5GS) free(ctx context.Context, rnti string) error {
	owner, err := o.Client.Resolve(ctx, rnti, o.Receiver)
	if err == nil {
		_, err = o.Client.Registry().RemoveAlias(ctx, &phyauthv1.RemoveAliasRequest{DeviceId: owner, Alias: rnti, ReceiverId: o.Receiver})
	}
	switch reason := apierror.ReasonOf(err); {
	case err == nil:
		o.Log.Info("an RNTI is released", "rnti", rnti, "device", owner)
	case reason != apierror.UnknownDevice && reason != apierror.NotFound:
		return err
	}
	delete(o.bindings, rnti)
	return nil
}
