// Package bridge keeps devices in good standing with no operator: it has an authenticator challenge each device
// that needs a proof, and anchors the window in which one passes. Its anchors always ask for the same place.
package bridge

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/errgroup"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/metrics"
	"github.com/phyauth/phyauth/internal/periodic"
)

const (
	// mostAtOnce bounds the challenges under way. One that finds no room comes again.
	mostAtOnce = 64
	// anchorTimeout leaves the server time to wait for a window's frames.
	anchorTimeout = 10 * time.Second
	// longestPause is the most that a bridge waits before it connects again.
	longestPause = time.Second
)

// A Proof is a cryptographic exchange that a sender has passed.
type Proof struct {
	// Device is the name or alias that its frames came under.
	Device, Receiver string
	// Identity is whose credentials it showed. It must name the same device.
	Identity    string
	From, Until time.Time
	// Latest, if it is after Until, is how far a refused window may be lengthened, for a sender who may start late.
	Latest time.Time
}

// An Authenticator gets proofs from devices, and reports only those that passed.
type Authenticator interface {
	// Challenge asks a device for a proof, which either this call or Listen reports.
	Challenge(ctx context.Context, challenge *phyauth.Challenge, report func(Proof)) error
}

// A Listener is an [Authenticator] that hears of proofs by itself.
type Listener interface {
	// Listen reports proofs until ctx ends or its connection is lost. It calls connected once it has one.
	Listen(ctx context.Context, connected func(), report func(Proof)) error
}

// Config sets up a bridge.
type Config struct {
	Authenticator Authenticator
	// Client anchors. Replicas holds a client for each server alone, since each has challenges of its own.
	Client   *phyauth.Client
	Replicas []*phyauth.Client
	// Receiver is the one whose devices are challenged, or nil for all.
	Receiver *string
	// Margin lengthens each window, since a frame may be dated a little after the exchange.
	Margin time.Duration
	// Metrics, if set, is where Prometheus is served.
	Metrics net.Listener
	Log     *slog.Logger
}

type bridge struct {
	Config
	instruments *instruments
	attempts    errgroup.Group
	// challenged holds a key for each device and receiver whose challenge is under way.
	challenged sync.Map
}

// Run works until ctx ends. Whatever connection it loses, it makes again.
func Run(ctx context.Context, config Config) error {
	b := &bridge{Config: config, instruments: newInstruments()}
	b.attempts.SetLimit(mostAtOnce)
	tasks, ctx := errgroup.WithContext(ctx)
	for _, replica := range b.Replicas {
		tasks.Go(func() error {
			return b.keepUp(ctx, "phyauth", func(connected func()) error { return b.watch(ctx, replica, connected) })
		})
	}
	if listener, ok := b.Authenticator.(Listener); ok {
		report := func(proof Proof) { b.attempts.TryGo(func() error { b.anchor(ctx, proof); return nil }) }
		tasks.Go(func() error {
			return b.keepUp(ctx, "authenticator", func(connected func()) error { return listener.Listen(ctx, connected, report) })
		})
	}
	if b.Metrics != nil {
		tasks.Go(func() error { return metrics.Serve(ctx, b.Metrics, b.instruments.registry) })
	}
	return errors.Join(tasks.Wait(), b.attempts.Wait())
}

// keepUp runs a connection again whenever it ends, and logs each new cause once.
func (b *bridge) keepUp(ctx context.Context, peer string, run func(connected func()) error) error {
	pauses, lastError := backoff.ExponentialBackOff{InitialInterval: longestPause / 10, Multiplier: 2, MaxInterval: longestPause}, ""
	connections := b.instruments.connections.WithLabelValues(peer)
	// brief is set while connections end at once, as those of a wrong role do.
	brief := false
	for pauses.Reset(); ctx.Err() == nil; {
		var since time.Time
		err := run(func() {
			since = time.Now()
			connections.Inc()
			if !brief {
				b.Log.Info("connected", "peer", peer)
			}
		})
		if brief = !since.IsZero() && time.Since(since) < longestPause; !since.IsZero() {
			connections.Dec()
			if !brief {
				lastError = ""
				pauses.Reset()
			}
		}
		switch {
		case errors.Is(err, phyauth.ErrSeveralReplicas):
			return err
		case ctx.Err() == nil && fmt.Sprint(err) != lastError:
			lastError = fmt.Sprint(err)
			b.Log.Warn("no connection; trying again", "peer", peer, "error", err)
		}
		periodic.Sleep(ctx, pauses.NextBackOff())
	}
	return nil
}

