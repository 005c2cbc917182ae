// Package audit keeps the trail of who did what. Like events within a second become one entry with
// a count, and memory and disk are bounded for each [Share], so a flood can neither fill the disk
// nor push out what another action, device or caller has entered.
package audit

import (
	"context"
	"strings"
	"time"
)

// Action is the kind of an event. The values are stored, and shown to users.
type Action string

// The actions of administrators.
const (
	Enroll            Action = "enroll"
	Train             Action = "train"
	Activate          Action = "activate"
	Alias             Action = "alias"
	Mobile            Action = "mobile"
	Revoke            Action = "revoke"
	Reinstate         Action = "reinstate"
	Delete            Action = "delete"
	RevokeCertificate Action = "revoke-certificate"
)

// The actions that traffic causes.
const (
	Anchor      Action = "anchor"
	Standing    Action = "standing"
	KeyGranted  Action = "key-granted"
	KeyWithheld Action = "key-withheld"
	Refused     Action = "refused"
)

var actions = []Action{
	Enroll, Train, Activate, Alias, Mobile, Revoke, Reinstate, Delete, RevokeCertificate,
	Anchor, Standing, KeyGranted, KeyWithheld, Refused,
}

// Event is one entry of the trail.
type Event struct {
	ID     int64     // set by the store
	Time   time.Time // of the first of its like; set by the recorder
	Action Action
	Caller string
	Device string // an enrolled one, never a name that a caller made up
	Detail string
	Count  uint64 // how many like events it stands for; set by the recorder
}

// Share is a part of the trail whose entries compete only with each other: those of one action,
// device and caller. Events with no device have one share for each action, since their callers
// include every host that fails a handshake.
type Share struct {
	Action Action
	Device string
	Caller string // empty if Device is
}

// Share returns the share that the event counts against.
func (e Event) Share() Share {
	if e.Device == "" {
		return Share{Action: e.Action}
	}
	return Share{Action: e.Action, Device: e.Device, Caller: e.Caller}
}

// Store is where the trail is kept.
type Store interface {
	// AppendAudit stores the events in order, all of them or none.
	AppendAudit(ctx context.Context, events []Event) error
	// TrimAudit deletes the events of a share that are not among its newest keep.
	TrimAudit(ctx context.Context, share Share, keep int) error
	// ExpireAudit deletes the events of one action that are older than before.
	ExpireAudit(ctx context.Context, action Action, before time.Time) error
}

const maxTextBytes = 256

// storable bounds a caller's text, and removes what a database would refuse: one such event would
// hold up all the others of its batch.
func storable(text string) string {
	text = strings.ToValidUTF8(text[:min(len(text), maxTextBytes)], "?")
	return strings.Clone(strings.ReplaceAll(text, "\x00", "?"))
}
