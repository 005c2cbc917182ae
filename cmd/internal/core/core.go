// Package core stands in for a core network in trials. A real one anchors a transmission only once
// it has carried cryptographic proof. This one asks for none, so it would anchor an impostor that
// is alone on the air: never point it at real devices.
package core

import (
	"context"
	"log/slog"
	"time"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/periodic"
)

// Notice labels the stand-in's output.
const Notice = "stand-in for a core network: it anchors with no proof, and is for simulated devices only"

const (
	pollInterval = 500 * time.Millisecond
	callTimeout  = 5 * time.Second
)

// Run anchors the device's only live track whenever the device has no anchored one, until ctx ends.
func Run(ctx context.Context, client *phyauth.Client, device string, log *slog.Logger) {
	var lastError string
	for range periodic.Ticks(ctx, pollInterval) {
		anchored, err := anchorIfLost(ctx, client, device)
		switch {
		case anchored:
			log.Info("anchored with no proof", "device", device)
			lastError = ""
		case err != nil && ctx.Err() == nil && err.Error() != lastError:
			log.Info("cannot anchor yet", "device", device, "error", err)
			lastError = err.Error()
		}
	}
}

func anchorIfLost(ctx context.Context, client *phyauth.Client, device string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	standing, err := client.Standing(ctx, device, "")
	if reason := standing.GetReason(); reason != phyauthv1.StandingReason_STANDING_REASON_NEVER_ANCHORED &&
		reason != phyauthv1.StandingReason_STANDING_REASON_STALE {
		return false, err
	}
	err = client.Anchor(ctx, device, "")
	return err == nil, err
}
