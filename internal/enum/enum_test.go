package enum

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
)

func TestWord(t *testing.T) {
	got := []string{
		Word(phyauthv1.Reason_REASON_TRACK_LOST), Word(phyauthv1.StandingReason_STANDING_REASON_NEVER_ANCHORED),
		Word(phyauthv1.Decision_DECISION_UNSPECIFIED), Word(phyauthv1.Decision(99)),
	}
	if diff := cmp.Diff([]string{"track lost", "never anchored", "unspecified", "99"}, got); diff != "" {
		t.Error(diff)
	}
}
