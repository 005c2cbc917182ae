package access

import (
	"cmp"
	"errors"
	"sync"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/phyauth/phyauth/internal/pki"
)

// Limits bound what callers can ask of a server. A field left at zero takes its default.
type Limits struct {
	Rate         int `name:"limit-rate" placeholder:"200000" help:"Calls and stream messages a second, for each caller."`
	Calls        int `name:"limit-calls" placeholder:"1024" help:"Unary calls in progress, for each caller."`
	Streams      int `name:"limit-streams" placeholder:"16384" help:"Open streams, for each caller."`
	MessageBytes int `name:"limit-message-bytes" placeholder:"67108864" help:"Size of one message."`
	ServerCalls  int `name:"limit-server-calls" placeholder:"4096" help:"Unary calls in progress, for all core and capture callers together."`
}

// The defaults leave room for a gNB that reports 1,000 UEs every 5 ms, or that keeps a stream
// open for each of 10,000.
func (l Limits) withDefaults() Limits {
	return Limits{
		Rate:         cmp.Or(l.Rate, 200_000),
		Calls:        cmp.Or(l.Calls, 1024),
		Streams:      cmp.Or(l.Streams, 16_384),
		MessageBytes: cmp.Or(l.MessageBytes, 64<<20),
		ServerCalls:  cmp.Or(l.ServerCalls, 4096),
	}
}

// Validate refuses a negative limit.
func (l Limits) Validate() error {
	if min(l.Rate, l.Calls, l.Streams, l.MessageBytes, l.ServerCalls) < 0 {
		return errors.New("a limit cannot be negative")
	}
	return nil
}

// identity is who a certificate says its holder is.
type identity struct {
	name string
	role pki.Role
}

// caller is the allowance that all connections of one identity share.
type caller struct {
	identity
	rate, tables                  *rate.Limiter
	calls, streams, bytes, frames *semaphore.Weighted
	building                      sync.Mutex
}

func newCaller(who identity, limits Limits) *caller {
	return &caller{
		identity: who,
		rate:     rate.NewLimiter(rate.Limit(limits.Rate), limits.Rate), tables: rate.NewLimiter(tableRate, tableBurst),
		calls: semaphore.NewWeighted(int64(limits.Calls)), streams: semaphore.NewWeighted(int64(limits.Streams)),
		bytes: semaphore.NewWeighted(callerBytes), frames: semaphore.NewWeighted(MaxFrames),
	}
}
