package access

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/internal/buffers"
)

// MaxFrames is the most that a message may hold, and that a caller's messages may have judged at once.
const MaxFrames = 100_000

const (
	// A message up to freeBytes and freeFrames is bounded by the limits on calls and streams alone.
	freeBytes, freeFrames = 16 << 10, 64
	// Messages over largeBytes take turns. The others share their caller's budget and the server's.
	largeBytes, callerBytes, serverBytes = 2 << 20, 8 << 20, 16 << 20
	// A unary call waits so long for room, and a message that has room must arrive within readTimeout.
	callPatience, readTimeout = time.Second, time.Minute
	// A caller's new layouts may take so many bytes of tables at once, and each second.
	tableBurst, tableRate = 48 << 20, 8 << 20
)

// transport is gRPC's own stream. Its public interface reads a message whole before anything can refuse it.
type transport interface {
	ReadMessageHeader(header []byte) error
	Read(n int) (mem.BufferSlice, error)
	RecvCompress() string
}

// Inbox reads the messages of a call that carries frames, each once the budgets have room for it.
type Inbox struct {
	ctx    context.Context
	from   *connection
	stream transport
	unary  bool
	header [5]byte
	// bytes and frames are what the latest message holds of the budgets.
	bytes, frames charges
	// buffer holds the latest message, if that is small.
	buffer *[]byte
}

const maxPooledBytes = 256 << 10

var messageBuffers = sync.Pool{New: func() any { return new([]byte) }}

type charge struct {
	budget *semaphore.Weighted
	amount int64
}

type charges []charge

func (c *charges) release() {
	for _, held := range *c {
		held.budget.Release(held.amount)
	}
	*c = (*c)[:0]
}

// OpenInbox takes over the reading of a call's messages. Close must be called.
func OpenInbox(ctx context.Context) *Inbox {
	stream := grpc.ServerTransportStreamFromContext(ctx)
	return &Inbox{ctx: ctx, from: connectionOf(ctx), stream: stream.(transport), unary: !rules[stream.Method()].stream}
}

// ReleaseMessage says that the latest message is no longer used, though its answer may be.
func (in *Inbox) ReleaseMessage() {
	in.bytes.release()
	if in.buffer != nil {
		messageBuffers.Put(in.buffer)
		in.buffer = nil
	}
}

// Close releases all that the latest message holds.
func (in *Inbox) Close() {
	in.ReleaseMessage()
	in.frames.release()
}

// Next releases the last message and returns the next, or io.EOF.
func (in *Inbox) Next() ([]byte, error) {
	in.Close()
	if err := in.stream.ReadMessageHeader(in.header[:]); err != nil {
		return nil, err
	}
	guard, compressed, size := in.from.guard, in.header[0] != 0, int64(binary.BigEndian.Uint32(in.header[1:]))
	limit := int64(guard.config.Limits.MessageBytes)
	if size > limit {
		return nil, tooLarge(limit)
	}
	most := size
	if compressed {
		const deflateRatio = 1032 // at best
		most = min(size*deflateRatio, limit)
	}
	if err := in.reserveBytes(most); err != nil {
		return nil, err
	}
	if most > freeBytes {
		defer time.AfterFunc(readTimeout, func() { _ = in.from.Close() }).Stop()
	}
	message, err := in.read(size, most, compressed)
	if err == nil && !in.unary {
		err = in.from.pace(in.ctx)
	}
	return message, cmp.Or(err, in.from.stillWanted(in.ctx))
}

func tooLarge(limit int64) error {
	return apierror.New(apierror.LimitExceeded, "a message holds at most %d bytes; send its frames in several", limit)
}

