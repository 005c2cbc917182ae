// Package forward sends the frames of a source to a phyauth server.
//
// Live frames pass through a bounded queue that drops its oldest, so that neither a slow server nor
// an absent one stalls the capture. A recording is never dropped from: it waits, or fails.
package forward

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/clients/capture/record"
	"github.com/phyauth/phyauth/clients/phyauth"
)

// Source gives frames, as those of package source do.
type Source interface {
	// Next fills a frame. A *[record.Skip] is counted, and any other error ends the run.
	Next(frame *csi.Frame) error
	// Recorded is asked after the first frame.
	Recorded() bool
	// Close makes Next return, from any goroutine.
	Close()
}

// Config says what frames claim, and who is told of them. Every field is optional.
type Config struct {
	// Device is what every frame claims to be. Without it, each claims its sender's address.
	Device string
	// Sender is the only address whose frames are taken.
	Sender string
	// Receiver names the access point or gNB that measures the frames.
	Receiver string
	// Limit ends the run after so many frames.
	Limit int
	// Options say how frames are judged. Whether they are recorded is for their source to say.
	Options phyauth.Options
	// Check sees each frame that is taken. Its error ends the run.
	Check func(*csi.Frame) error
	// Other sees each frame that is not Sender's.
	Other func(*csi.Frame)
	// Judged is told of each request's verdicts, from one goroutine.
	Judged func([]Result)
	// Notify is told of events in a sentence each, from any goroutine.
	Notify func(string)
}

// Result is the verdict of one frame.
type Result struct {
	Device string
	// Frame has no values.
	Frame   *csi.Frame
	Verdict *phyauthv1.Verdict
}

// Forwarder runs once, to authenticate or to collect.
type Forwarder struct {
	counter
	config  Config
	source  Source
	taken   int
	unnamed sync.Once
}

// New returns a forwarder.
func New(from Source, config Config) *Forwarder {
	return &Forwarder{counter: counter{totals: Totals{Devices: map[string]Outcomes{}}}, config: config, source: from}
}

func (f *Forwarder) notify(format string, args ...any) {
	if f.config.Notify != nil {
		f.config.Notify(fmt.Sprintf(format, args...))
	}
}

// next returns the next frame of the chosen sender. The end of the source's context is an io.EOF too.
func (f *Forwarder) next() (csi.Frame, error) {
	for f.config.Limit == 0 || f.taken < f.config.Limit {
		var frame csi.Frame
		err := f.source.Next(&frame)
		if skip, ok := errors.AsType[*record.Skip](err); ok {
			f.skipped(skip)
			continue
		}
		if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
			break
		} else if err != nil {
			return frame, err
		}
		chosen := f.config.Sender == "" || frame.Source == f.config.Sender
		f.update(func(t *Totals) {
			if t.Read++; !chosen {
				t.Ignored++
			}
		})
		capture.SetReceiver(&frame, f.config.Receiver)
		if chosen {
			f.taken++
			if f.config.Check != nil {
				err = f.config.Check(&frame)
			}
			return frame, err
		}
		if f.config.Other != nil {
			f.config.Other(&frame)
		}
	}
	return csi.Frame{}, io.EOF
}

func (f *Forwarder) skipped(skip *record.Skip) {
	var isNew bool
	f.update(func(t *Totals) {
		reasons := len(t.Skipped)
		t.Skipped.Add(skip)
		isNew = len(t.Skipped) > reasons
	})
	if isNew {
		f.notify("Skipping: %s.", skip)
	}
}

// Collect gathers frames to enrol, until the source ends or a server would take no more. A live
// source is left as soon as a second sender shows that the frames cannot be one device's.
// The end of ctx completes a live capture, but abandons a recording.
func (f *Forwarder) Collect(ctx context.Context) ([]csi.Frame, error) {
	var frames []csi.Frame
	var sender string
	defer context.AfterFunc(ctx, f.source.Close)()
	for size := 0; ; {
		frame, err := f.next()
		switch {
		case ctx.Err() != nil && len(frames) > 0 && f.source.Recorded():
			return nil, fmt.Errorf("stopped in the middle of the recording: %w", ctx.Err())
		case errors.Is(err, io.EOF):
			return frames, nil
		case err != nil:
			return nil, err
		}
		if size += capture.ValueBytes(&frame); len(frames) == phyauth.MaxEnrolmentFrames || size > phyauth.MaxEnrolmentBytes {
			if f.source.Recorded() {
				return nil, errors.New("a device may enrol 100,000 frames or 1 GiB, and the recording holds more; pass --frames")
			}
			f.notify("That is as much as a device may enrol.")
			return frames, nil
		}
		frames = append(frames, frame)
		if sender == "" {
			sender = frame.Source
		} else if frame.Source != "" && frame.Source != sender && !f.source.Recorded() {
			return frames, nil
		}
	}
}
