// Package causes words the cause of a bad standing, alike for the trail, the logs and the terminal.
package causes

import (
	"fmt"
	"time"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
)

// Brief leaves out all that changes from frame to frame.
func Brief(cause *phyauthv1.Cause) string { return cause.GetSummary() + where(cause) }

// Full adds how many frames there have been, and since when. The names come last, in case the line is cut.
func Full(cause *phyauthv1.Cause, zone *time.Location) string {
	if cause.GetSince() == nil {
		return Brief(cause)
	}
	frames := fmt.Sprint(cause.GetFrames(), " frames")
	if cause.GetFrames() <= 1 {
		frames = [...]string{"no frame", "1 frame"}[cause.GetFrames()]
	}
	return fmt.Sprintf("%s, %s since %s%s", cause.GetSummary(), frames, cause.GetSince().AsTime().In(zone).Format(time.RFC3339), where(cause))
}

func where(cause *phyauthv1.Cause) (text string) {
	if receiver := cause.GetReceiverId(); receiver != "" {
		text = fmt.Sprintf(", at %q", receiver)
	}
	if alias := cause.GetAlias(); alias != "" {
		text += fmt.Sprintf(", as %q", alias)
	}
	return text
}