func (in *Inbox) reserveBytes(size int64) error {
	switch guard := in.from.guard; {
	case size <= freeBytes:
		return nil
	case size > largeBytes:
		return in.reserve(&in.bytes, charge{guard.largeMessage, 1}, "the server's limit of %d message over 2 MiB at a time", 1)
	default:
		if err := in.reserve(&in.bytes, charge{in.from.caller.bytes, size}, "this caller's limit of %d MiB in flight", callerBytes>>20); err != nil {
			return err
		}
		return in.reserve(&in.bytes, charge{guard.bytes, size}, "the server's limit of %d MiB in flight", serverBytes>>20)
	}
}

// ReserveVerdicts makes room for the answer to the latest message: a verdict can be far larger than its frame.
func (in *Inbox) ReserveVerdicts(count int) error {
	if count <= freeFrames {
		return nil
	}
	return in.reserve(&in.frames, charge{in.from.caller.frames, int64(count)}, "this caller's limit of %d frames in flight", MaxFrames)
}

// reserve lets a stream wait for as long as it takes, since ending it would lose frames.
func (in *Inbox) reserve(held *charges, wanted charge, limit string, value int) error {
	ctx := in.ctx
	if in.unary {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, callPatience)
		defer cancel()
	}
	if wanted.budget.Acquire(ctx, wanted.amount) != nil {
		return cmp.Or(in.from.stillWanted(in.ctx), in.refuse(overloaded(limit, value)))
	}
	*held = append(*held, wanted)
	return nil
}

func (in *Inbox) refuse(why *denial) error {
	if method, _ := grpc.Method(in.ctx); in.ctx.Err() == nil {
		in.from.guard.config.Refused(Refusal{Caller: in.from.caller.name, Method: method, Reason: why.reason, Detail: why.message})
	}
	return why.status()
}

func (in *Inbox) allocate(size int64) []byte {
	if size <= maxPooledBytes {
		in.buffer = messageBuffers.Get().(*[]byte)
		// A larger one would hold more than the budgets count, for as long as the caller takes to send.
		if int64(cap(*in.buffer)) > max(2*size, freeBytes) {
			*in.buffer = nil
		}
		return buffers.Resize(in.buffer, int(size))
	}
	if size > serverBytes {
		runtime.GC() // the collector would notice the last such message only once this one lay beside it
	}
	return make([]byte, size)
}

// read takes a message in pieces, so that gRPC never holds a second copy of it.
func (in *Inbox) read(size, most int64, compressed bool) ([]byte, error) {
	message := in.allocate(size)
	for rest := message; len(rest) > 0; {
		piece, err := in.stream.Read(min(len(rest), 1<<20))
		if err == io.EOF { //nolint:errorlint // gRPC returns it bare
			return nil, apierror.New(apierror.InvalidRequest, "the stream ends in mid-message")
		} else if err != nil {
			return nil, err
		}
		rest = rest[piece.CopyTo(rest):]
		piece.Free()
	}
	if compressed {
		return decompress(encoding.GetCompressor(in.stream.RecvCompress()), message, most)
	}
	return message, nil
}

func decompress(compressor encoding.Compressor, packed []byte, most int64) (message []byte, err error) {
	if compressor == nil {
		return nil, apierror.New(apierror.InvalidRequest, "a message is compressed, but the call names no grpc-encoding")
	}
	unpacked, err := compressor.Decompress(bytes.NewReader(packed))
	if err == nil {
		message, err = io.ReadAll(io.LimitReader(unpacked, most+1))
	}
	if err != nil {
		return nil, apierror.New(apierror.InvalidRequest, "a message cannot be decompressed: %v", err)
	} else if int64(len(message)) > most {
		return nil, tooLarge(most)
	}
	return message, nil
}

// BuildTables runs build, which returns the bytes that it has made, unless the caller has used up its allowance.
func (in *Inbox) BuildTables(build func() int) error {
	who := in.from.caller
	who.building.Lock()
	defer who.building.Unlock()
	if who.tables.Tokens() <= 0 {
		return in.refuse(overloaded("this caller's limit of %d MiB a second for the tables of new layouts", tableRate>>20))
	}
	who.tables.ReserveN(time.Now(), min(build(), tableBurst))
	return nil
}
