package phyauth

import (
	"context"
	"iter"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
)

// Anchor says that the transmission with this verdict carried cryptographic proof of the device.
// Never name the frame that prompted the challenge: that one may be an impostor's. With an empty
// verdictID the only live track is taken, and the call fails if there are rivals.
func (c *Client) Anchor(ctx context.Context, device, verdictID string) error {
	return c.At("").Anchor(ctx, device, verdictID)
}

// Standing says whether a device may have a key now: only with STANDING_GOOD and no error.
// With a purpose, such as "enc_keys for sae-b", the answer enters the audit trail.
func (c *Client) Standing(ctx context.Context, device, purpose string) (*phyauthv1.GetStandingResponse, error) {
	return c.At("").Standing(ctx, device, purpose)
}

// ProvisionalStanding is [Client.Standing] for a key manager that has yet to fetch the key, and will
// ask again before it releases it. Only a refusal enters the audit trail.
func (c *Client) ProvisionalStanding(ctx context.Context, device, purpose string) (*phyauthv1.GetStandingResponse, error) {
	return ask(ctx, c.At(""), device, c.auth.GetStanding, &phyauthv1.GetStandingRequest{DeviceId: device, Purpose: purpose, Provisional: true})
}

// WatchStanding yields a device's standing at once, and again whenever it changes or is renewed.
// A good one holds only until its ValidUntil, since a server may fall silent. After an error,
// which ends the sequence, the device has no standing.
func (c *Client) WatchStanding(ctx context.Context, device string) iter.Seq2[*phyauthv1.GetStandingResponse, error] {
	return c.At("").WatchStanding(ctx, device)
}

// Receiver makes the calls that carry no frames, for devices that are named by their RNTI at one gNB.
type Receiver struct {
	client *Client
	id     string
}

// At returns the receiver that RNTIs belong to. Other names mean the same at every receiver.
func (c *Client) At(receiver string) Receiver { return Receiver{c, receiver} }

// Anchor is [Client.Anchor] at this receiver.
func (r Receiver) Anchor(ctx context.Context, device, verdictID string) error {
	return r.Prove(ctx, device, Proof{VerdictID: verdictID})
}

// Standing is [Client.Standing] at this receiver.
func (r Receiver) Standing(ctx context.Context, device, purpose string) (*phyauthv1.GetStandingResponse, error) {
	return ask(ctx, r, device, r.client.auth.GetStanding, &phyauthv1.GetStandingRequest{DeviceId: device, Purpose: purpose, ReceiverId: r.id})
}

// WatchStanding is [Client.WatchStanding] at this receiver.
func (r Receiver) WatchStanding(ctx context.Context, device string) iter.Seq2[*phyauthv1.GetStandingResponse, error] {
	return func(yield func(*phyauthv1.GetStandingResponse, error) bool) {
		ctx, err := r.client.Route(ctx, device, r.id)
		if err != nil {
			yield(nil, err)
			return
		}
		receive(ctx, r.client.auth.WatchStanding, &phyauthv1.GetStandingRequest{DeviceId: device, ReceiverId: r.id})(yield)
	}
}
