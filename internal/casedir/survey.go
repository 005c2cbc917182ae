package casedir

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Survey is recordings of several places on disk.
type Survey struct {
	Path string
	// Places is empty if Path is one capture, in which each sender is a place.
	Places []Place
}

// A Place is one link, and the files of its takes.
type Place struct {
	Name  string
	Takes []string
}

// Name is that of the survey's folder or file.
func (s Survey) Name() string { return baseName(s.Path) }

// FindSurveys returns the surveys at and under the given paths. A survey is a folder of PLACE/TAKE
// files, a folder with one file for each place, or one capture.
func FindSurveys(roots ...string) ([]Survey, error) {
	var found []Survey
	for _, root := range roots {
		surveys, err := searchSurveys(root, map[string]bool{})
		if err != nil {
			return nil, err
		}
		if len(surveys) == 0 {
			return nil, fmt.Errorf("%s holds no recording; a survey is PLACE/TAKE folders, a folder of one file for each place, or one capture", root)
		}
		found = append(found, surveys...)
	}
	return found, nil
}

func searchSurveys(path string, visited map[string]bool) ([]Survey, error) {
	info, err := os.Stat(path)
	if err != nil || visited[resolved(path)] {
		return nil, err
	}
	if visited[resolved(path)] = true; !info.IsDir() {
		return []Survey{{Path: path}}, nil
	}
	files, folders, err := listRecordings(path)
	if err != nil {
		return nil, err
	}
	survey := Survey{Path: path}
	for _, file := range files {
		name := filepath.Base(file)
		survey.Places = append(survey.Places, Place{strings.TrimSuffix(name, filepath.Ext(name)), []string{file}})
	}
	var deeper []Survey
	for _, folder := range folders {
		takes, subfolders, err := listRecordings(folder)
		if len(subfolders) > 0 && err == nil {
			var more []Survey
			more, err = searchSurveys(folder, visited)
			deeper = append(deeper, more...)
		} else if len(takes) > 0 {
			survey.Places = append(survey.Places, Place{filepath.Base(folder), takes})
		}
		if err != nil {
			return nil, err
		}
	}
	switch {
	case len(survey.Places) > 1:
		return append([]Survey{survey}, deeper...), nil
	case len(survey.Places) == 0:
		return deeper, nil
	case len(survey.Places[0].Takes) == 1:
		return append([]Survey{{Path: survey.Places[0].Takes[0]}}, deeper...), nil
	default:
		return nil, fmt.Errorf("%s has one place, %s, and a survey needs two; if each of its files is a place, give that folder", path, survey.Places[0].Name)
	}
}

// listRecordings leaves out what is hidden, and the notes and licences that come with a data set.
func listRecordings(path string) (files, folders []string, err error) {
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		name, child := strings.ToLower(entry.Name()), filepath.Join(path, entry.Name())
		if slices.Contains([]string{".md", ".json", ".html"}, filepath.Ext(name)) ||
			slices.ContainsFunc([]string{".", "readme", "licen"}, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			continue
		}
		if info, statErr := os.Stat(child); statErr == nil && info.IsDir() {
			folders = append(folders, child)
		} else {
			files = append(files, child)
		}
	}
	return files, folders, err
}
