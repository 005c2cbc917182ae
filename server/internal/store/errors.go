package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
)

// Kind is why the store refuses something.
type Kind int

// The kinds.
const (
	Invalid Kind = iota + 1
	WrongRadio
	NoDevice
	NotFound
	Exists
	Revoked
	HolderChanged
	OverLimit
	QueueFull
	Ended
	Damaged
)

// Refusal is an error that the database is not to blame for. Its message is for the caller.
type Refusal struct {
	Kind    Kind
	Message string
}

func (r Refusal) Error() string { return r.Message }

func refuse(kind Kind, format string, args ...any) error {
	return Refusal{kind, fmt.Sprintf(format, args...)}
}

// KindOf returns the kind of a [Refusal], and zero for any other error.
func KindOf(err error) Kind {
	refusal, _ := errors.AsType[Refusal](err)
	return refusal.Kind
}

// Failure is a fault of the database. Its text may name hosts and users, so it is for the log.
type Failure struct{ Cause error }

func (f Failure) Error() string { return "the database failed: " + f.Cause.Error() }

// Summary is as much of the cause as a caller may be told.
func (f Failure) Summary() string {
	if fault, ok := errors.AsType[*sqlite.Error](f.Cause); ok {
		return fault.Error()
	} else if fault, ok := errors.AsType[*pgconn.PgError](f.Cause); ok {
		return fault.Message
	}
	return "it cannot be reached"
}

func explain(ctx context.Context, err error) error {
	switch {
	case err == nil || KindOf(err) != 0:
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	default:
		return Failure{Cause: err}
	}
}
