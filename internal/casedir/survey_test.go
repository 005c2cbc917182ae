package casedir_test

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/phyauth/phyauth/internal/casedir"
)

func TestFindSurveysKnowsEachArrangement(t *testing.T) {
	tree(t,
		"all/README.md", "all/.trash/x/1.npz",
		"all/takes/desk/1.npz", "all/takes/desk/2.npz", "all/takes/door/1.npz", "all/takes/door/LICENSE", "all/takes/notes/about.json",
		"all/more/files/desk.csv", "all/more/files/door.csv", "one/capture.pcap",
	)
	if err := os.Symlink("..", "all/more/loop"); err != nil {
		t.Fatal(err)
	}
	got, err := casedir.FindSurveys("all/takes", "all/more/files", "one", "one/capture.pcap")
	if err != nil {
		t.Fatal(err)
	}
	takes := casedir.Survey{Path: "all/takes", Places: []casedir.Place{
		{Name: "desk", Takes: []string{"all/takes/desk/1.npz", "all/takes/desk/2.npz"}}, {Name: "door", Takes: []string{"all/takes/door/1.npz"}},
	}}
	files := casedir.Survey{Path: "all/more/files", Places: []casedir.Place{
		{Name: "desk", Takes: []string{"all/more/files/desk.csv"}}, {Name: "door", Takes: []string{"all/more/files/door.csv"}},
	}}
	if diff := cmp.Diff([]casedir.Survey{takes, files, {Path: "one/capture.pcap"}, {Path: "one/capture.pcap"}}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}

	if err := os.RemoveAll("all/more/files"); err != nil {
		t.Fatal(err)
	}
	if got, err = casedir.FindSurveys("all"); err != nil || !cmp.Equal(got, []casedir.Survey{takes}) {
		t.Errorf("a tree with a loop gave %+v, %v", got, err)
	}
}

func TestFindSurveysNamesWhatIsWrong(t *testing.T) {
	tree(t, "empty/README.md", "lone/desk/1.npz", "lone/desk/2.npz")
	for root, want := range map[string]string{"empty": "holds no recording", "lone": "has one place, desk", "absent": "no such file"} {
		if _, err := casedir.FindSurveys(root); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", root, err, want)
		}
	}
}
