package experiments

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/casedir"
	"github.com/phyauth/phyauth/internal/cli/input"
	"github.com/phyauth/phyauth/internal/cli/terminal"
	"github.com/phyauth/phyauth/models/eval"
	"github.com/phyauth/phyauth/models/verify"
)

// fewestSurveyFrames leave a place as many to test as it enrols.
const fewestSurveyFrames = 2 * verify.MinFrames

// readSurvey leaves out, with a note, each place that has too few frames or is a copy of another.
func readSurvey(ctx context.Context, flags input.Flags, files casedir.Survey) (survey eval.Survey, err error) {
	if len(files.Places) == 0 {
		frames, err := flags.Read(ctx, []string{files.Path}, os.Stderr)
		if err != nil {
			return nil, err
		}
		for _, sent := range input.BySender(frames) {
			survey = append(survey, eval.Place{Name: sent[0].Source, Takes: [][]csi.Frame{sent}})
		}
	}
	for _, place := range files.Places {
		takes := make([][]csi.Frame, len(place.Takes))
		for i, path := range place.Takes {
			if takes[i], err = flags.ReadDevice(ctx, []string{path}, os.Stderr); err != nil {
				return nil, fmt.Errorf("place %s: %w", place.Name, err)
			}
		}
		survey = append(survey, eval.Place{Name: place.Name, Takes: takes})
	}
	owners := map[uint64]string{}
	survey = slices.DeleteFunc(survey, func(place eval.Place) bool {
		why := unfit(place, owners)
		if why != "" {
			fmt.Fprintf(os.Stderr, "Left out %s: %s.\n", terminal.Text(place.Name), terminal.Text(why))
		}
		return why != ""
	})
	if len(survey) < 2 {
		return nil, fmt.Errorf("a survey needs two senders with %d frames or more, and %s has %d", fewestSurveyFrames, files.Path, len(survey))
	}
	return survey, nil
}

// unfit says why a place cannot be used, or else notes it as the owner of its frames, by their hashes.
func unfit(place eval.Place, owners map[uint64]string) (why string) {
	if frames := len(place.Takes[0]); frames < fewestSurveyFrames {
		return fmt.Sprintf("it has %d frames, and a place needs %d", frames, fewestSurveyFrames)
	}
	var hashes []uint64
	copied := map[string]int{}
	for _, frame := range slices.Concat(place.Takes...) {
		values, _ := binary.Append(nil, binary.LittleEndian, frame.AppendMagnitudes(nil)) // floats have a fixed size
		hashes = append(hashes, xxhash.Sum64(values))
		if owner, known := owners[hashes[len(hashes)-1]]; known {
			copied[owner]++
		}
	}
	for owner, count := range copied {
		if 2*count > len(hashes) {
			return fmt.Sprintf("%d of its %d frames are those of %s, so the two are one recording", count, len(hashes), owner)
		}
	}
	for _, hash := range hashes {
		owners[hash] = place.Name
	}
	return ""
}
