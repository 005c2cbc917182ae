package verify_test

import (
	"flag"
	"path/filepath"
	"slices"
	"testing"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/internal/sharedtest"
	"github.com/phyauth/phyauth/models/eval"
	"github.com/phyauth/phyauth/models/verify"
)

var echoMoments = flag.Int("echo-moments", 4, "how often TestAnEchoOnRecordings tries each receiver of each case")

var threeReceivers = []string{"ap1", "ap2", "ap3"}

func heardAt(receiver string, frames []csi.Frame) []csi.Frame {
	return slices.DeleteFunc(slices.Clone(frames), func(f csi.Frame) bool { return f.Receiver != receiver })
}

func TestThreeReceiversMissLessThanOne(t *testing.T) {
	if testing.Short() {
		t.Skip("trains 20 models")
	}
	folders, _ := filepath.Glob(filepath.Join(sharedtest.Path(t, "trials/cases/three-receivers"), "*"))
	var together, apart []eval.Case
	for _, folder := range folders {
		c := eval.Case{Enroll: readPart(t, folder, "enroll"), Legit: readPart(t, folder, "legit"), Impostor: readPart(t, folder, "impostor")}
		together = append(together, c)
		for _, receiver := range threeReceivers {
			apart = append(apart, eval.Case{Enroll: heardAt(receiver, c.Enroll), Legit: heardAt(receiver, c.Legit), Impostor: heardAt(receiver, c.Impostor)})
		}
	}
	three := wantAccuracy(t, together, bounds{unaided: unbounded, stepUp: 0.05, rejected: 0.9})
	one := wantAccuracy(t, apart, bounds{unaided: unbounded, stepUp: unbounded})
	if t.Logf("three receivers miss %.1f%%, and one %.1f%%", 100*three, 100*one); three > 0.75*one {
		t.Fail()
	}
}

// The impostor drowns the device at one of three receivers, in step with each of its transmissions.
func TestAnEchoOnRecordings(t *testing.T) {
	if testing.Short() {
		t.Skip("plays each case many times")
	}
	const keptUp, mostTakeovers = 100, 0.02
	folders, _ := filepath.Glob(filepath.Join(sharedtest.Path(t, "trials/cases/three-receivers"), "*"))
	var tries, withOthers, alone int
	for _, folder := range folders {
		legit, impostor := readPart(t, folder, "legit"), readPart(t, folder, "impostor")
		model := train(t, verify.Enrolment{Frames: readPart(t, folder, "enroll")}, verify.Options{Brief: true})
		for try := range 3 * *echoMoments {
			receiver := threeReceivers[try%3]
			start := (2*try + 1) * (len(impostor) - 4*keptUp) / (6 * *echoMoments)
			before, after := legit[:start], slices.Clone(legit[start:start+3*keptUp])
			echoes := heardAt(receiver, impostor[start:])
			for i := range after {
				if after[i].Receiver == receiver {
					after[i].IQ, echoes = echoes[0].IQ, echoes[1:]
				}
			}
			tries++
			withOthers += takesOver(model, before, after, receiver)
			alone += takesOver(model, heardAt(receiver, before), heardAt(receiver, after), receiver)
		}
	}
	t.Logf("of %d tries, %d got a frame accepted, and %d did without the other receivers", tries, withOthers, alone)
	if float64(withOthers-alone) > mostTakeovers*float64(tries) {
		t.Fail()
	}
}

// takesOver anchors each miss among the first frames, and returns 1 if the receiver accepts any of the rest.
func takesOver(model *verify.Model, before, after []csi.Frame, receiver string) int {
	session := verify.NewSession(model, verify.Live)
	for _, frame := range before {
		if verdict := judge(session, frame)[0]; verdict.Decision() != verify.Accept {
			_ = session.Anchor(verdict.ID, frame.Time) // a frame of noise cannot be
		}
	}
	for _, frame := range after {
		if judge(session, frame)[0].Decision() == verify.Accept && frame.Receiver == receiver {
			return 1
		}
	}
	return 0
}

func readPart(t *testing.T, folder, part string) []csi.Frame {
	t.Helper()
	recording, err := capture.ReadFile(filepath.Join(folder, part+".npz"), capture.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return recording.Frames
}
