// Package sounding is what the readers of 5G soundings share.
package sounding

import (
	"encoding/hex"

	"github.com/phyauth/phyauth/clients/capture/record"
)

// OAISubcarrierKHz is the spacing of nearly every OpenAirInterface cell. None of its exports states it.
const OAISubcarrierKHz = 30

// Source spells an RNTI as a frame's sender.
func Source(rnti uint16) string {
	var name [len("rnti-0x4601")]byte
	return string(hex.AppendEncode(append(name[:0], "rnti-0x"...), []byte{byte(rnti >> 8), byte(rnti)}))
}

// Sources is [Source] with no allocation for the UEs that sounded lately. Its zero value is ready to use.
type Sources [256]struct {
	rnti uint16
	name string
}

// Of spells an RNTI as a frame's sender.
func (s *Sources) Of(rnti uint16) string {
	known := &s[uint8(rnti)]
	if known.rnti != rnti || known.name == "" {
		known.rnti, known.name = rnti, Source(rnti)
	}
	return known.name
}

// Failure is how a sounding shows that the gNB did not hear the UE.
type Failure string

// The failures.
const (
	Marked   Failure = "marked by the gNB"
	Empty    Failure = "all zeros"
	Repeated Failure = "a copy of an earlier one"
	Torn     Failure = "partly overwritten"
	Noise    Failure = "only noise"
)

// Skip counts a failed sounding of a UE in a system frame.
func (f Failure) Skip(rnti uint16, sfn int) error {
	return record.Skipf("failed sounding, "+string(f), "%s in frame %d", Source(rnti), sfn)
}
