//go:build slow

package e2e

import (
	"context"
	"iter"
	"slices"
	"testing"
	"time"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/storetest"
	"github.com/phyauth/phyauth/simulator/scenario"
)

// propagation is the promise: a change reaches every replica within it.
const propagation = time.Second

func wantNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantReason(t *testing.T, err error, reason apierror.Reason, parts ...string) {
	t.Helper()
	if apierror.ReasonOf(err) != reason {
		t.Fatalf("got error %v, want %v", err, reason)
	}
	wantText(t, err.Error(), parts...)
}

func collect[T any](t *testing.T, sequence iter.Seq2[T, error]) (items []T) {
	t.Helper()
	for item, err := range sequence {
		wantNoError(t, err)
		items = append(items, item)
	}
	return items
}

func storageFlags(location storetest.Location) []string {
	return []string{"--dev", "--data", location.Dir, "--database", location.URL}
}

// drawRoom returns a still device and a distant impostor, whom any sound detector tells apart.
func drawRoom(t *testing.T) scenario.Case {
	room, err := scenario.Generate("wifi-still", 1, scenario.Settings{"enrolment": "1", "duration": "5", "tones": "56", "distance": "3"})
	wantNoError(t, err)
	return room
}

func accepted(verdict *phyauthv1.Verdict) bool {
	return verdict.GetDecision() == phyauthv1.Decision_DECISION_ACCEPT
}

// wantRecognised checks that a device's model accepts it, and not its impostor.
func wantRecognised(t *testing.T, client *phyauth.Client, device string, room scenario.Case) {
	t.Helper()
	verdicts, err := client.AuthenticateRecording(t.Context(), device, []csi.Frame{room.Legit[0], room.Impostor[0]}, phyauth.Options{})
	if err != nil || !accepted(verdicts[0]) || accepted(verdicts[1]) {
		t.Errorf("%s and its impostor get %v, %v", device, verdicts, err)
	}
}

func wantStanding(t *testing.T, client *phyauth.Client, device string, want phyauthv1.StandingReason) {
	t.Helper()
	if got, err := client.Standing(t.Context(), device, ""); err != nil || got.Reason != want {
		t.Fatalf("the standing of %s is %v, %v; want %v", device, got, err, want)
	}
}

// sender sends live frames under a device's name. Their capture times are a millisecond apart,
// however slow the test runs.
type sender struct {
	device string
	frames []csi.Frame
	last   time.Time
}

func enrolSender(t *testing.T, client *phyauth.Client, device string, room scenario.Case) *sender {
	t.Helper()
	_, err := client.Enroll(t.Context(), phyauth.Enrolment{Device: device, Frames: room.Enroll})
	wantNoError(t, err)
	_, err = client.Train(t.Context(), phyauth.Training{Device: device})
	wantNoError(t, err)
	return &sender{device: device, frames: room.Legit, last: time.Now()}
}

func (s *sender) take(count int) []csi.Frame {
	frames := slices.Clone(s.frames[:count])
	s.frames = s.frames[count:]
	for i := range frames {
		s.last = s.last.Add(time.Millisecond)
		frames[i].Time = s.last
	}
	return frames
}

func (s *sender) next(ctx context.Context, client *phyauth.Client) (*phyauthv1.Verdict, error) {
	response, err := client.Authenticate(ctx, s.device, s.take(1), phyauth.Options{})
	if err != nil {
		return nil, err
	}
	return response.Verdicts[0], nil
}

// anchor does what a core network does once the device has proved itself.
func (s *sender) anchor(t *testing.T, client *phyauth.Client) {
	t.Helper()
	response, err := client.Authenticate(t.Context(), s.device, s.take(5), phyauth.Options{})
	wantNoError(t, err)
	wantNoError(t, client.Anchor(t.Context(), s.device, response.Verdicts[4].Id))
}

// prove gives the device good standing.
func (s *sender) prove(t *testing.T, client *phyauth.Client) {
	t.Helper()
	s.last = time.Now()
	s.anchor(t, client)
	wantStanding(t, client, s.device, phyauthv1.StandingReason_STANDING_REASON_ANCHORED)
}
