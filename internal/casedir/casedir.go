// Package casedir finds and writes cases on disk, and finds surveys.
//
// A case is a folder with enroll, legit and impostor files, and optionally malicious and others ones. A part's
// files are named as the part, or as the part followed by a dash and more, with any extension:
// enroll.npz, legit.pcap, impostor-2.csv.
package casedir

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Folder is a case on disk.
type Folder struct {
	Path string
	// Set is the folder that holds it.
	Set                                        string
	Enroll, Legit, Impostor, Malicious, Others []string
}

// Name is the folder's own name.
func (f Folder) Name() string { return baseName(f.Path) }

// SetName is the name of the folder that holds it.
func (f Folder) SetName() string { return filepath.Base(f.Set) }

func baseName(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return filepath.Base(path)
}

// Find returns the cases in and under the given folders, each once.
func Find(roots ...string) ([]Folder, error) {
	var found []Folder
	visited := map[string]bool{}
	for _, root := range roots {
		cases, err := search(root, visited)
		if err != nil {
			return nil, err
		}
		found = append(found, cases...)
		if !visited[resolved(root)] {
			return nil, fmt.Errorf("%s holds no case: a folder with enroll, legit and impostor files, as `phyauth simulate` writes", root)
		}
	}
	return found, nil
}

// search follows links, and notes in visited whether each folder has a case in or under it.
func search(path string, visited map[string]bool) ([]Folder, error) {
	key := resolved(path)
	if _, seen := visited[key]; seen {
		return nil, nil
	}
	visited[key] = false
	folder, subfolders, err := list(path)
	if err != nil {
		return nil, err
	}
	var found []Folder
	if len(folder.files()) > 0 {
		if err := folder.check(); err != nil {
			return nil, err
		}
		found, visited[key] = append(found, folder), true
	}
	for _, subfolder := range subfolders {
		cases, err := search(subfolder, visited)
		if err != nil {
			return nil, err
		}
		found, visited[key] = append(found, cases...), visited[key] || visited[resolved(subfolder)]
	}
	return found, nil
}

// resolved is one spelling for all paths to a folder. A bad path stays as it is, to fail when read.
func resolved(path string) string {
	absolute, _ := filepath.Abs(path)
	target, _ := filepath.EvalSymlinks(absolute)
	return cmp.Or(target, path)
}

func list(path string) (folder Folder, subfolders []string, err error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return Folder{}, nil, err
	}
	absolute, err := filepath.Abs(path)
	folder = Folder{Path: path, Set: filepath.Dir(absolute)}
	parts := map[string]*[]string{"enroll": &folder.Enroll, "legit": &folder.Legit, "impostor": &folder.Impostor, "malicious": &folder.Malicious, "others": &folder.Others}
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		if info, statErr := os.Stat(child); statErr == nil && info.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			subfolders = append(subfolders, child)
		} else if files := parts[PartOf(child)]; files != nil {
			*files = append(*files, child)
		}
	}
	return folder, subfolders, err
}

// PartOf returns the part of a case that a file's name would make it, as "legit" for legit-2.pcap.
func PartOf(path string) string {
	part, _, _ := strings.Cut(stem(path), "-")
	return part
}

// stem leaves out the extension of a file's format, and that of its packing.
func stem(path string) string {
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".gz")
	return strings.TrimSuffix(name, filepath.Ext(name))
}

func (f Folder) files() []string {
	return slices.Concat(f.Enroll, f.Legit, f.Impostor, f.Malicious, f.Others)
}

func (f Folder) check() error {
	for i, files := range [][]string{f.Enroll, f.Legit, f.Impostor} {
		if len(files) == 0 {
			part := []string{"enroll", "legit", "impostor"}[i]
			return fmt.Errorf("%s has no %s file, such as %[2]s.npz; a case needs enroll, legit and impostor", f.Path, part)
		}
	}
	byStem := map[string]string{}
	for _, file := range f.files() {
		if other, twice := byStem[stem(file)]; twice {
			return fmt.Errorf("%s and %s may be one recording twice; remove one, or rename it with a suffix such as -2", other, file)
		}
		byStem[stem(file)] = file
	}
	return nil
}
