package server

import (
	"slices"
	"sync"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/buffers"
	"github.com/phyauth/phyauth/models/signature"
	"github.com/phyauth/phyauth/server/internal/registry"
)

const (
	// The frames of a request up to maxDecodedBytes are decoded once. Those of a larger one are decoded whenever they are needed.
	maxDecodedBytes = 3 << 19
	// A request may have so many layouts, with so many bytes of tables. A session follows only a few at once and is slow
	// to swap them, so a large request may have no more than those.
	maxLayouts, maxLayoutsIfLarge, maxTableBytes = 64, 8, 32 << 20
)

// batch is the frames of one request. Streams share its memory, since most are idle at any moment.
type batch struct {
	reader    frameReader
	encoded   [][]byte
	decoded   []csi.Frame
	judgement registry.Judgement
	// spaces keeps the layouts' tables alive, so that none is built under the device's lock.
	spaces []*signature.Space
}

var batchPool = sync.Pool{New: func() any { return &batch{} }}

// check reads every frame, so that a bad one is found before any is judged.
func (b *batch) check(encoded [][]byte, size int, pay allowance) error {
	kept, layouts := len(encoded), maxLayouts
	if size > maxDecodedBytes {
		kept, layouts = 1, maxLayoutsIfLarge
	}
	b.encoded = encoded
	buffers.Resize(&b.decoded, kept)
	for i := range encoded {
		frame := &b.decoded[i%kept]
		if err := b.reader.read(frame, encoded[i], "frames", i); err != nil {
			return err
		}
		if err := b.holdSpace(signature.GridOf(frame), layouts, pay); err != nil {
			return err
		}
	}
	return nil
}

func (b *batch) holdSpace(grid signature.Grid, most int, pay allowance) error {
	if slices.ContainsFunc(b.spaces, func(held *signature.Space) bool { return held.Grid().Equal(grid) }) {
		return nil
	}
	size := 0
	for _, held := range b.spaces {
		size += held.TableBytes()
	}
	if len(b.spaces) == most || size > maxTableBytes {
		return apierror.New(apierror.LimitExceeded, "a request of this size holds at most %d layouts, or as many as have %d MiB of tables; check that tx, rx, "+
			"subcarriers and spacingHz stay the same from frame to frame", most, maxTableBytes>>20)
	}
	if space := grid.SpaceInUse(); space != nil {
		b.spaces = append(b.spaces, space)
		return nil
	}
	return pay.BuildTables(func() int {
		b.spaces = append(b.spaces, grid.Space())
		return b.spaces[len(b.spaces)-1].TableBytes()
	})
}

func (b *batch) Len() int { return len(b.encoded) }

func (b *batch) At(i int) *csi.Frame {
	if len(b.decoded) == len(b.encoded) {
		return &b.decoded[i]
	}
	_ = b.reader.read(&b.decoded[0], b.encoded[i], "frames", i) // it has passed check
	return &b.decoded[0]
}

// release keeps the memory of a live request's few frames for the next.
func (b *batch) release() {
	const maxPooledFrames = 16
	if len(b.encoded) <= maxPooledFrames {
		clear(b.spaces)
		b.encoded, b.spaces = nil, b.spaces[:0]
		batchPool.Put(b)
	}
}
