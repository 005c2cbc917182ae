// Package demo shows phyauth at work. It runs a server, the simulator, a key gate and a test key
// manager on loopback, plays three scenes through their public interfaces, and prints what happens.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/cmd/internal/source"
	"github.com/phyauth/phyauth/internal/enum"
)

// Run plays the scenes with the rooms and cells that the seed gives, and leaves nothing behind.
func Run(ctx context.Context, out io.Writer, seed uint64) (err error) {
	stage, err := openStage(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stage.close()) }()
	fmt.Fprintln(out, "A server and a channel simulator are running on loopback.")

	fmt.Fprintln(out, "\n1. Wi-Fi. Bob walks at 1 m/s, and an impostor 10 cm away sends under his name.")
	if err := stage.contest(ctx, out, scene{device: "bob", scenario: "wifi-carried", seed: seed}, "impostor"); err != nil {
		return err
	}
	fmt.Fprintln(out, "\n2. 5G. A gNB with 32 antennas sounds Carol at 3 dB, and attackers claim to be her.")
	if err := stage.contest(ctx, out, scene{device: "carol", scenario: "nr-cell", seed: seed}, "attackers"); err != nil {
		return err
	}
	fmt.Fprintln(out, "\n3. QKD. Dave asks for keys through the gate. The test key manager's are ordinary random keys.")
	return stage.keys(ctx, out, scene{device: gatedSAE, scenario: "wifi-still", settings: "enrolment=4&duration=0.5", seed: seed, realTime: true})
}

// scene is a device in one of the simulator's scenarios.
type scene struct {
	device, scenario string
	seed             uint64
	settings         string // as a URL's query
	realTime         bool
}

// contest enrols a device, and then lets it and its impostors send together.
func (s *stage) contest(ctx context.Context, out io.Writer, scene scene, impostors string) error {
	enrolment, err := s.enrol(ctx, scene)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "   Enrolled and trained on %d frames of %s values.\n\n", len(enrolment), enrolment[0].Shape())
	sent, err := s.transmit(ctx, scene, phyauthv1.Part_PART_LEGIT, phyauthv1.Part_PART_IMPOSTOR)
	if err != nil {
		return err
	}
	const row = "   %-10s %7v %9v %9v %10v %7v\n"
	fmt.Fprintf(out, row, "sender", "frames", "accepted", "rejected", "undecided", "proofs")
	for i, sender := range []string{scene.device, impostors} {
		decisions := sent[i].decisions
		fmt.Fprintf(out, row, sender, sent[i].frames, decisions[phyauthv1.Decision_DECISION_ACCEPT],
			decisions[phyauthv1.Decision_DECISION_REJECT], decisions[phyauthv1.Decision_DECISION_UNDECIDED], sent[i].proofs)
	}
	return nil
}

// keys asks for a key while the device is alone on the air, and again once it has a rival.
func (s *stage) keys(ctx context.Context, out io.Writer, scene scene) error {
	if _, err := s.enrol(ctx, scene); err != nil {
		return err
	}
	fmt.Fprintln(out)
	for _, step := range []struct {
		what string
		part phyauthv1.Part
	}{
		{"Dave is alone on the air", phyauthv1.Part_PART_LEGIT},
		{"An impostor joins him", phyauthv1.Part_PART_MIXED},
	} {
		if _, err := s.transmit(ctx, scene, step.part); err != nil {
			return err
		}
		standing, err := s.client.Standing(ctx, scene.device, "")
		if err != nil {
			return err
		}
		outcome, err := s.requestKey(ctx)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "   %-25s %-26s %s\n", step.what,
			fmt.Sprintf("standing %s (%s)", enum.Word(standing.GetStanding()), enum.Word(standing.GetReason())), outcome)
	}
	_, err := fmt.Fprintf(out, "\n   Keys spent at the key manager: %d\n", s.kme.Spent())
	return err
}

func (s *stage) enrol(ctx context.Context, scene scene) ([]csi.Frame, error) {
	frames, err := s.generate(ctx, scene, phyauthv1.Part_PART_ENROLMENT)
	if err != nil {
		return nil, err
	}
	if _, err := s.client.Enroll(ctx, phyauth.Enrolment{Device: scene.device, Frames: frames}); err != nil {
		return nil, err
	}
	_, err = s.client.Train(ctx, phyauth.Training{Device: scene.device})
	return frames, err
}

// A tally is what became of one sender's frames.
type tally struct {
	frames, proofs int
	decisions      map[phyauthv1.Decision]int
	// challenged is set while its next frame is to carry a proof.
	challenged bool
}

// transmit has the parts judged in order of time, all under the device's name, and tallies each. Only the demo knows
// which part a frame is from. It plays the core network too: it challenges a sender that needs a proof, which only the device can give.
func (s *stage) transmit(ctx context.Context, scene scene, parts ...phyauthv1.Part) ([]tally, error) {
	type transmission struct {
		frame csi.Frame
		part  int
	}
	var air []transmission
	counts := make([]tally, len(parts))
	for i, part := range parts {
		frames, err := s.generate(ctx, scene, part)
		if err != nil {
			return nil, err
		}
		for _, frame := range frames {
			air = append(air, transmission{frame, i})
		}
		counts[i] = tally{frames: len(frames), decisions: map[phyauthv1.Decision]int{}}
	}
	slices.SortStableFunc(air, func(a, b transmission) int { return a.frame.Time.Compare(b.frame.Time) })
	for _, sent := range air {
		response, err := s.client.Authenticate(ctx, scene.device, []csi.Frame{sent.frame}, phyauth.Options{})
		if err != nil {
			return nil, err
		}
		sender, verdict := &counts[sent.part], response.GetVerdicts()[0]
		sender.decisions[response.GetDecision()]++
		if sender.challenged {
			if err := s.client.Anchor(ctx, scene.device, verdict.GetId()); err != nil {
				return nil, err
			}
			sender.proofs++
		}
		sender.challenged = !sender.challenged && verdict.GetNeedsProof() && parts[sent.part] == phyauthv1.Part_PART_LEGIT
	}
	return counts, nil
}

// generate fetches one part of a scene from the simulator.
func (s *stage) generate(ctx context.Context, scene scene, part phyauthv1.Part) (frames []csi.Frame, err error) {
	name := fmt.Sprintf("simulator://%s/%s?seed=%d&part=%s&%s", s.simulator, scene.scenario, scene.seed, enum.Word(part), scene.settings)
	from, err := source.Open(ctx, name, source.Options{AtOnce: !scene.realTime})
	if err != nil {
		return nil, err
	}
	defer from.Close()
	for {
		var frame csi.Frame
		if err := from.Next(&frame); errors.Is(err, io.EOF) {
			return frames, nil
		} else if err != nil {
			return nil, err
		}
		frames = append(frames, frame)
	}
}
