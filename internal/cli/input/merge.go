package input

import (
	"context"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
)

// readAheadBytes is shared by the files. A frame that is out of order by over half of its file's
// share may stay out of order.
const readAheadBytes = 64 << 20

// FileFrame is a frame, with the place of its file among the paths.
type FileFrame struct {
	Frame csi.Frame
	File  int
}

// Merge orders the frames of files by time, in bounded memory, to go to a server under a known device's name.
// Frames of the same time keep their order. Where nothing names the radio they leave it open, as
// [capture.Assumed.Clear] does, so that the device's applies. An error ends the sequence.
func (f Flags) Merge(ctx context.Context, paths []string, notes io.Writer) iter.Seq2[FileFrame, error] {
	return func(yield func(FileFrame, error) bool) {
		if err := f.merge(ctx, paths, notes, func(claim FileFrame) bool { return yield(claim, nil) }); err != nil {
			yield(FileFrame{}, err)
		}
	}
}

func (f Flags) merge(ctx context.Context, paths []string, notes io.Writer, yield func(FileFrame) bool) error {
	files, others := make([]sorter, len(paths)), Senders{}
	options := f.Options()
	options.OpenGrid = true
	for i, path := range paths {
		opened, err := f.open(path, options, others)
		if err != nil {
			return err
		}
		defer opened.Close()
		files[i] = sorter{file: opened, budget: readAheadBytes / len(paths)}
	}
	for first := true; ; first = false {
		oldest := -1
		for i := range files {
			if err := files[i].fill(ctx, notes); err != nil {
				return err
			}
			if len(files[i].held) > 0 && (oldest < 0 || files[i].held[0].Time.Before(files[oldest].held[0].Time)) {
				oldest = i
			}
		}
		if oldest < 0 && first {
			return f.noneSelected(others)
		}
		if oldest < 0 || !yield(FileFrame{files[oldest].take(), oldest}) {
			return nil
		}
	}
}

// sorter holds the next frames of a file, oldest first.
type sorter struct {
	file         *file
	held         []csi.Frame
	size, budget int
	ended        bool
}

// fill reads on once half of what was held is gone.
func (s *sorter) fill(ctx context.Context, notes io.Writer) error {
	if s.ended || s.size > s.budget/2 {
		return nil
	}
	for s.size <= s.budget && !s.ended {
		frame, err := s.file.nextTimed(ctx, notes)
		if s.ended = errors.Is(err, io.EOF); s.ended {
			break
		} else if err != nil {
			return err
		}
		s.file.Assumed().Clear(&frame)
		s.held, s.size = append(s.held, frame), s.size+heldBytes(&frame)
	}
	slices.SortStableFunc(s.held, func(a, b csi.Frame) int { return a.Time.Compare(b.Time) })
	return nil
}

func (s *sorter) take() csi.Frame {
	frame := s.held[0]
	s.held[0] = csi.Frame{}
	s.held, s.size = s.held[1:], s.size-heldBytes(&frame)
	return frame
}

func heldBytes(frame *csi.Frame) int {
	const fields = 640 // with the list's room to grow
	return fields + capture.ValueBytes(frame)
}
