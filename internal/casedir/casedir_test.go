package casedir_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/internal/casedir"
	"github.com/phyauth/phyauth/models/eval"
	"github.com/phyauth/phyauth/simulator/scenario"
)

// tree makes empty files, in a new working folder.
func tree(t *testing.T, files ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for _, file := range files {
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestFindTakesEachCaseOnce(t *testing.T) {
	tree(t,
		"all/lab/a/enroll.npz", "all/lab/a/enroll-2.npz", "all/lab/a/Legit.PCAP", "all/lab/a/impostor.csv", "all/lab/a/enrollment notes.txt",
		"all/hall/b/enroll.dat", "all/hall/b/legit.dat", "all/hall/b/impostor.dat", "all/hall/b/malicious.dat",
		"all/.trash/enroll.npz", "all/README.md",
	)
	if err := os.Symlink("..", "all/lab/loop"); err != nil {
		t.Fatal(err)
	}
	folders, err := casedir.Find("all", "./all/lab/a/")
	if err != nil {
		t.Fatal(err)
	}
	var got [][]string
	for _, f := range folders {
		got = append(got, slices.Concat([]string{f.SetName(), f.Name()}, f.Enroll, f.Legit, f.Impostor, f.Malicious))
	}
	want := [][]string{
		{"hall", "b", "all/hall/b/enroll.dat", "all/hall/b/legit.dat", "all/hall/b/impostor.dat", "all/hall/b/malicious.dat"},
		{"lab", "a", "all/lab/a/enroll-2.npz", "all/lab/a/enroll.npz", "all/lab/a/Legit.PCAP", "all/lab/a/impostor.csv"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAPackedFileIsAPartLikeAnyOther(t *testing.T) {
	tree(t, "a/enroll.gz", "a/legit-1.5m.pcap.GZ", "a/legit-1.7m.pcap.GZ", "a/impostor.csv.gz", "a/impostor.npz.bak",
		"twice/enroll.csv", "twice/enroll.csv.gz", "twice/legit.npz", "twice/impostor.npz")
	folders, err := casedir.Find("a")
	if err != nil || len(folders[0].Legit) != 2 || !slices.Equal(folders[0].Impostor, []string{"a/impostor.csv.gz"}) {
		t.Errorf("got %+v, %v", folders, err)
	}
	if _, err := casedir.Find("twice"); err == nil || !strings.Contains(err.Error(), "one recording twice") {
		t.Errorf("a file beside its packed copy gave %v", err)
	}
}

func TestFindNamesWhatIsWrong(t *testing.T) {
	tree(t, "empty/notes.txt", "half/enroll.npz", "half/legit.npz", "twice/enroll.npz", "twice/enroll.pcap", "twice/legit.npz", "twice/impostor.npz")
	for root, want := range map[string]string{
		"empty":           "holds no case",
		"half":            "no impostor file",
		"twice":           "one recording twice",
		"absent":          "no such file",
		"half/enroll.npz": "not a directory",
	} {
		if _, err := casedir.Find(root); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", root, err, want)
		}
	}
}

func TestWriteReplacesOnlyASimulatedCase(t *testing.T) {
	tree(t, "measured/enroll.npz", "annotated/scenario.json")
	var c scenario.Case
	for _, name := range []string{"wifi-layouts", "wifi-still"} {
		var err error
		if c, err = scenario.Generate(name, 1, scenario.Settings{"enrolment": "0.2", "duration": "0.2"}); err != nil {
			t.Fatal(err)
		}
		if _, err := casedir.Write("simulated", eval.Case(c), casedir.Origin{Scenario: name}); err != nil {
			t.Fatal(err)
		}
	}
	folders, err := casedir.Find("simulated")
	if err != nil || len(folders[0].Enroll) != 1 {
		t.Fatalf("the first case's files remain: %v, %v", folders, err)
	}
	read, err := capture.ReadFile(folders[0].Legit[0], capture.Options{})
	if err != nil || !slices.EqualFunc(read.Frames, c.Legit, func(a, b csi.Frame) bool { return a.Time.Equal(b.Time) && slices.Equal(a.IQ, b.IQ) }) {
		t.Errorf("the file differs from the case: %v", err)
	}

	// A recording in place of a simulated file.
	if err := os.WriteFile("simulated/legit.npz", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"measured/enroll.npz", "annotated/scenario.json", "simulated/legit.npz"} {
		_, err = casedir.Write(filepath.Dir(path), eval.Case(c), casedir.Origin{})
		if kept, _ := os.Stat(path); err == nil || kept == nil || kept.Size() != 0 {
			t.Errorf("%s was replaced: %v", path, err)
		}
	}
}
