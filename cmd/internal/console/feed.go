package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/phyauth/phyauth/internal/periodic"
)

const (
	retryPause   = 500 * time.Millisecond
	writeTimeout = 10 * time.Second
)

// An event is one message to the page.
type event struct {
	// Source is the index of its source. Fresh is set on the first since that began anew.
	Source int  `json:"source"`
	Fresh  bool `json:"fresh,omitempty"`
	// Data is there unless the source has failed, with a gRPC code and its message.
	Data  any    `json:"data,omitempty"`
	Code  string `json:"code,omitempty"`
	Error string `json:"error,omitempty"`
}

// A source sends until it fails or ctx ends.
type source func(ctx context.Context, send func(data any)) error

// message gives one of the API's messages its usual JSON form.
type message struct{ proto.Message }

func (m message) MarshalJSON() ([]byte, error) {
	return protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(m.Message)
}

// feedHandler streams a request's sources as server-sent events, until the page leaves or serving ends.
func feedHandler(serving context.Context, sourcesOf func(*http.Request) []source) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var running sync.WaitGroup
		defer running.Wait()
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(serving, cancel)()
		events := make(chan event)
		for i, s := range sourcesOf(r) {
			running.Go(func() { s.repeat(ctx, i, events) })
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for {
			select {
			case next := <-events:
				if write(w, next) != nil {
					return
				}
			case <-ctx.Done():
				return
			}
		}
	}
}

func write(w http.ResponseWriter, next event) error {
	line, err := json.Marshal(next)
	control := http.NewResponseController(w)
	if err = errors.Join(err, control.SetWriteDeadline(time.Now().Add(writeTimeout))); err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "data: %s\n\n", line)
	return errors.Join(err, control.Flush())
}

// repeat runs the source again after each failure, which it reports.
func (s source) repeat(ctx context.Context, index int, events chan<- event) {
	send := func(next event) {
		select {
		case events <- next:
		case <-ctx.Done():
		}
	}
	for ctx.Err() == nil {
		fresh := true
		err := s(ctx, func(data any) {
			send(event{Source: index, Fresh: fresh, Data: data})
			fresh = false
		})
		if failure := status.Convert(err); err != nil && ctx.Err() == nil {
			send(event{Source: index, Code: failure.Code().String(), Error: failure.Message()})
		}
		periodic.Sleep(ctx, retryPause)
	}
}
