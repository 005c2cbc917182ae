package scenario

import (
	"fmt"
	"math"
	"time"

	"github.com/phyauth/phyauth/api/csi"
)

// coverage says which receivers hear which sender.
type coverage int

const (
	// everywhere: all hear everybody.
	everywhere coverage = iota
	// cloned: the last hears the impostors, and the others the device.
	cloned
	// echoed is cloned, and the impostors copy the device's timing and sequence numbers.
	echoed
	// drowned is echoed, at a receiver that heard the device until the impostors started.
	drowned
	// cells: each hears everybody for a while, in turn, and the first hears the enrolment.
	cells
)

// network is the receivers. Each has a channel of its own to every sender.
type network struct {
	receivers, streamed int
	coverage            coverage
	dwell, overlap      float64
	loss                float64
	numbered            bool
	// Each receiver's clock is further off than the one before, by offset and by driftPPM.
	offset, driftPPM, jitter float64
}

func (n *network) fields() []field {
	const most = 8
	coverages := map[string]coverage{"all": everywhere, "clone": cloned, "echo": echoed, "drown": drowned, "cells": cells}
	return []field{
		count("receivers", "1", &n.receivers, 1, most, "access points or gNBs; several are named ap1 or gnb1 and so on"),
		choice("coverage", "all", &n.coverage, coverages, "which of them hear whom"),
		seconds("dwell", "5", &n.dwell, 0.01, hour, "time in each of the cells"),
		seconds("overlap", "0", &n.overlap, 0, hour, "how long before a handover the next cell hears too"),
		number("loss", "0", &n.loss, 0, 0.9, "share of transmissions that a receiver misses"),
		toggle("numbered", "false", &n.numbered, "frames carry their sequence number or slot"),
		number("clock_offset", "0", &n.offset, -60, 60, "seconds by which each receiver's clock is ahead of the one before"),
		number("clock_drift", "0", &n.driftPPM, -1000, 1000, "parts per million by which it runs faster"),
		seconds("clock_jitter", "0", &n.jitter, 0, 1, "RMS error of a frame's time"),
		count("streamed", "1", &n.streamed, 1, most, "which receiver's frames are streamed over gRPC"),
	}
}

func (n *network) check() error {
	switch {
	case n.coverage != everywhere && n.receivers < 2:
		return invalid("that coverage needs two receivers or more; raise receivers")
	case n.streamed > n.receivers:
		return invalid("streamed is %d, and there are %d receivers; lower it or raise receivers", n.streamed, n.receivers)
	}
	return nil
}

// receiver names one of the receivers, which count from 0. A lone one has no name.
func (s *Scenario) receiver(index int) string {
	switch {
	case s.traffic.receivers == 1:
		return ""
	case s.Radio == csi.NR:
		return fmt.Sprint("gnb", index+1)
	default:
		return fmt.Sprint("ap", index+1)
	}
}

// Streamed names the receiver that a stream of frames without names is taken from.
func (s *Scenario) Streamed() string { return s.receiver(s.traffic.streamed - 1) }

func (t *traffic) hears(seed uint64, receiver int, sent transmission) bool {
	if t.loss > 0 && random(seed, "loss", int64(receiver), int64(sent.sender), sent.slot).Float64() < t.loss {
		return false
	}
	isLast, test := receiver == t.receivers-1, sent.at-t.gap
	switch t.coverage {
	case cloned, echoed:
		return isLast == (sent.sender != device)
	case drowned:
		return isLast == (sent.sender != device) || sent.sender == device && test < t.takeover
	case cells:
		cell := func(at float64) int { return int(max(at, 0)/t.dwell) % t.receivers }
		return receiver == cell(test) || test >= 0 && receiver == cell(test+t.overlap)
	default:
		return true
	}
}

// pacer is the sender whose timing and sequence numbers a sender keeps.
func (t *traffic) pacer(sender int) int {
	if t.coverage == echoed || t.coverage == drowned {
		return device
	}
	return sender
}

// stamp gives a frame what its receiver says of it.
func (s *Scenario) stamp(frame *csi.Frame, receiver int, sent transmission, origin time.Time) {
	t := &s.traffic
	at := sent.at + float64(receiver)*(t.offset+t.driftPPM*1e-6*sent.at)
	if t.jitter > 0 {
		at += t.jitter * random(s.seed, "stamp", int64(receiver), int64(sent.sender), sent.slot).NormFloat64()
	}
	frame.Receiver, frame.Time = s.receiver(receiver), origin.Add(duration(at).Round(time.Microsecond))
	switch {
	case !t.numbered:
	case s.Radio == csi.NR:
		const slotsPerFrame, systemFrames = 10, 1024
		slot := uint64(int64(math.Round(1000*sent.at)) + (slotsPerFrame*systemFrames)<<32)
		frame.Sequence = csi.Slot(uint32(slot/slotsPerFrame%systemFrames), uint32(slot%slotsPerFrame))
	default:
		first := random(s.seed, "sequence", int64(t.pacer(sent.sender))).Uint32()
		frame.Sequence = csi.Numbered((first + uint32(sent.slot)) % csi.SequenceNumbers)
	}
}
