package casedir

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/npz"
	"github.com/phyauth/phyauth/models/eval"
)

// Origin says what made a case, and so that it can be made again.
type Origin struct {
	Scenario string            `json:"scenario"`
	Seed     uint64            `json:"seed"`
	Settings map[string]string `json:"settings"`
}

const manifestName = "scenario.json"

// manifest tells simulated files from recordings that a user has put beside them, or in their place.
type manifest struct {
	Origin
	Checksums map[string]uint32 `json:"crc32"`
}

// Write stores a simulated case as .npz files, with its origin as JSON beside them. It replaces the
// files of an earlier simulated case, and no other.
func Write(path string, c eval.Case, origin Origin) ([]npz.File, error) {
	if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, err
	}
	if err := removeSimulated(path); err != nil {
		return nil, err
	}
	var written []npz.File
	type part struct {
		name   string
		frames []csi.Frame
	}
	parts := []part{{"enroll", c.Enroll}, {"legit", c.Legit}, {"impostor", c.Impostor}, {"malicious", c.Malicious}}
	for i, frames := range c.Others {
		parts = append(parts, part{fmt.Sprintf("others-sender%d", i+1), frames})
	}
	for _, part := range parts {
		if len(part.frames) == 0 {
			continue
		}
		files, err := npz.WriteFiles(filepath.Join(path, part.name+".npz"), part.frames)
		if err != nil {
			return nil, err
		}
		written = append(written, files...)
	}
	return written, writeManifest(path, origin, written)
}

func writeManifest(path string, origin Origin, files []npz.File) (err error) {
	record := manifest{origin, map[string]uint32{}}
	for _, file := range files {
		if record.Checksums[filepath.Base(file.Path)], err = checksum(file.Path); err != nil {
			return err
		}
	}
	text, err := json.MarshalIndent(record, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(path, manifestName), append(text, '\n'), 0o666)
}

// removeSimulated removes all the files of a case, or none if any was not simulated.
func removeSimulated(path string) error {
	const foreign = "%s was not simulated, and is left as it is; choose another folder"
	old, _, err := list(path)
	if err != nil {
		return err
	}
	var record manifest
	text, err := os.ReadFile(filepath.Join(path, manifestName))
	if !errors.Is(err, fs.ErrNotExist) && (json.Unmarshal(text, &record) != nil || record.Checksums == nil) {
		return fmt.Errorf(foreign, filepath.Join(path, manifestName))
	}
	for _, file := range old.files() {
		want, listed := record.Checksums[filepath.Base(file)]
		if got, err := checksum(file); !listed || err != nil || got != want {
			return fmt.Errorf(foreign, file)
		}
	}
	for _, file := range old.files() {
		if err := os.Remove(file); err != nil {
			return err
		}
	}
	return nil
}

func checksum(path string) (uint32, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	sum := crc32.NewIEEE()
	_, err = io.Copy(sum, file)
	return sum.Sum32(), err
}
