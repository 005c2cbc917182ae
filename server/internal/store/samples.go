package store

import (
	"database/sql"
	"errors"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/sample"
	"github.com/phyauth/phyauth/models/signature"
)

// One enrolment gives at most so many samples of the device, and as many of other senders.
const (
	MaxSamples     = 1024
	maxSampleBytes = 128 << 20
)

// itself is the sender number of a device's own samples.
const itself = 0

// A link is a hash of a receiver and a grid. It is stored, so it must never change.
type link int64

func linkOf(frame *csi.Frame) link {
	grid := signature.GridOf(frame)
	var named chunkWriter
	named.put([]int32{int32(grid.Radio), int32(grid.Tx), int32(grid.Rx), int32(len(grid.Subcarriers))})
	named.put(grid.SpacingHz)
	named.put(grid.HasPhase)
	named.put(grid.Subcarriers)
	return link(checksum(append(named.data, frame.Receiver...)))
}

type sampleKey struct {
	link   link
	source string
}

type linkSample struct {
	sample.Sample
	link link
}

// A sampler takes a sample of each sender on each link. Its zero value is empty.
type sampler struct {
	// samples are in the order of their first frames.
	samples []*linkSample
	byKey   map[sampleKey]*linkSample
	bytes   int64
	// last began the latest run of frames on one link, which is hashed once.
	last     csi.Frame
	lastLink link
}

// add reports false, and keeps nothing, if the frame would pass a limit.
func (s *sampler) add(source string, frame *csi.Frame) bool {
	if sample.Blank(frame) {
		return true
	}
	if s.byKey == nil {
		s.byKey = map[sampleKey]*linkSample{}
	}
	if !sample.Alike(&s.last, frame) {
		s.last, s.lastLink = *frame, linkOf(frame)
	}
	key := sampleKey{s.lastLink, source}
	taken := s.byKey[key]
	if taken == nil || taken.Seen() < sample.Frames {
		size := FrameBytes(frame) + int64(len(source))
		if s.bytes+size > maxSampleBytes || taken == nil && len(s.samples) == MaxSamples {
			return false
		}
		s.bytes += size
	}
	if taken == nil {
		taken = &linkSample{link: key.link}
		s.byKey[key], s.samples = taken, append(s.samples, taken)
	}
	taken.Add(frame)
	return true
}

func (tx *transaction) putSample(device DeviceKey, on link, sender, seen int, frames []csi.Frame) error {
	var chunk chunkWriter
	for i := range frames {
		chunk.add(&frames[i], false)
	}
	return tx.exec(`INSERT INTO samples (device, link, sender, frames, checksum, data) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (device, link, sender) DO UPDATE SET frames = samples.frames + excluded.frames, checksum = excluded.checksum, data = excluded.data`,
		device, on, sender, seen, checksum(chunk.data), chunk.data)
}

// extendSamples makes a device's samples end with those of its newest frames.
func (tx *transaction) extendSamples(device DeviceKey, newest *sampler) error {
	for _, taken := range newest.samples {
		var stored Chunk
		err := tx.row(`SELECT checksum, data FROM samples WHERE device = $1 AND link = $2 AND sender = $3`, device, taken.link, itself).
			Scan(&stored.Checksum, &stored.Data)
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		var joined sample.Sample
		for _, frame := range append(stored.intactFrames(), taken.Kept()...) {
			joined.Add(&frame)
		}
		if err := tx.putSample(device, taken.link, itself, taken.Seen(), joined.Kept()); err != nil {
			return err
		}
	}
	return nil
}

// replaceOthers drops the device's earlier others on the same links. Senders have no names here,
// so one that came again would count twice.
func (tx *transaction) replaceOthers(device DeviceKey, others *sampler) error {
	senders := map[link]int{}
	for _, taken := range others.samples {
		if senders[taken.link]++; senders[taken.link] == 1 {
			if err := tx.exec(`DELETE FROM samples WHERE device = $1 AND link = $2 AND sender <> $3`, device, taken.link, itself); err != nil {
				return err
			}
		}
		if err := tx.putSample(device, taken.link, senders[taken.link], taken.Seen(), taken.Kept()); err != nil {
			return err
		}
	}
	return nil
}

// sampleStoredFrames gives each device the samples that enrolling its frames would.
func (tx *transaction) sampleStoredFrames() error {
	devices, err := collect(tx, scanValue[DeviceKey], `SELECT id FROM devices`)
	if err != nil {
		return err
	}
	for _, device := range devices {
		var own sampler
		err := tx.each(func(rows *sql.Rows) error {
			chunk, err := scanChunk(rows)
			for _, frame := range chunk.intactFrames() {
				own.add("", &frame)
			}
			return err
		}, `SELECT f.checksum, f.data`+enrolledRows, device, endOfTime)
		if err != nil {
			return err
		}
		if err := tx.extendSamples(device, &own); err != nil {
			return err
		}
	}
	return nil
}

// intactFrames returns the genuine frames, or none if the chunk is damaged: one device's damage must
// stop neither the server's start nor the training of its neighbours.
func (c Chunk) intactFrames() (frames []csi.Frame) {
	if c.read(&frames, new([]csi.Frame)) != nil {
		return nil
	}
	return frames
}
