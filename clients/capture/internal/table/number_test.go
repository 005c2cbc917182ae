package table

import (
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestPlainCellsReadAsParseFloatReadsThem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cell := rapid.StringMatching(`\d{0,10}\.{0,2}\d{0,10}`).Draw(t, "cell")
		want, err := strconv.ParseFloat(cell, 64)
		for _, mark := range []string{".", ","} {
			if got, ok := parseNumber(strings.ReplaceAll(cell, ".", mark), mark[0]); ok != (err == nil) || ok && got != want {
				t.Fatalf("with %s: %v, %v; want %v, %v", mark, got, ok, want, err)
			}
		}
	})
}
