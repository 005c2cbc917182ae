package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/phyauth/phyauth/internal/capturetest"
	"github.com/phyauth/phyauth/internal/sharedtest"
)

func TestCaptureFromARecordedGNBOutlivesItsRestart(t *testing.T) {
	t.Parallel()
	recording, err := os.ReadFile(sharedtest.Path(t, "ran", "t-two-ues.bin"))
	if err != nil {
		t.Fatal(err)
	}
	const speed, enrolled, beforeRestart = 20, 110, 140
	greeting, events := capturetest.SplitTracer(recording)
	u := newUser(t)
	u.serve("--dev")
	wantText(t, u.fail("phyauth-capture", "oai://"+freeAddress(t)), "refused", "--T_stdout 2")

	gNB := capturetest.StartGNB(t, greeting)
	enrolling := u.start("phyauth-capture", "oai://"+gNB.Address, "--enroll", "--device", "ue-1", "--source", "rnti-0xb39d", "--frames", "60")
	gNB.Play(events[:enrolled], speed)
	if enrolling.wait() != 0 {
		t.Fatal("enrolling failed")
	}
	wantText(t, enrolling.output(), "Enrolled 60 frames", "nr 1x1x1248")
	gNB.HangUp()

	u.run("phyauth", "devices", "alias", "ue-1", "rnti-0xb39d")
	judging := u.start("phyauth-capture", "oai://"+gNB.Address, "--source", "rnti-0xb39d", "--json")
	gNB.Play(events[enrolled:beforeRestart], speed)
	gNB.Stop()
	judging.await("waiting for it")
	gNB.Start(greeting)
	gNB.Play(events[beforeRestart:], speed)
	gNB.Stop()
	judging.await(`(?s)is back.*waiting for it`)
	const good = 20 // soundings of that UE in the rest of the recording, before it vanishes
	eventually(t, "the verdicts", func() bool { return strings.Count(judging.output(), `"decision"`) >= good })
	if judging.stop() != 0 {
		t.Fatal("it did not stop cleanly")
	}
	output := judging.output()
	wantText(t, output, "3 x failed sounding, only noise", "97 frames")
	if verdicts := strings.Count(output, `"decision"`); verdicts != good || strings.Contains(output, "DECISION_REJECT") {
		t.Errorf("%d verdicts, want %d and no rejection", verdicts, good)
	}
}