func (b *bridge) watch(ctx context.Context, replica *phyauth.Client, connected func()) error {
	challenges := replica.WatchChallenges(ctx)
	if b.Receiver != nil {
		challenges = replica.At(*b.Receiver).WatchChallenges(ctx)
	}
	// The stream is silent while all is well, so it takes a call to show that the server is there.
	if _, err := replica.Resolve(ctx, "bridge", ""); err != nil && apierror.ReasonOf(err) != apierror.UnknownDevice {
		return err
	}
	connected()
	for challenge, err := range challenges {
		if err != nil {
			return err
		}
		b.challenge(ctx, challenge)
	}
	return errors.New("the server ended the stream of challenges")
}

func (b *bridge) challenge(ctx context.Context, challenge *phyauth.Challenge) {
	key := [2]string{challenge.GetDeviceId(), challenge.GetReceiverId()}
	if _, underWay := b.challenged.LoadOrStore(key, nil); underWay {
		return
	}
	started := b.attempts.TryGo(func() error {
		defer b.challenged.Delete(key)
		outcome := "made"
		if err := b.Authenticator.Challenge(ctx, challenge, func(proof Proof) { b.anchor(ctx, proof) }); err != nil && ctx.Err() == nil {
			outcome = "failed"
			b.Log.Warn("a challenge failed", "device", challenge.GetDeviceId(), "error", err)
		}
		b.instruments.challenges.WithLabelValues(outcome).Inc()
		return nil
	})
	if !started {
		b.challenged.Delete(key)
		b.instruments.challenges.WithLabelValues("dropped").Inc()
	}
}

var errOtherIdentity = errors.New("the credentials are not the device's")

func (b *bridge) anchor(ctx context.Context, proof Proof) {
	bounded, cancel := context.WithTimeout(ctx, anchorTimeout)
	defer cancel()
	err := b.prove(bounded, proof)
	outcome, level := "failed", slog.LevelWarn
	switch reason := apierror.ReasonOf(err); {
	case ctx.Err() != nil:
		return
	case err == nil:
		b.instruments.proofs.WithLabelValues("anchored").Inc()
		b.Log.Info("anchored", "device", proof.Device)
		return
	case reason == apierror.UnknownDevice: // an authenticator has other stations too
		outcome, level = "unknown_device", slog.LevelDebug
	case errors.Is(err, errOtherIdentity):
		outcome = "other_identity"
	case reason == apierror.AnchorRefused || reason == apierror.Revoked:
		outcome = "refused"
	}
	b.instruments.proofs.WithLabelValues(outcome).Inc()
	b.Log.Log(ctx, level, "a proof gave no anchor", "device", proof.Device, "error", err)
}

// prove never moves a window's start, so a second sender who spoils one try spoils the rest. It returns
// every different refusal, since a later one may hide the cause of the first.
func (b *bridge) prove(ctx context.Context, proof Proof) error {
	var refusals []error
	for until := proof.Until; ; {
		if err := b.checkIdentity(ctx, proof); err != nil {
			return err
		}
		err := b.Client.At(proof.Receiver).Prove(ctx, proof.Device, phyauth.Proof{From: proof.From, Until: until.Add(b.Margin), SamePlace: true})
		if apierror.ReasonOf(err) != apierror.AnchorRefused {
			return err
		}
		if !slices.ContainsFunc(refusals, func(earlier error) bool { return earlier.Error() == err.Error() }) {
			refusals = append(refusals, err)
		}
		if !until.Before(proof.Latest) {
			return errors.Join(refusals...)
		}
		if until = time.Now().Add(until.Sub(proof.From)); until.After(proof.Latest) {
			until = proof.Latest
		}
	}
}

// checkIdentity keeps one user of a network from passing for another by taking its address.
func (b *bridge) checkIdentity(ctx context.Context, proof Proof) error {
	if proof.Identity == proof.Device {
		return nil
	}
	device, err := b.Client.Resolve(ctx, proof.Device, proof.Receiver)
	if err != nil {
		return err
	}
	if proof.Identity == "" {
		return fmt.Errorf("%w: they name no one, as a shared passphrase does not; give the station a keyid of its own", errOtherIdentity)
	}
	owner, err := b.Client.Resolve(ctx, proof.Identity, proof.Receiver)
	if err == nil && owner != device || apierror.ReasonOf(err) == apierror.UnknownDevice {
		return fmt.Errorf("%w: they are those of %.256q; if that is the device, add it as an alias", errOtherIdentity, proof.Identity)
	}
	return err
}
