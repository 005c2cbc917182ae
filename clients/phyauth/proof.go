package phyauth

import (
	"context"
	"errors"
	"iter"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
)

// A Proof says which transmission carried cryptographic proof: by its verdict, by a window, or else as the only live track.
type Proof struct {
	VerdictID string
	// From and Until are a window of at most 5 s in which the proof passed through the receiver. It counts
	// only if exactly one sender was heard there in it. If that had odd frames, only standing is renewed.
	From, Until time.Time
	// SamePlace counts it only if the sender is where the device was last anchored, or the device is mobile.
	SamePlace bool
}

// Prove anchors the sender of a proof that passed through this receiver. It waits for a window that is still open.
func (r Receiver) Prove(ctx context.Context, device string, proof Proof) error {
	_, err := ask(ctx, r, device, r.client.auth.Anchor, &phyauthv1.AnchorRequest{
		DeviceId: device, ReceiverId: r.id, VerdictId: proof.VerdictID,
		From: timestampOrNil(proof.From), Until: timestampOrNil(proof.Until), SamePlace: proof.SamePlace,
	})
	return err
}

func timestampOrNil(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}

// A Challenge asks for a proof of one device.
type Challenge = phyauthv1.WatchChallengesResponse

// ErrSeveralReplicas is the error of watching challenges or the fleet through a client of replicas: each knows only its own devices.
var ErrSeveralReplicas = errors.New("each replica knows only its own devices; watch each by its own address")

// WatchChallenges yields each device that is on the air and needs a proof, those already waiting first, and
// again ever more seldom. An error ends the sequence.
func (c *Client) WatchChallenges(ctx context.Context) iter.Seq2[*Challenge, error] {
	return c.watchChallenges(ctx, nil)
}

// WatchChallenges is [Client.WatchChallenges] for the devices that this receiver hears.
func (r Receiver) WatchChallenges(ctx context.Context) iter.Seq2[*Challenge, error] {
	return r.client.watchChallenges(ctx, &r.id)
}

func (c *Client) watchChallenges(ctx context.Context, receiver *string) iter.Seq2[*Challenge, error] {
	if c.router != nil {
		return func(yield func(*Challenge, error) bool) { yield(nil, ErrSeveralReplicas) }
	}
	return receive(ctx, c.auth.WatchChallenges, &phyauthv1.WatchChallengesRequest{ReceiverId: receiver})
}
