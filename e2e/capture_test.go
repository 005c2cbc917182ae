package e2e

import (
	"encoding/json"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/capturetest"
	"github.com/phyauth/phyauth/internal/dot11"
	"github.com/phyauth/phyauth/internal/sharedtest"
)

var legacyTones = dot11.Layout(1, 1, dot11.PlanOf(dot11.Legacy, 20).Used)

func (u *user) writeCapture(name string, frames []csi.Frame) {
	u.t.Helper()
	if err := os.WriteFile(u.path(name), capturetest.File(frames, capturetest.LegacyESP32.Encode), 0o600); err != nil {
		u.t.Fatal(err)
	}
}

func TestCaptureFilesAreInspectedConvertedEnrolledAndJudged(t *testing.T) {
	t.Parallel()
	u, frames := newUser(t), capturetest.Frames(legacyTones, 500, 1)
	stranger := capturetest.Frames(legacyTones, 1, 2)
	stranger[0].Source = "02:00:5e:10:00:0e"
	u.writeCapture("first.csv", slices.Concat(stranger, frames[:400]))
	u.writeCapture("later.csv", frames[400:])

	wantText(t, u.run("phyauth", "inspect", "first.csv", "--plot", "first.svg"), "ESP32", "401", capturetest.Bob, "100.0 Hz", "1x1x52", stranger[0].Source)
	if drawing, err := os.ReadFile(u.path("first.svg")); err != nil || !strings.Contains(string(drawing), capturetest.Bob) {
		t.Errorf("the picture is not Bob's: %v", err)
	}
	wantText(t, u.run("phyauth", "convert", "first.csv"), "401 frames", "first.npz")
	wantText(t, u.fail("phyauth", "convert", "first.csv"), "--force")
	if u.run("phyauth", "inspect", "--frames", "first.npz") != u.run("phyauth", "inspect", "--frames", "first.csv") {
		t.Error("converting changed the frames")
	}

	u.serve("--dev")
	wantText(t, u.fail("phyauth", "enroll", "bob", "first.npz"), "2 senders", "--source", stranger[0].Source)
	wantText(t, u.fail("phyauth-capture", "--enroll", "first.csv"), "2 senders")
	wantText(t, u.run("phyauth-capture", "--enroll", "--source", strings.ToUpper(capturetest.Bob), "first.csv"), "Enrolled 400 frames", "Trained version 1")

	// A recording is judged apart, so its second run is no replay.
	summary := u.run("phyauth", "capture", "--continues", "later.csv")
	wantText(t, summary, "100 frames: 100 accepted")
	if piped := u.run("sh", "-c", "cat later.csv | phyauth capture --continues -"); piped != summary {
		t.Errorf("through a pipe:\n%s", piped)
	}
}

