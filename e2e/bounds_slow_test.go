//go:build slow && linux

package e2e

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"maps"
	"math/cmplx"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/phyauthtest"
	"github.com/phyauth/phyauth/internal/storetest"
)

const (
	boundedCacheMiB = 64
	// promisedMiB is the bound of docs/operations.md.
	promisedMiB = boundedCacheMiB*3/2 + 200
	// Time is capped as the server's CPU time, which other work on the machine hardly changes.
	mostCPUSeconds = 20
	clones         = 20
)

// bounded is a server with a small cache, and clones of one trained device.
type bounded struct {
	*user
	pid    int
	client *phyauth.Client
	auth   phyauthv1.AuthServiceClient
	names  atomic.Int32
}

func TestLegalInputKeepsTheServerWithinItsBound(t *testing.T) {
	u := newUser(t)
	running := u.serve("--dev", "--data", "data", "--cache-mib", fmt.Sprint(boundedCacheMiB))
	b := &bounded{user: u, pid: running.command.Process.Pid, client: phyauthtest.Dial(t, running.address)}
	b.auth = phyauthv1.NewAuthServiceClient(b.client.Conn())
	enrolSender(t, b.client, "bob", drawRoom(t))
	storetest.Clone(t, storetest.Location{Dir: u.path("data")}, "bob", clones)
	b.writeMillionSenders(t)

	loads := map[string]func(*testing.T){
		"a large enrolment": b.trainLargeEnrolment, "a growing recording": b.growRecording, "growing live sessions": b.growLiveSessions,
		"ever new layouts": b.sendNewLayouts, "layouts in turn": b.sendLayoutsInTurn, "large requests": b.sendLargeRequests,
		"a million senders": b.authenticateMillionSenders, "invisible names": b.enrolInvisibleNames,
	}
	for _, name := range slices.Sorted(maps.Keys(loads)) {
		t.Run(name, func(t *testing.T) { b.watch(t, mostCPUSeconds); loads[name](t) })
	}
	t.Run("all at once", func(t *testing.T) {
		b.watch(t, 3*mostCPUSeconds)
		var all sync.WaitGroup
		for name, load := range loads {
			all.Go(func() { t.Run(name, load) })
		}
		all.Wait()
	})
}

