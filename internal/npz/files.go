package npz

import (
	"archive/zip"
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/phyauth/phyauth/api/csi"
)

// maxFiles bounds the layouts of one recording, each of which holds a file open.
const maxFiles = 256

// File describes one archive of a [FileSet].
type File struct {
	Path   string
	Layout csi.Layout
	Frames int
}

// WriteFiles writes frames of any layouts as a [FileSet] does, replacing files of the same names.
func WriteFiles(path string, frames []csi.Frame) ([]File, error) {
	set := NewFileSet(path)
	defer set.Close()
	for i := range frames {
		if err := set.Add(&frames[i]); err != nil {
			return nil, fmt.Errorf("frame %d: %w", i, err)
		}
	}
	return set.Files(), set.Save()
}

// FileSet writes a recording whose frames may not fit one array, and keeps their values out of
// memory. The commonest layout goes to its path, such as enroll.npz, and the others to enroll-2.npz,
// enroll-3.npz and so on. The same frames always give the same bytes.
type FileSet struct {
	path  string
	parts []*part
}

type part struct {
	*contents
	spool  *os.File
	values *bufio.Writer
}

// NewFileSet returns an empty set, which the caller must close.
func NewFileSet(path string) *FileSet { return &FileSet{path: path} }

// Add adds a frame, and keeps no reference to its values.
func (s *FileSet) Add(frame *csi.Frame) error {
	i := slices.IndexFunc(s.parts, func(p *part) bool { return p.fits(frame) })
	if i < 0 {
		if i = len(s.parts); i == maxFiles {
			return fmt.Errorf("over %d layouts, each of which needs a file; select one source", maxFiles)
		}
		spool, err := s.temporary(0o600)
		if err != nil {
			return err
		}
		s.parts = append(s.parts, &part{newContents(frame), spool, bufio.NewWriterSize(spool, 1<<16)})
	}
	p := s.parts[i]
	if err := p.add(frame); err != nil {
		return err
	}
	_, err := p.values.Write(appendValues(p.values.AvailableBuffer(), frame))
	return err
}

func (s *FileSet) temporary(mode os.FileMode) (*os.File, error) {
	// os.CreateTemp would ignore the umask.
	file, err := os.OpenFile(filepath.Join(filepath.Dir(s.path), ".phyauth-"+rand.Text()), os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	if failure, ok := errors.AsType[*os.PathError](err); ok {
		failure.Path = s.path
	}
	return file, err
}

// Files lists the archives that Save writes.
func (s *FileSet) Files() []File {
	slices.SortStableFunc(s.parts, func(a, b *part) int { return len(b.seconds) - len(a.seconds) })
	files := make([]File, len(s.parts))
	for i, p := range s.parts {
		files[i] = File{Path: s.pathOf(i + 1), Layout: p.layout, Frames: len(p.seconds)}
	}
	return files
}

func (s *FileSet) pathOf(number int) string {
	if number == 1 {
		return s.path
	}
	extension := filepath.Ext(s.path)
	return fmt.Sprintf("%s-%d%s", strings.TrimSuffix(s.path, extension), number, extension)
}

// markOf is the comment of an archive, which tells a further part of a set from a recording that only has such a name.
func markOf(number int) string {
	if number == 1 {
		return ""
	}
	return fmt.Sprintf("part %d of a phyauth recording", number)
}

// Leftovers lists the files that are named as further parts of the set would be. Stale ones were
// written as parts of the set that this one replaces, and the others may be anything.
func (s *FileSet) Leftovers() (stale, others []string) {
	for number := len(s.parts) + 1; number <= maxFiles; number++ {
		path := s.pathOf(number)
		archive, err := zip.OpenReader(path)
		if errors.Is(err, fs.ErrNotExist) {
			break
		}
		if err == nil && archive.Comment == markOf(number) {
			stale = append(stale, path)
		} else {
			others = append(others, path)
		}
		if archive != nil {
			archive.Close()
		}
	}
	return stale, others
}

// Save writes the archives. Each appears whole or not at all. It then removes the stale [FileSet.Leftovers].
func (s *FileSet) Save() error {
	if len(s.parts) == 0 {
		return errors.New("no frames to write")
	}
	for i, file := range s.Files() {
		if err := s.save(s.parts[i], file.Path, markOf(i+1)); err != nil {
			return err
		}
	}
	stale, _ := s.Leftovers()
	for _, path := range stale {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return nil
}

func (s *FileSet) save(p *part, path, comment string) error {
	if err := p.values.Flush(); err != nil {
		return err
	}
	if _, err := p.spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	file, err := s.temporary(0o666)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(p.write(file, comment, p.spool), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// Close removes the set's temporary files.
func (s *FileSet) Close() error {
	var err error
	for _, p := range s.parts {
		err = errors.Join(err, p.spool.Close(), os.Remove(p.spool.Name()))
	}
	s.parts = nil
	return err
}
