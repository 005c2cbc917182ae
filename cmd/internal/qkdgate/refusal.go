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

// outcome is how a call ended, as the metrics name it.
type outcome string

const (
	passed         outcome = "passed"
	kmeRefused     outcome = "kme_refused"
	malformed      outcome = "malformed"
	badCertificate outcome = "bad_certificate"
	revoked        outcome = "revoked_certificate"
	noStanding     outcome = "no_standing"
	staleCRL       outcome = "stale_crl"
	noPhyauth      outcome = "phyauth_unavailable"
	noKME          outcome = "kme_unavailable"
)

// refusalStatus uses only the three error statuses that the standard has.
var refusalStatus = map[outcome]int{
	malformed:      http.StatusBadRequest,
	badCertificate: http.StatusUnauthorized,
	revoked:        http.StatusUnauthorized,
	noStanding:     http.StatusUnauthorized,
	staleCRL:       http.StatusServiceUnavailable,
	noPhyauth:      http.StatusServiceUnavailable,
	noKME:          http.StatusServiceUnavailable,
}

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
	return &answer{status: refusalStatus[r.outcome], contentType: "application/json", body: body}
}
