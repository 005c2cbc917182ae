package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/periodic"
	"github.com/phyauth/phyauth/simulator/scenario"
)

const (
	// An impostor comes once in each round, and stays for a visit.
	round, visit = 36 * time.Second, 8 * time.Second
	keyInterval  = 2 * time.Second
	// longestRun is the simulator's longest test.
	longestRun = "720h"
)

// A role is a device of the live demo.
type role struct {
	device, alias, story, scenario string
	settings                       scenario.Settings
	// receiver names the only one of a scenario.
	receiver string
	// impostorAfter is how far into each round its impostor comes. Without that it has none.
	impostorAfter time.Duration
	proofTakes    time.Duration
}

var roles = []role{
	{
		device: gatedSAE, alias: "02:00:00:00:da:7e", story: "asks the gate for a QKD key every 2 s. An impostor 50 cm away comes and goes.",
		scenario: "wifi-still", settings: scenario.Settings{"rate": "50"}, receiver: "ap1", impostorAfter: 12 * time.Second,
	},
	{
		device: "bob", alias: "02:00:00:00:0b:0b", story: "walks at 1 m/s. At times an impostor keeps 10 cm from him.",
		scenario: "wifi-carried", receiver: "ap1", impostorAfter: 26 * time.Second,
	},
	{
		device: "carol", alias: "imsi-001010000000003", story: "is sounded by a gNB with 32 antennas at 3 dB. At times an attacker claims to be her.",
		scenario: "nr-cell", settings: scenario.Settings{"impostors": "1"}, receiver: "gnb1", impostorAfter: 20 * time.Second,
	},
	{
		device: "erin", alias: "02:00:00:00:e2:17", story: "is handed from one access point to the next, and is slow to prove herself there.",
		scenario: "wifi-roaming", settings: scenario.Settings{"dwell": "15", "overlap": "0", "speed": "0.2", "rate": "50"}, proofTakes: 5 * time.Second,
	},
	{
		device: "frank", alias: "02:00:00:00:f2:a4", story: "stands on open ground, where all senders look alike.",
		scenario: "wifi-open", settings: scenario.Settings{"rate": "20"}, receiver: "ap4",
	},
}

// An actor plays a role.
type actor struct {
	role
	client           *phyauth.Client
	genuine, visitor *scenario.Scenario
	// origin is when its enrolment ended.
	origin time.Time
	// proofDue is when its answer to a challenge goes on the air.
	proofDue atomic.Pointer[time.Time]
}

// RunLive plays the scenes side by side in real time, until ctx ends. Once the devices are enrolled it
// runs watch beside them, with an admin's client. It leaves nothing behind.
func RunLive(ctx context.Context, out io.Writer, seed uint64, watch func(context.Context, *phyauth.Client) error) (err error) {
	stage, err := openStage(context.WithoutCancel(ctx)) // it outlasts those who call it
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stage.close()) }()
	fmt.Fprint(out, "A server and a key gate are running on loopback. Enrolling simulated devices:\n\n")
	actors := map[string]*actor{}
	for _, r := range roles {
		if actors[r.device], err = r.enrol(ctx, stage.client, seed); err != nil {
			return err
		}
		fmt.Fprintf(out, "   %-6s %s\n", r.device, r.story)
	}
	tasks, playing := errgroup.WithContext(ctx)
	tasks.Go(func() error { return watch(playing, stage.client) })
	tasks.Go(func() error { return challenge(playing, stage.client, actors) })
	tasks.Go(func() error { return stage.keepAsking(playing, out) })
	for _, a := range actors {
		tasks.Go(func() error { return a.play(playing) })
		if a.impostorAfter > 0 {
			tasks.Go(func() error { return a.impersonate(playing) })
		}
	}
	if err := tasks.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

func (r role) enrol(ctx context.Context, client *phyauth.Client, seed uint64) (*actor, error) {
	draw := func(duration string) (*scenario.Scenario, error) {
		settings := scenario.Settings{"enrolment": "6", "duration": duration}
		maps.Copy(settings, r.settings)
		return scenario.New(r.scenario, seed, settings)
	}
	genuine, err := draw(longestRun)
	visitor, visitorErr := draw(visit.String())
	if err := cmp.Or(err, visitorErr); err != nil {
		return nil, err
	}
	a := &actor{role: r, client: client, genuine: genuine, visitor: visitor, origin: time.Now()}
	if _, err := client.Enroll(ctx, phyauth.Enrolment{Device: r.device, Frames: slices.Collect(a.frames(genuine, scenario.Enrolment))}); err != nil {
		return nil, err
	}
	if _, err := client.Registry().AddAlias(ctx, &phyauthv1.AddAliasRequest{DeviceId: r.device, Alias: r.alias}); err != nil {
		return nil, err
	}
	_, err = client.Train(ctx, phyauth.Training{Device: r.device})
	return a, err
}

// frames yields a part from now on.
func (a *actor) frames(drawn *scenario.Scenario, part scenario.Part) iter.Seq[csi.Frame] {
	return func(yield func(csi.Frame) bool) {
		for frame := range drawn.Frames(part, scenario.Timeline{Origin: a.origin, Elapsed: time.Since(a.origin)}) {
			if frame.Receiver = cmp.Or(frame.Receiver, a.receiver); !yield(frame) {
				return
			}
		}
	}
}

// send waits for the frame's time, and returns the id of its verdict.
func (a *actor) send(ctx context.Context, frame csi.Frame) (string, error) {
	periodic.Sleep(ctx, time.Until(frame.Time))
	response, err := a.client.Authenticate(ctx, a.alias, []csi.Frame{frame}, phyauth.Options{})
	if err != nil {
		return "", err
	}
	return response.GetVerdicts()[0].GetId(), nil
}

// play sends the device's frames. Only these can carry a proof, as if it alone had the keys.
func (a *actor) play(ctx context.Context) error {
	for frame := range a.frames(a.genuine, scenario.Legit) {
		verdict, err := a.send(ctx, frame)
		if due := a.proofDue.Load(); err == nil && due != nil && frame.Time.After(*due) {
			err = a.client.Anchor(ctx, a.device, verdict)
			a.proofDue.Store(nil)
		}
		if err != nil && apierror.ReasonOf(err) != apierror.AnchorRefused {
			return err
		}
	}
	return nil
}

func (a *actor) impersonate(ctx context.Context) error {
	for periodic.Sleep(ctx, a.impostorAfter); ; periodic.Sleep(ctx, round-visit) {
		for frame := range a.frames(a.visitor, scenario.Impostor) {
			if _, err := a.send(ctx, frame); err != nil {
				return err
			}
		}
	}
}

// challenge stands in for a core network.
func challenge(ctx context.Context, client *phyauth.Client, actors map[string]*actor) error {
	for asked, err := range client.WatchChallenges(ctx) {
		if err != nil {
			return err
		}
		a := actors[asked.GetDeviceId()]
		a.proofDue.CompareAndSwap(nil, new(time.Now().Add(a.proofTakes)))
	}
	return nil
}

// keepAsking asks the gate for keys, and prints each change in what comes of that.
func (s *stage) keepAsking(ctx context.Context, out io.Writer) error {
	for last := ""; ; {
		periodic.Sleep(ctx, keyInterval)
		outcome, err := s.requestKey(ctx)
		if err != nil {
			return err
		}
		if outcome != last {
			fmt.Fprintf(out, "   %s  %s: %s\n", time.Now().Format(time.TimeOnly), gatedSAE, outcome)
		}
		last = outcome
	}
}
