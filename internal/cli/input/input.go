// Package input holds the flags and the file reading that all commands which take captures share.
package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/cli/terminal"
)

// file reads the frames of the chosen sender, and counts the others.
type file struct {
	*capture.Reader
	path, sender string
	others       Senders
}

func (f Flags) open(path string, options capture.Options, others Senders) (*file, error) {
	reader, err := capture.Open(path, options)
	if err != nil {
		return nil, err
	}
	return &file{reader, path, f.Sender(), others}, nil
}

func (f *file) next(ctx context.Context, frame *csi.Frame) error {
	for {
		switch err := cmp.Or(ctx.Err(), f.Next(frame)); {
		case err != nil:
			return fmt.Errorf("%s: %w", f.path, err)
		case f.sender == "" || frame.Source == f.sender:
			return nil
		}
		f.others.Count(frame.Source)
	}
}

// nextTimed returns a frame to keep, which has a time. At the end it tells notes of skipped records.
func (f *file) nextTimed(ctx context.Context, notes io.Writer) (frame csi.Frame, err error) {
	switch err = f.next(ctx, &frame); {
	case errors.Is(err, io.EOF):
		NoteSkipped(notes, f.path, f.Skipped())
	case err == nil && frame.Time.IsZero():
		err = fmt.Errorf("%s: %w", f.path, capture.ErrNoTimes)
	}
	return frame, err
}

// Each streams a file's frames to use, which may not keep their values. It returns the finished reader.
func (f Flags) Each(ctx context.Context, path string, options capture.Options, use func(*csi.Frame) error) (*capture.Reader, error) {
	opened, err := f.open(path, options, Senders{})
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	var frame csi.Frame
	for selected := false; ; selected = true {
		switch err := opened.next(ctx, &frame); {
		case errors.Is(err, io.EOF) && selected:
			return opened.Reader, nil
		case errors.Is(err, io.EOF):
			return nil, f.noneSelected(opened.others)
		case err != nil:
			return nil, err
		}
		if err := use(&frame); err != nil {
			return nil, err
		}
	}
}

// Read returns the frames of the files, merged by time. It tells notes of skipped records.
func (f Flags) Read(ctx context.Context, paths []string, notes io.Writer) ([]csi.Frame, error) {
	files, err := f.read(ctx, paths, notes, nil)
	return capture.Merge(files...), err
}

// ReadDevice is [Flags.Read] for the frames of one device. It refuses files with several senders,
// and puts files without dates one after another.
func (f Flags) ReadDevice(ctx context.Context, paths []string, notes io.Writer) ([]csi.Frame, error) {
	return f.readDevice(ctx, paths, notes, nil)
}

// ReadEnrolment is [Flags.ReadDevice], but gives up as soon as a server would take no more.
func (f Flags) ReadEnrolment(ctx context.Context, paths []string, notes io.Writer) ([]csi.Frame, error) {
	count, size := 0, 0
	return f.readDevice(ctx, paths, notes, func(frame *csi.Frame) error {
		if count, size = count+1, size+capture.ValueBytes(frame); count > phyauth.MaxEnrolmentFrames || size > phyauth.MaxEnrolmentBytes {
			return errors.New("a device may enrol 100,000 frames or 1 GiB, and the files hold more; " +
				"`phyauth capture FILE --enroll --device DEVICE --frames N` takes the first N")
		}
		return nil
	})
}

func (f Flags) readDevice(ctx context.Context, paths []string, notes io.Writer, admit func(*csi.Frame) error) ([]csi.Frame, error) {
	files, err := f.read(ctx, paths, notes, admit)
	// Choosing a sender may also bring the frames under a limit.
	if err := cmp.Or(KeepOneSender(files, notes), err); err != nil {
		return nil, err
	}
	return capture.Chain(files...), nil
}

// read returns each file's frames, and with an error those that it had by then. admit may be nil.
func (f Flags) read(ctx context.Context, paths []string, notes io.Writer, admit func(*csi.Frame) error) ([][]csi.Frame, error) {
	files, others, selected := make([][]csi.Frame, len(paths)), Senders{}, 0
	for i, path := range paths {
		opened, err := f.open(path, f.Options(), others)
		if err != nil {
			return nil, err
		}
		for err == nil {
			var frame csi.Frame
			if frame, err = opened.nextTimed(ctx, notes); err == nil {
				files[i], selected = append(files[i], frame), selected+1
				if admit != nil {
					err = admit(&frame)
				}
			}
		}
		opened.Close()
		if !errors.Is(err, io.EOF) {
			return files, err
		}
	}
	if selected == 0 && len(paths) > 0 {
		return nil, f.noneSelected(others)
	}
	return files, nil
}

// NoteSkipped tells the user of a file's skipped records, if it had any.
func NoteSkipped(notes io.Writer, path string, skipped capture.Skipped) {
	if len(skipped) > 0 {
		fmt.Fprintf(notes, "%s: skipped %s\n", terminal.Text(path), terminal.Text(skipped.String()))
	}
}
