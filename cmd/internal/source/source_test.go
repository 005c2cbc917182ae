//go:build unix

package source_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"go.uber.org/goleak"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/record"
	"github.com/phyauth/phyauth/cmd/internal/source"
	ct "github.com/phyauth/phyauth/internal/capturetest"
	"github.com/phyauth/phyauth/internal/dot11"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	legacy = dot11.PlanOf(dot11.Legacy, 20).Used
	ax     = ct.AX{PHY: dot11.HT, Megahertz: 20}
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// opened is a source that is being read in the background.
type opened struct {
	*source.Source
	t       *testing.T
	frames  chan csi.Frame
	skips   chan string
	notices chan string
	err     error
}

func open(t *testing.T, name string, options source.Options) *opened {
	t.Helper()
	o := &opened{t: t, frames: make(chan csi.Frame, 100), skips: make(chan string, 1000), notices: make(chan string, 100)}
	options.Notify = func(notice string) { o.notices <- notice }
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute) // a hang fails the test
	t.Cleanup(cancel)
	var err error
	o.Source, err = source.Open(ctx, name, options)
	check(t, err)
	go func() {
		defer close(o.frames)
		defer close(o.skips)
		defer close(o.notices)
		for o.err == nil {
			var frame csi.Frame
			if err := o.Next(&frame); err == nil {
				o.frames <- frame
			} else if skip, ok := errors.AsType[*record.Skip](err); ok {
				o.skips <- skip.Reason
			} else {
				o.err = err
			}
		}
	}()
	return o
}

// want checks the values and sources of the next frames, and that only live ones have a date.
func (o *opened) want(live bool, frames ...csi.Frame) {
	o.t.Helper()
	for i, want := range frames {
		got, ok := <-o.frames
		if !ok {
			o.t.Fatalf("frame %d: %v", i, o.err)
		}
		if !slices.Equal(got.IQ, want.IQ) || got.Source != want.Source || o.Recorded() == live || csi.IsWallClock(got.Time) != live {
			o.t.Fatalf("frame %d is %s from %q at %v, recorded %t", i, got.Shape(), got.Source, got.Time, o.Recorded())
		}
	}
}

func (o *opened) wantEnd(want error) {
	o.t.Helper()
	if _, more := <-o.frames; more || !errors.Is(o.err, want) {
		o.t.Fatalf("more frames: %t, error %v", more, o.err)
	}
}

func await(t *testing.T, texts <-chan string, part string) string {
	t.Helper()
	for text := range texts {
		if strings.Contains(text, part) {
			return text
		}
	}
	t.Fatalf("never told of %q", part)
	return ""
}

func TestAFinishedFileIsARecording(t *testing.T) {
	path, frames := filepath.Join(t.TempDir(), "log"), ct.Frames(ax.Layout(1, 2), 3, 1)
	check(t, os.WriteFile(path, ct.File(frames, ax.Encode), 0o600))
	file := open(t, path, source.Options{})
	file.want(false, frames...)
	file.wantEnd(io.EOF)
	if _, err := source.Open(t.Context(), path, source.Options{Pipe: source.Live}); err == nil {
		t.Error("a file was opened as live")
	}
}

func TestAGrowingFileGivesOnlyWhatIsAdded(t *testing.T) {
	path, frames := filepath.Join(t.TempDir(), "log"), ct.Frames(ax.Layout(1, 2), 400, 1)
	check(t, os.WriteFile(path, ax.Encode(&frames[0]), 0o600))
	growing := open(t, path, source.Options{Follow: true})
	await(t, growing.skips, "in the file already")

	// Frames that are added before the reader has found the end are old ones too.
	addUntilOneIsLive := func() {
		log, err := os.OpenFile(path, os.O_APPEND|os.O_WRONLY, 0)
		check(t, err)
		defer log.Close()
		for {
			frames = frames[1:]
			for half := range slices.Chunk(ax.Encode(&frames[0]), 400) {
				time.Sleep(15 * time.Millisecond)
				_, err := log.Write(half)
				check(t, err)
			}
			select {
			case got := <-growing.frames:
				growing.frames <- got
				growing.want(true, frames[0])
				return
			case reason := <-growing.skips:
				if !strings.Contains(reason, "already") {
					t.Fatal(reason)
				}
			}
		}
	}
	addUntilOneIsLive()
	check(t, os.Truncate(path, 0))
	await(t, growing.notices, "emptied or replaced")
	addUntilOneIsLive()
	growing.Close()
	growing.wantEnd(context.Canceled)
}

func namedPipe(t *testing.T, options source.Options) (*opened, *os.File) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pipe")
	check(t, syscall.Mkfifo(path, 0o600))
	reading := open(t, path, options)
	writer, err := os.OpenFile(path, os.O_WRONLY, 0)
	check(t, err)
	t.Cleanup(func() { writer.Close() })
	return reading, writer
}

func TestARecordingThroughAPipeIsNotRestamped(t *testing.T) {
	frames := ct.Frames(ax.Layout(1, 2), 3, 1)
	frames[1].Time, frames[2].Time = frames[0].Time.Add(10*time.Minute), frames[0].Time.Add(11*time.Minute)
	reading, writer := namedPipe(t, source.Options{})
	_, err := writer.Write(ct.File(frames, ax.Encode))
	check(t, err)
	reading.want(false, frames...)
	writer.Close()
	reading.wantEnd(io.EOF)
}

