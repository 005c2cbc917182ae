package forward

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
)

// The queue holds so many frames or bytes, whichever is less.
const queueFrames, queueBytes = 4096, 32 << 20

// queue carries frames from the one goroutine that reads to the one that sends.
type queue struct {
	frames chan csi.Frame
	room   *semaphore.Weighted
}

func newQueue() *queue {
	return &queue{make(chan csi.Frame, queueFrames), semaphore.NewWeighted(queueBytes)}
}

func weight(frame *csi.Frame) int64 {
	return int64(max(capture.ValueBytes(frame), queueBytes/queueFrames))
}

// put waits for room. It reports false if ctx ends first.
func (q *queue) put(ctx context.Context, frame csi.Frame) bool {
	hasRoom := q.room.Acquire(ctx, weight(&frame)) == nil
	if hasRoom {
		q.frames <- frame
	}
	return hasRoom
}

// force makes room by dropping the oldest frames, since only new ones can give a device standing.
func (q *queue) force(frame csi.Frame) (dropped int) {
	for !q.room.TryAcquire(weight(&frame)) {
		if _, ok := q.poll(); ok {
			dropped++
		}
	}
	q.frames <- frame
	return dropped
}

// take waits for a frame. It reports false once the queue is closed and empty.
func (q *queue) take() (csi.Frame, bool) {
	frame, ok := <-q.frames
	return q.release(frame, ok)
}

// poll takes a frame if one is waiting.
func (q *queue) poll() (csi.Frame, bool) {
	select {
	case frame, ok := <-q.frames:
		return q.release(frame, ok)
	default:
		return csi.Frame{}, false
	}
}

func (q *queue) release(frame csi.Frame, ok bool) (csi.Frame, bool) {
	if ok {
		q.room.Release(weight(&frame))
	}
	return frame, ok
}
