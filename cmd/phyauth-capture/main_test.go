package main

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func TestItLinksNoModelOrServerCode(t *testing.T) {
	imports, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil || !strings.Contains(string(imports), "cmd/internal/forward") {
		t.Fatalf("%v\n%s", err, imports)
	}
	heavy := regexp.MustCompile(`(?m)^.*(phyauth/phyauth/(models|server|simulator|experiments|internal/kernel)|gorgonia|gonum|sqlite|pgx|excelize).*$`)
	if found := heavy.FindAllString(string(imports), -1); len(found) > 0 {
		t.Errorf("it imports %q", found)
	}
}
