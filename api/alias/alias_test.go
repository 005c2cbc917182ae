package alias_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/phyauth/phyauth/api/alias"
	"github.com/phyauth/phyauth/api/apierror"
)

func TestCanonical(t *testing.T) {
	for want, spellings := range map[string][]string{
		"0a:bb:cc:0d:ee:ff": {
			"0A:BB:CC:0D:EE:FF", "0a-bb-cc-0d-ee-ff", "0abb.cc0d.eeff", "0ABBCC0DEEFF", "a:bb:cc:d:ee:ff",
			"0abb-cc0d-eeff", "0abbcc-0deeff",
		},
		"imsi-001010123456789": {"IMSI-001010123456789", "imsi001010123456789", "supi-imsi-001010123456789"},
		"rnti-0x4601":          {"RNTI-0X4601", "rnti-17921", "c-rnti-0x04601"},
		"Bob":                  nil,
		"rnti-0x10000":         nil,
		"0a:bb:cc:0d:ee":       nil,
	} {
		for _, spelling := range append(spellings, want) {
			if got := alias.Canonical(spelling); got != want {
				t.Errorf("Canonical(%q) = %q, want %q", spelling, got, want)
			}
		}
	}
}

func TestCanonicalIsIdempotent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		once := alias.Canonical(rapid.StringMatching(`(imsi|RNTI-|rnti-0x)?([0-9a-fA-F]{1,4}[:.-]?){1,6}`).Draw(t, "name"))
		if twice := alias.Canonical(once); twice != once {
			t.Fatalf("%q became %q", once, twice)
		}
	})
}

func TestIsRNTI(t *testing.T) {
	for name, want := range map[string]bool{"rnti-1": true, "RNTI-0xFFFF": true, "rnti-0x10000": false, "rnti-0x4g01": false, "4601": false} {
		if got := alias.IsRNTI(alias.Canonical(name)); got != want {
			t.Errorf("IsRNTI(%q) = %v", name, got)
		}
	}
}

func TestCheck(t *testing.T) {
	for name, want := range map[string]apierror.Reason{
		"Zoë's phone":            0,
		strings.Repeat("x", 256): 0,
		strings.Repeat("x", 257): apierror.LimitExceeded,
		"":                       apierror.InvalidRequest,
		"b\u200bob":              apierror.InvalidRequest,
		"\u202ebob":              apierror.InvalidRequest,
		"b\u2028ob":              apierror.InvalidRequest,
		"b\u3164ob":              apierror.InvalidRequest,
		"bob\ufe0f":              apierror.InvalidRequest,
		"محمد 電話":                0,
		"bob ":                   apierror.InvalidRequest,
		"bob\x00":                apierror.InvalidRequest,
		"\xff":                   apierror.InvalidRequest,
	} {
		if got := apierror.ReasonOf(alias.Check("deviceId", name)); got != want {
			t.Errorf("Check(%q) gives %v, want %v", name, got, want)
		}
	}
}