func TestFreshPacketsThroughAPipeAreLiveAtOnce(t *testing.T) {
	frame := ct.Frames(dot11.Layout(1, 1, legacy), 1, 1)[0]
	frame.Time = time.Now()
	packet := ct.Pcap{}.Of(ct.Nexmon{Chip: ct.BCM43455c0, Tones: 64})(&frame)
	reading, writer := namedPipe(t, source.Options{})
	_, err := writer.Write(slices.Concat(ct.Pcap{}.Header(), packet, packet))
	check(t, err)
	reading.want(true, frame, frame)
	reading.Close()
	reading.wantEnd(context.Canceled)
}

func TestEveryDatagramFormatOnOnePort(t *testing.T) {
	socket := open(t, "udp://127.0.0.1:0", source.Options{})
	sender, err := net.Dial("udp", strings.TrimPrefix(await(t, socket.notices, "listening on"), "listening on "))
	check(t, err)
	defer sender.Close()
	intel, cores := ct.Frames(ax.Layout(2, 2), 1, 1)[0], ct.Frames(dot11.Layout(1, 1, legacy), 1, 2)[0]
	sounding := ct.Frames(csi.Layout{Radio: csi.NR, Tx: 4, Rx: 32, Subcarriers: dot11.Span(0, 103), SpacingHz: csi.BlockSpacingHz}, 1, 3)[0]
	sounding.Source = "rnti-0x4601"
	pico := ct.PicoScenes{Frame: 1, RxSBasic: 3, CSI: 4, Device: ct.AX210, AX: ax}
	for _, datagram := range slices.Concat(
		ct.PicoScenesPieces(pico.Encode(&intel), 10000, 500), [][]byte{{}, ax.Encode(&intel), ct.FAPI{Header: true}.Encode(&sounding)},
		ct.Nexmon{Chip: ct.BCM4366c0, Tones: 64}.Datagrams(&cores), // no later datagram ends this frame
	) {
		_, err := sender.Write(datagram)
		check(t, err)
	}
	socket.want(true, intel, intel, sounding, cores)
	await(t, socket.skips, "without CSI")
	socket.Close()
	socket.wantEnd(context.Canceled)
}

func TestFeitCSIIsStartedAndStopped(t *testing.T) {
	tool, err := net.ListenPacket("udp", "127.0.0.1:0")
	check(t, err)
	defer tool.Close()
	check(t, tool.SetDeadline(time.Now().Add(time.Minute)))
	wantCommand := func(want string) net.Addr {
		command := make([]byte, 1024)
		n, from, err := tool.ReadFrom(command)
		if err != nil || string(command[:n]) != want {
			t.Fatalf("got %q, error %v", command[:n], err)
		}
		return from
	}
	measuring, frame := open(t, "feitcsi://"+tool.LocalAddr().String(), source.Options{FeitCSI: "--frequency 2412"}), ct.Frames(ax.Layout(1, 2), 1, 1)[0]
	_, err = tool.WriteTo(ax.Encode(&frame), wantCommand("feitcsi --mode measure --frequency 2412"))
	check(t, err)
	measuring.want(true, frame)
	measuring.Close()
	wantCommand("stop")
}

func TestASerialPortIsReadAndWaitedFor(t *testing.T) {
	link, frames := filepath.Join(t.TempDir(), "ttyUSB0"), ct.Frames(dot11.Layout(1, 1, legacy), 4, 1)
	plugIn := func() *os.File {
		board, port, err := pty.Open()
		check(t, err)
		t.Cleanup(func() { board.Close() })
		check(t, errors.Join(os.Symlink(port.Name(), link), port.Close()))
		return board
	}
	board := plugIn()
	console := open(t, link, source.Options{})
	_, err := board.Write(slices.Repeat([]byte("\xf8\x80\n"), 100))
	check(t, err)
	await(t, console.notices, "baud rate is 921600")
	_, err = board.Write(ct.File(frames[:2], ct.LegacyESP32.Encode))
	check(t, err)
	console.want(true, frames[:2]...)

	check(t, errors.Join(os.Remove(link), board.Close()))
	await(t, console.notices, "waiting for it")
	board = plugIn()
	await(t, console.notices, "is back")
	_, err = board.Write(ct.File(frames[2:], ct.LegacyESP32.Encode))
	check(t, err)
	console.want(true, frames[2:]...)
	console.Close()
	console.wantEnd(context.Canceled)
}

func TestBadNamesSayWhatToGive(t *testing.T) {
	for name, hint := range map[string]string{
		"tcp://127.0.0.1:1": "give a path", "udp://127.0.0.1:port": "udp://:PORT", "feitcsi://127.0.0.1": "--feitcsi",
		"serial:" + filepath.Join(t.TempDir(), "none"): "check its name", "simulator://127.0.0.1": "HOST:PORT/SCENARIO",
		"simulator://127.0.0.1:1/x?part=all": `the part "all"`, filepath.Join(t.TempDir(), "none"): "no such file",
	} {
		if _, err := source.Open(t.Context(), name, source.Options{}); err == nil || !strings.Contains(err.Error(), hint) {
			t.Errorf("%s: error %v, want %q", name, err, hint)
		}
	}
}
