package e2e

import (
	"context"
	"net/url"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/phyauthtest"
	"github.com/phyauth/phyauth/internal/storetest"
	"github.com/phyauth/phyauth/simulator/scenario"
)

const (
	markupName     = `<img src=x onerror=alert(1)> &amp; "b'ob" #1 </bdi>`
	markupReceiver = `<b>hall</b>`
)

// A room has a still device, and an impostor far enough from it for any sound detector.
type room struct {
	t      *testing.T
	client *phyauth.Client
	drawn  *scenario.Scenario
	origin time.Time
}

func newRoom(t *testing.T, address string) *room {
	drawn, err := scenario.New("wifi-still", 1, scenario.Settings{"enrolment": "4", "duration": "600", "rate": "25", "distance": "3", "los": "false"})
	if err != nil {
		t.Fatal(err)
	}
	r := &room{t: t, client: phyauthtest.Dial(t, address), drawn: drawn, origin: time.Now()}
	frames := slices.Collect(drawn.Frames(scenario.Enrolment, scenario.Timeline{Origin: r.origin}))
	for i := range frames {
		frames[i].Receiver = markupReceiver
	}
	if _, err = r.client.Enroll(t.Context(), phyauth.Enrolment{Device: markupName, Frames: frames}); err == nil {
		_, err = r.client.Train(t.Context(), phyauth.Training{Device: markupName})
	}
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// send sends a part in real time until it is stopped. The device proves itself at first, and whenever it is asked to.
func (r *room) send(part scenario.Part) (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	var sending sync.WaitGroup
	sending.Go(func() {
		proved := false
		for frame := range r.drawn.Frames(part, scenario.Timeline{Origin: r.origin, Elapsed: time.Since(r.origin)}) {
			time.Sleep(time.Until(frame.Time))
			frame.Receiver = markupReceiver
			response, err := r.client.Authenticate(ctx, markupName, []csi.Frame{frame}, phyauth.Options{})
			if err != nil {
				return
			}
			if verdict := response.GetVerdicts()[0]; part == scenario.Legit && (!proved || verdict.GetNeedsProof()) {
				proved = r.client.Anchor(ctx, markupName, verdict.GetId()) == nil
			}
		}
	})
	stop = func() { cancel(); sending.Wait() }
	r.t.Cleanup(stop)
	return stop
}

// contest sends the impostor until the page shows him, and returns how long after the server it said so.
func (r *room) contest(b *browser) (lag time.Duration) {
	evaluate[bool](b, `window.shownAt = 0, new MutationObserver(() => {
		if (document.querySelector(".verdict .pill")?.textContent === "Contested") window.shownAt ||= Date.now();
	}).observe(document.body, {subtree: true, childList: true}), true`)
	defer r.send(scenario.Impostor)()
	for standing, err := range r.client.WatchStanding(r.t.Context(), markupName) {
		if err != nil {
			r.t.Fatal(err)
		}
		if standing.GetReason() == phyauthv1.StandingReason_STANDING_REASON_CONTESTED {
			break
		}
	}
	said := time.Now()
	b.await(".verdict", "Contested")
	b.await(".verdict", "A second sender is using its name")
	b.await(".sender.alarm", "Rival")
	return time.UnixMilli(evaluate[int64](b, "window.shownAt")).Sub(said)
}

func openConsole(u *user, b *browser, flags ...string) (*process, string) {
	console := u.start("phyauth", append([]string{"console"}, flags...)...)
	address := console.await(`is at (http://127\.0\.0\.1:\S+)\n`)[1]
	b.do(chromedp.Navigate(address))
	return console, address
}

func TestTheConsoleShowsARivalComeAndGo(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for a contest to end")
	}
	b, u := newBrowser(t), newUser(t)
	served := u.serve("--dev", "--data", "data")
	r := newRoom(t, served.address)
	r.send(scenario.Legit)
	storetest.Exec(t, storetest.Location{Dir: u.path("data")}, `BEGIN; UPDATE counters SET revision = revision + 1;
		WITH RECURSIVE numbers (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM numbers WHERE i < 9999)
		INSERT INTO devices (id, name, radio, revision, create_time) SELECT 1000000 + i, 'meter-' || i, radio, counters.revision, create_time FROM numbers, devices, counters;
		COMMIT`)
	console, address := openConsole(u, b)
	b.await(".count", "The worst 100 of 10,000 devices")
	b.do(chromedp.SendKeys(chromedp.CSS("input"), "ONERROR"))
	b.await(".count", "1 device")
	b.await(".rows .name", markupName)
	b.do(chromedp.Click(chromedp.CSS(".rows a")))
	b.await("h1", markupName)
	b.await(".verdict", "Good")
	b.await(".receivers h3", markupReceiver)
	b.await(".proofs", "Proof accepted")
	b.await(".links", "Good link")
	wantText(t, u.run("phyauth", "tracks", markupName, "--json"), `"trust":"TRUST_PROOF"`, `"onAir":true`)
	watcher := u.start("phyauth", "tracks", markupName, "--watch")

	// A busy machine only ever adds to the lag, so the best of three counts.
	for try := 1; ; try++ {
		lag := r.contest(b)
		t.Logf("the page was %v behind the server", lag)
		if lag <= time.Second {
			break
		} else if try == 3 {
			t.Fatal("the page is over a second behind")
		}
		b.await(".verdict", "Good")
	}
	if _, err := r.client.Standing(t.Context(), markupName, "<i>a key</i>"); err != nil {
		t.Fatal(err)
	}
	b.await(".keys", "<i>a key</i>: a second sender")
	if !evaluate[bool](b, `document.querySelector(".sender.alarm canvas").getContext("2d").getImageData(0, 0, 400, 1).data.some(Boolean)`) {
		t.Error("the rival's channel is not drawn")
	}
	if evaluate[bool](b, `document.querySelector("main img, main li i, h3 b") !== null`) {
		t.Error("a name has become markup")
	}
	b.do(chromedp.Click(chromedp.CSS("nav a")))
	b.await(".count", "1 device")
	b.do(chromedp.Click(chromedp.CSS("input")))
	evaluate[bool](b, `document.querySelector("input").select(), document.execCommand("delete")`)
	b.await(".count", "10,000 devices")
	b.await(".rows .row", markupName) // the worst is first
	b.await(".rows .row", "Contested")
	b.await(".filters .good", "1") // it has recovered
	watcher.await(`(?s)contested\): a second sender.*contests\n.*good \(anchored\)`)
	if code := watcher.stop(); code != 0 {
		t.Errorf("SIGTERM gave tracks exit code %d", code)
	}

	b.do(chromedp.Navigate(address + "#device=" + url.QueryEscape(markupName)))
	b.await(".verdict", "Good")
	served.stop()
	b.await("#trouble", "The server is away")
	u.serve("--dev", "--data", "data", "--listen", served.address)
	b.await("#link", "Live")
	b.await(".verdict", "This server has not heard it")
	if code := console.stop(); code != 0 {
		t.Errorf("SIGTERM gave exit code %d", code)
	}
	b.await("#trouble", "The console has stopped")
}

func TestTheConsoleTakesEachDeviceFromItsOwnReplica(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts a browser")
	}
	b, u := newBrowser(t), newUser(t)
	first, second := u.serve("--dev", "--data", "first"), u.serve("--dev", "--data", "second")
	newRoom(t, first.address)
	newRoom(t, second.address).send(scenario.Legit)
	for _, servers := range []string{first.address + "," + second.address, second.address + "," + first.address} {
		openConsole(u, b, "--server", servers)
		b.await(".rows", "Good")
		b.await(".count", "1 device")
	}
}

func TestTheDemoPlaysOnTheConsole(t *testing.T) {
	if testing.Short() {
		t.Skip("it trains five models")
	}
	t.Parallel()
	u := newUser(t)
	u.setenv("TMPDIR", u.dir)
	demo := u.start("phyauth", "demo", "--console")
	wantText(t, u.run("curl", "-s", demo.await(`is at (http://127\.0\.0\.1:\S+)\n`)[1]), "<title>phyauth</title>")
	demo.await(`(?s)key delivered.*key withheld`)
	if code := demo.stop(); code != 0 {
		t.Errorf("SIGTERM gave exit code %d", code)
	}
	if left, err := os.ReadDir(u.dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}