// watch checks the server's peak memory and its CPU time as the test ends.
func (b *bounded) watch(t *testing.T, seconds float64) {
	read := func(name string) []byte {
		content, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", b.pid, name))
		wantNoError(t, err)
		return content
	}
	cpu := func() float64 {
		stat := read("stat")
		return (findNumber(t, stat, `\)(?: \S+){11} (\d+)`) + findNumber(t, stat, `\)(?: \S+){12} (\d+)`)) / 100
	}
	wantNoError(t, os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", b.pid), []byte("5"), 0)) // resets the peak
	before := cpu()
	t.Cleanup(func() {
		peak, used := findNumber(t, read("status"), `VmHWM:\s+(\d+) kB`)/1024, cpu()-before
		if t.Logf("the server took %.0f MiB and %.1f s of CPU", peak, used); peak > promisedMiB || used > seconds {
			t.Errorf("the caps are %d MiB and %.0f s", promisedMiB, seconds)
		}
	})
}

// strangerFrame is a channel of two paths, which are drawn anew for each stream.
func strangerFrame(tx, rx, tones int) *phyauthv1.Frame {
	frame := &phyauthv1.Frame{Tx: uint32(tx), Rx: uint32(rx), IqInt16: make([]byte, 0, 4*tx*rx*tones)}
	for range tx * rx {
		echo, turn := cmplx.Rect(5000, 7*rand.Float64()), cmplx.Rect(1, (5+20*rand.Float64())/float64(tones))
		for range tones {
			echo *= turn
			frame.IqInt16 = binary.LittleEndian.AppendUint32(frame.IqInt16, uint32(uint16(int16(8000+real(echo))))|uint32(int16(imag(echo)))<<16)
		}
	}
	return frame
}

func (b *bounded) trainLargeEnrolment(t *testing.T) {
	name, frames := fmt.Sprint("large-", b.names.Add(1)), make([]csi.Frame, 200<<20/(8*4*4*484))
	for i := range frames {
		wantNoError(t, frames[i].SetProto(strangerFrame(4, 4, 484), csi.WiFi))
		frames[i].IQ[0] += 0.5 // so that it is stored as floats
		frames[i].Receiver = name
	}
	_, err := b.client.Enroll(t.Context(), phyauth.Enrolment{Device: name, Frames: frames})
	wantNoError(t, err)
	_, err = b.client.Train(t.Context(), phyauth.Training{Device: name})
	wantNoError(t, err)
}

// stream sends requests on one stream, and returns the messages of its errors.
func (b *bounded) stream(t *testing.T, count int, request func(i int) *phyauthv1.AuthenticateRequest) (refusals string) {
	stream, err := b.auth.AuthenticateStream(t.Context())
	wantNoError(t, err)
	for i := range count {
		wantNoError(t, stream.Send(request(i)))
		response, err := stream.Recv()
		wantNoError(t, err)
		refusals += response.GetError().GetMessage()
	}
	wantNoError(t, stream.CloseSend())
	return refusals
}

func (b *bounded) atNewReceivers(t *testing.T, recorded bool) string {
	return b.stream(t, clones*8, func(i int) *phyauthv1.AuthenticateRequest {
		return &phyauthv1.AuthenticateRequest{
			DeviceId: storetest.CloneName(i % clones), ReceiverId: fmt.Sprint("ap-", i/clones), Recorded: recorded,
			Frames: []*phyauthv1.Frame{strangerFrame(2, 4, 1992), strangerFrame(2, 4, 1992)},
		}
	})
}

func (b *bounded) growRecording(t *testing.T) {
	wantText(t, b.atNewReceivers(t, true), "a quarter of the server's cache")
}

func (b *bounded) growLiveSessions(t *testing.T) { b.atNewReceivers(t, false) }

func (b *bounded) sendNewLayouts(t *testing.T) {
	frames := make([]*phyauthv1.Frame, 8000)
	for i := range frames {
		frames[i] = strangerFrame(1, 1, 1992)
		frames[i].SpacingHz = 78125 + rand.Float64()
	}
	request := func(frames []*phyauthv1.Frame) *phyauthv1.AuthenticateRequest {
		return &phyauthv1.AuthenticateRequest{DeviceId: "bob", Frames: frames}
	}
	wantText(t, b.stream(t, 1, func(int) *phyauthv1.AuthenticateRequest { return request(frames) }), "layouts")
	wantText(t, b.stream(t, 1, func(int) *phyauthv1.AuthenticateRequest { return request(frames[:100]) }), "layouts")
	wantText(t, b.stream(t, 400, func(i int) *phyauthv1.AuthenticateRequest { return request(frames[i : i+1]) }), "new layouts")
}

// sendLayoutsInTurn changes the layout at each frame, among as many as a request may have.
func (b *bounded) sendLayoutsInTurn(t *testing.T) {
	for _, size := range []struct{ frames, rx, tones, layouts int }{{4000, 1, 52, 64}, {100_000, 1, 52, 8}, {8000, 4, 484, 8}} {
		frames := make([]*phyauthv1.Frame, size.frames)
		for i := range frames {
			frames[i] = strangerFrame(1, size.rx, size.tones+i%size.layouts)
		}
		b.awaitJudged(t, &phyauthv1.AuthenticateRequest{DeviceId: storetest.CloneName(0), Frames: frames})
	}
}

// awaitJudged sends a request again while other loads use up a budget.
func (b *bounded) awaitJudged(t *testing.T, request *phyauthv1.AuthenticateRequest) {
	eventually(t, "a request to be judged", func() bool {
		refusal := b.stream(t, 1, func(int) *phyauthv1.AuthenticateRequest { return request })
		if refusal != "" {
			wantText(t, refusal, "retry later")
			time.Sleep(time.Second)
		}
		return refusal == ""
	})
}

func (b *bounded) sendLargeRequests(t *testing.T) {
	request := &phyauthv1.AuthenticateRequest{DeviceId: storetest.CloneName(1), RequestId: "one"}
	for range 63 << 20 / (4 * 4 * 4 * 484) {
		request.Frames = append(request.Frames, strangerFrame(4, 4, 484))
	}
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() {
			if _, err := b.auth.Authenticate(t.Context(), request); err != nil && (apierror.ReasonOf(err) != apierror.Overloaded || !strings.Contains(err.Error(), "limit of")) {
				t.Error(err)
			}
			if _, err := b.client.Standing(t.Context(), "bob", strings.Repeat("x", 63<<20)); err == nil {
				t.Error("a purpose of 63 MiB was taken")
			}
		})
	}
	calls.Wait()
	b.awaitJudged(t, request)
}

func (b *bounded) writeMillionSenders(t *testing.T) {
	file, err := os.Create(b.path("senders.csv"))
	wantNoError(t, err)
	defer file.Close()
	table := bufio.NewWriter(file)
	fmt.Fprintln(table, "time,source,amp_0,amp_1,amp_2,amp_3")
	for i := range 1_000_000 {
		fmt.Fprintf(table, "%.2f,sender-%d,%.3f,%.3f,%.3f,%.3f\n", 2e9+float64(i)/100, i, 10+rand.Float64(), 11+rand.Float64(), 12+rand.Float64(), 13+rand.Float64())
	}
	wantNoError(t, table.Flush())
}

func (b *bounded) authenticateMillionSenders(t *testing.T) {
	command := b.command(t.Context(), "phyauth", "authenticate", "bob", "senders.csv")
	var summary, complaints strings.Builder
	command.Stdout, command.Stderr = &summary, &complaints
	wantNoError(t, command.Start())
	// The peak that the kernel reports at the end would include this process's.
	var peak float64
	for ended := false; !ended; time.Sleep(20 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid))
		if ended = !strings.Contains(string(status), "VmHWM"); !ended {
			peak = findNumber(t, status, `VmHWM:\s+(\d+) kB`) / 1024
		}
	}
	if err := command.Wait(); err != nil {
		wantText(t, complaints.String(), "send this device's recording again later") // the other loads may fill a budget
		return
	}
	wantText(t, summary.String(), "1000000 frames", "(other senders)")
	rows := strings.Count(summary.String(), "\n")
	if t.Logf("authenticate took %.0f MiB and printed %d rows", peak, rows); peak > promisedMiB || rows > 2000 {
		t.Error("that is too much")
	}
}

func (b *bounded) enrolInvisibleNames(t *testing.T) {
	for _, name := range []string{"b\u200bob", "\u202ebob", "b\u2028ob"} {
		_, err := b.client.Enroll(t.Context(), phyauth.Enrolment{Device: name, Frames: []csi.Frame{{Amplitude: []float32{1, 2}}}})
		wantReason(t, err, apierror.InvalidRequest, "invisible")
	}
}
