package evaluate_test

import (
	"testing"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/experiments/internal/evaluate"
	"github.com/phyauth/phyauth/internal/casedir"
	"github.com/phyauth/phyauth/internal/servertest"
	"github.com/phyauth/phyauth/models/eval"
)

func TestAServerGivesTheSameVerdicts(t *testing.T) {
	if testing.Short() {
		t.Skip("trains six models")
	}
	for _, name := range []string{"wifi-walking", "wifi-layouts", "nr-cell"} {
		t.Run(name, func(t *testing.T) {
			// Each has a server of its own, or the others would be its cohort.
			client, err := phyauth.New(phyauth.Config{Servers: []string{servertest.Start(t)}, Plaintext: true})
			if err != nil {
				t.Fatal(err)
			}
			defer client.Close()
			var frames eval.Case
			var results []eval.Result
			protocols := []eval.Protocol{eval.Unaided, eval.StepUp}
			run(t, evaluate.Options{
				Read: simulated, Recipes: []evaluate.Recipe{evaluate.Default}, Protocols: protocols,
				Observe: func(_ *evaluate.Case, c eval.Case, r []eval.Result) { frames, results = c, r },
			}, casedir.Folder{Path: name})
			if _, err := client.Enroll(t.Context(), phyauth.Enrolment{Device: name, Frames: frames.Enroll}); err != nil {
				t.Fatal(err)
			}
			if _, err := client.Train(t.Context(), phyauth.Training{Device: name}); err != nil {
				t.Fatal(err)
			}
			claims := capture.Merge(frames.Legit, frames.Impostor)

			recorded, err := client.AuthenticateRecording(t.Context(), name, claims, phyauth.Options{})
			if err != nil {
				t.Fatal(err)
			}
			for i, want := range results[0].Frames {
				wantVerdict(t, i, recorded[i], want)
			}

			for i, want := range results[1].Frames {
				response, err := client.Authenticate(t.Context(), name, claims[i:i+1], phyauth.Options{})
				if err != nil {
					t.Fatal(err)
				}
				got := response.GetVerdicts()[0]
				wantVerdict(t, i, got, want)
				if want.Wrong() && !want.Impostor {
					_ = client.Anchor(t.Context(), name, got.GetId()) // a refusal shows in the verdicts that follow
				}
			}
		})
	}
}

func wantVerdict(t *testing.T, i int, got *phyauthv1.Verdict, want eval.Judged) {
	t.Helper()
	if got.GetReason() != phyauthv1.Reason(want.Reason) || got.GetAssurance() != phyauthv1.Assurance(want.Assurance) || got.GetScore() != want.Score {
		t.Fatalf("frame %d: the server says %v, and evaluate %+v", i, got, want.Verdict)
	}
}
