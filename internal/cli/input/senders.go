package input

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/cli/terminal"
)

// KeepOneSender refuses recordings with several senders, and lists them. From a recording with
// addresses it removes the frames that have none, which are acknowledgements from anybody.
func KeepOneSender(recordings [][]csi.Frame, notes io.Writer) error {
	senders := Senders{}
	for _, frames := range recordings {
		for i := range frames {
			senders[frames[i].Source]++
		}
	}
	if named := len(senders) - min(senders[""], 1); named > 1 {
		return fmt.Errorf("the frames come from %d senders; choose the device's with --source:%s", named, senders)
	}
	for i, frames := range recordings {
		if slices.ContainsFunc(frames, func(frame csi.Frame) bool { return frame.Source != "" }) {
			recordings[i] = slices.DeleteFunc(frames, func(frame csi.Frame) bool { return frame.Source == "" })
			if left := len(frames) - len(recordings[i]); left > 0 {
				fmt.Fprintf(notes, "Left out %d frames that name no sender.\n", left)
			}
		}
	}
	return nil
}

func (f Flags) noneSelected(senders Senders) error {
	return fmt.Errorf("no frame comes from %q; give --source one of these senders, or leave it out:%s", f.Source, senders)
}

// Senders counts frames by their source address, which may be empty.
type Senders map[string]int

// Count counts a frame, and returns the name that it is counted under. Senders past the first thousand share one.
func (s Senders) Count(source string) string {
	if len(s) >= 1000 && s[source] == 0 {
		source = "(other senders)"
	}
	s[source]++
	return source
}

// String lists the busiest senders, each on a new line.
func (s Senders) String() string {
	const most = 20
	busiest := slices.SortedFunc(maps.Keys(s), func(a, b string) int { return cmp.Or(s[b]-s[a], strings.Compare(a, b)) })
	var list strings.Builder
	for _, source := range busiest[:min(len(s), most)] {
		fmt.Fprintf(&list, "\n  %-17s  %d frames", cmp.Or(terminal.Text(source), "(no address)"), s[source])
	}
	if len(s) > most {
		fmt.Fprintf(&list, "\n  and %d more", len(s)-most)
	}
	return list.String()
}

// ReadSenders returns the frames of each sender of each file.
func (f Flags) ReadSenders(ctx context.Context, paths []string) (senders [][]csi.Frame, err error) {
	for _, path := range paths {
		frames, err := f.Read(ctx, []string{path}, os.Stderr)
		if err != nil {
			return nil, err
		}
		senders = append(senders, BySender(frames)...)
	}
	return senders, nil
}

// BySender splits a recording by address. Where frames have addresses, those without are anybody's, and are left out.
func BySender(frames []csi.Frame) (senders [][]csi.Frame) {
	byAddress := map[string][]csi.Frame{}
	for _, frame := range frames {
		byAddress[frame.Source] = append(byAddress[frame.Source], frame)
	}
	if len(byAddress) > 1 {
		delete(byAddress, "")
	}
	for _, address := range slices.Sorted(maps.Keys(byAddress)) {
		senders = append(senders, byAddress[address])
	}
	return senders
}
