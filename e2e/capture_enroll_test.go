package e2e

import (
	"net"
	"testing"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/capturetest"
	"github.com/phyauth/phyauth/internal/dot11"
)

// None of these captures has an end, so a command that fails has not waited for one.
func TestEnrollingFromACaptureFailsBeforeItCollects(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.serve("--dev")
	const endless = "udp://127.0.0.1:0"
	wantText(t, u.fail("phyauth-capture", "--enroll", "--source", "rnti-0x4601", endless), "--device NAME --source rnti-0x4601")
	wantText(t, u.fail("phyauth-capture", "--enroll", "--device", "RNTI-17921", endless), "--device NAME --source rnti-0x4601")
	wantText(t, u.fail("phyauth-capture", "--enroll", "--device", "bob", "--receiver", " lab", endless), "--receiver")

	wantText(t, u.fail("phyauth-capture", "--enroll", "--device", "bob", "--others", endless), "--source")

	u.writeCapture("bob.csv", capturetest.Frames(legacyTones, 300, 1))
	wantText(t, u.run("phyauth-capture", "--enroll", "bob.csv"), "Trained version 1", "wifi 1x1x52, from 300 frames:")

	sounding := capturetest.Frames(csi.Layout{Radio: csi.NR, Tx: 1, Rx: 2, Subcarriers: dot11.Span(0, 51), SpacingHz: csi.BlockSpacingHz}, 1, 1)[0]
	sounding.Source = "rnti-0x4601"
	for cause, datagram := range map[string][]byte{
		"--device NAME":    capturetest.FAPI{}.Encode(&sounding),
		"enrolled already": capturetest.Nexmon{Chip: capturetest.BCM43455c0, Tones: 64}.Datagrams(&capturetest.Frames(legacyTones, 1, 1)[0])[0],
	} {
		enrolling := u.start("phyauth-capture", "--enroll", endless)
		conn, err := net.Dial("udp", enrolling.await(`listening on (\S+)\s`)[1])
		if err != nil {
			t.Fatal(err)
		}
		if _, err := conn.Write(datagram); err != nil || enrolling.wait() == 0 {
			t.Errorf("it did not fail: %v", err)
		}
		conn.Close()
		wantText(t, enrolling.output(), cause)
	}
}