// sendLive enrols Bob from live frames, has more of them judged, and restarts the server meanwhile.
func sendLive(t *testing.T, start func(u *user, flags ...string) (p *process, send func(*csi.Frame))) {
	u, frames := newUser(t), capturetest.Frames(legacyTones, 20000, 1)
	serving := u.serve("--dev")
	began := time.Now()
	sendUntil := func(send func(*csi.Frame), what string, done func() bool) {
		eventually(t, what, func() bool {
			frames[0].Time = time.Unix(1, 0).Add(time.Since(began))
			send(&frames[0])
			frames = frames[1:]
			return done()
		})
	}

	enrolling, send := start(u, "--enroll", "--frames", "200")
	sendUntil(send, "the enrolment", func() bool { return strings.Contains(enrolling.output(), "Enrolled 200") || !enrolling.running() })
	if enrolling.wait() != 0 {
		t.Fatal("enrolling failed")
	}

	judging, send := start(u, "--json")
	verdictsAfter := func(text string) func() bool {
		return func() bool {
			_, after, _ := strings.Cut(judging.output(), text)
			return strings.Count(after, `"decision"`) >= 10
		}
	}
	sendUntil(send, "verdicts", verdictsAfter(""))
	serving.kill()
	sendUntil(send, "the loss of the server", func() bool { return strings.Contains(judging.output(), "does not answer") })
	u.serve("--dev", "--listen", serving.address)
	sendUntil(send, "verdicts from the new server", verdictsAfter("answers again"))
	if judging.stop() != 0 {
		t.Fatal("it did not stop cleanly")
	}

	output := judging.output()
	var verdict struct {
		DeviceID string
		Time     time.Time
	}
	if err := json.Unmarshal([]byte(regexp.MustCompile(`(?m)^\{.*`).FindString(output)), &verdict); err != nil ||
		verdict.DeviceID != capturetest.Bob || !csi.IsWallClock(verdict.Time) {
		t.Errorf("the first verdict is %+v: %v", verdict, err)
	}
	totals := regexp.MustCompile(`(?m)^\d+ frames: .*\.$`).FindString(output)
	unaccounted := 0
	for i, digits := range regexp.MustCompile(`\d+`).FindAllString(totals, -1) {
		if count, _ := strconv.Atoi(digits); i == 0 {
			unaccounted = count
		} else {
			unaccounted -= count
		}
	}
	if totals == "" || unaccounted != 0 || strings.Contains(output, "REASON_REPLAY") || strings.Contains(output, "REASON_FUTURE") {
		t.Errorf("the totals are %q", totals)
	}
}

func TestCaptureFromUDPOutlivesTheServer(t *testing.T) {
	t.Parallel()
	sendLive(t, func(u *user, flags ...string) (*process, func(*csi.Frame)) {
		p := u.start("phyauth-capture", append(flags, "udp://127.0.0.1:0")...)
		conn, err := net.Dial("udp", p.await(`listening on (\S+)\s`)[1])
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
		return p, func(frame *csi.Frame) {
			_, _ = conn.Write(capturetest.Nexmon{Chip: capturetest.BCM43455c0, Tones: 64}.Datagrams(frame)[0]) // it may have stopped
		}
	})
}

func TestCaptureFromASerialPortOutlivesTheServer(t *testing.T) {
	t.Parallel()
	sendLive(t, func(u *user, flags ...string) (*process, func(*csi.Frame)) {
		board, port, err := pty.Open()
		if err != nil {
			t.Fatal(err)
		}
		port.Close()
		t.Cleanup(func() { board.Close() })
		p := u.start("phyauth", append([]string{"capture", port.Name()}, flags...)...)
		p.await("921600 baud")
		return p, func(frame *csi.Frame) {
			_ = board.SetWriteDeadline(time.Now().Add(time.Second))
			_, _ = board.Write(capturetest.LegacyESP32.Encode(frame)) // it may have stopped
		}
	})
}

func TestCaptureFromTheSimulator(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.serve("--dev")
	scenario := "simulator://" + u.listen("simulator").address + "/wifi-carried?seed=3&enrolment=4"
	wantText(t, u.run("phyauth", "capture", "--device", "bob", "--enroll", scenario+"&part=enrolment"), "Trained version 1 of bob")
	verdicts := u.run("phyauth", "capture", "--device", "bob", "--frames", "20", "--json", scenario)
	if n := strings.Count(verdicts, `"deviceId":"bob"`); n != 20 {
		t.Errorf("%d verdicts:\n%s", n, verdicts)
	}
}

// Misplaced tones once gave the senders of this capture a pattern in common.
func TestTheSendersOfARealCaptureAreToldApart(t *testing.T) {
	t.Parallel()
	path := sharedtest.Path(t, "captures", "picoscenes", "ax200_legacy_control.csi")
	u := newUser(t)
	u.serve("--dev")
	for _, sender := range []string{"00:16:ea:12:34:01", "00:16:ea:12:34:02", "00:16:ea:12:34:03"} {
		u.run("phyauth", "enroll", sender, path, "--source", sender)
		wantText(t, u.run("phyauth", "authenticate", sender, path), "295 frames claim", ": 0 accepted")
	}
}
