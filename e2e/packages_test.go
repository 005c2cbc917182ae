package e2e

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestOnlyTheDocumentedPackagesCanBeImported(t *testing.T) {
	const most = 20
	listed, err := goCommand("list", "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, "./...")
	if err != nil {
		t.Fatal(err)
	}
	var importable []string
	for path := range strings.FieldsSeq(listed) {
		if !strings.Contains(path, "/internal/") {
			importable = append(importable, strings.TrimPrefix(path, "github.com/phyauth/phyauth/"))
		}
	}

	page, err := os.ReadFile("../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "## Public packages")
	section, _, _ = strings.Cut(section, "\n## ")
	var documented []string
	for _, firstCell := range regexp.MustCompile(`(?m)^\|[^|]*`).FindAllString(section, -1) {
		for _, name := range regexp.MustCompile("`(.+?)`").FindAllStringSubmatch(firstCell, -1) {
			documented = append(documented, name[1])
		}
	}
	slices.Sort(documented)
	if diff := cmp.Diff(documented, importable); diff != "" || len(importable) > most {
		t.Errorf("%d packages can be imported, of at most %d (-documented +importable):\n%s", len(importable), most, diff)
	}
}
