package qkdgate

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/internal/causes"
)

// outcome is how a call ended, as the metrics name it, with the status of a refusal.
type outcome struct {
	name   string
	status int
}

// The standard has only three error statuses.
var (
	passed         = outcome{name: "passed"}
	kmeRefused     = outcome{name: "kme_refused"}
	malformed      = outcome{"malformed", http.StatusBadRequest}
	badCertificate = outcome{"bad_certificate", http.StatusUnauthorized}
	revoked        = outcome{"revoked_certificate", http.StatusUnauthorized}
	noStanding     = outcome{"no_standing", http.StatusUnauthorized}
	staleCRL       = outcome{"stale_crl", http.StatusServiceUnavailable}
	noPhyauth      = outcome{"phyauth_unavailable", http.StatusServiceUnavailable}
	noKME          = outcome{"kme_unavailable", http.StatusServiceUnavailable}
)

// refusal is an answer of the gate's own.
type refusal struct {
	outcome outcome
	message string // for the SAE
	cause   error  // for the log alone
}

func refuse(why outcome, cause error, format string, args ...any) *refusal {
	return &refusal{outcome: why, message: fmt.Sprintf(format, args...), cause: cause}
}

func refuseWithoutPhyauth(cause error) *refusal {
	return refuse(noPhyauth, cause, "the gate has no answer from phyauth: try again later")
}

// causeOf is nil for a standing that names none.
func causeOf(standing *phyauthv1.GetStandingResponse) error {
	if standing.GetCause() == nil {
		return nil
	}
	return errors.New(causes.Full(standing.GetCause(), time.UTC))
}

func (r *refusal) answer() *answer {
	body, _ := json.Marshal(map[string]string{"message": r.message}) // strings always encode
	return &answer{status: r.outcome.status, contentType: "application/json", body: body}
}
