package esp32

import (
	"slices"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/dot11"
)

// legacyValues is the size of the legacy training field, which the ESP32, S2, S3 and C3 print first.
const legacyValues = 128

// By default a C5 gives its legacy field in 12 bits, for every second tone.
const twelveBitValues, twelveBitBytes = 52, 106

var everySecond = &dot11.Plan{
	Used:      slices.DeleteFunc(slices.Clone(dot11.PlanOf(dot11.Legacy, 20).Used), func(k int32) bool { return k%2 != 0 }),
	SpacingHz: csi.LegacySpacingHz,
}

// lineFormat is all that decides where a line's tones lie.
type lineFormat struct {
	values                                 int
	oneField, wide, stbc, firstWordInvalid bool
	// secondary is 0 without a secondary channel, 1 with one above and 2 with one below.
	secondary int
}

// mapping gives each tone's position in the list, counted in pairs.
type mapping struct {
	tones     []int32
	positions []int
	spacingHz float64
}

// mappingOf returns nil for a format that no documented firmware prints. Of several training fields
// it takes the first HT one.
func mappingOf(s lineFormat) *mapping {
	legacy, ht20, ht40, he20 := dot11.PlanOf(dot11.Legacy, 20), dot11.PlanOf(dot11.HT, 20), dot11.PlanOf(dot11.HT, 40), dot11.PlanOf(dot11.HE, 20)
	if s.oneField {
		switch s.values {
		case twelveBitValues:
			isInvalid := s.firstWordInvalid
			s.firstWordInvalid = false
			m := s.place(everySecond, func(k int32) int32 { return k/2 + 13 - min(max(k, 0), 1) })
			if isInvalid { // the first word is one value here
				m.tones, m.positions = m.tones[1:], m.positions[1:]
			}
			return m
		case 106:
			return s.centred(legacy, 26)
		case 114, 228:
			return s.centred(ht20, 28)
		case 234, 468:
			return s.centred(ht40, 58)
		case 490:
			return s.centred(he20, 122)
		case 128: // legacy or HT, so the tones that both have
			return s.centred(legacy, 32)
		case 256:
			return s.centred(ht40, 64)
		case 512:
			return s.centred(he20, 128)
		}
		return nil
	}
	switch alone := s.secondary == 0; {
	case s.secondary < 0 || s.secondary > 2:
		return nil
	case s.values == 104: // the radar demo removes the nulls itself
		s.firstWordInvalid = false
		return s.place(legacy, func(k int32) int32 { return k + 26 - min(max(k, 0), 1) })
	case s.values == legacyValues && alone:
		return s.wrapped(legacy, 0, 64)
	case s.values == legacyValues:
		return s.centred(legacy, 32)
	case s.wide && !alone && s.values == 384 && !s.stbc:
		return s.wrapped(ht40, 64, 128)
	case s.wide && !alone && s.values == 612:
		return s.wrapped(ht40, 64, 121)
	case s.wide:
		return nil
	case alone && (s.values == 256 || s.values == 384 && s.stbc):
		return s.wrapped(ht20, 64, 64)
	case !alone && s.values == 256 || s.secondary == 2 && s.values == 380:
		return s.centred(ht20, 96)
	case s.secondary == 1 && s.values == 376:
		return s.centred(ht20, 94)
	}
	return nil
}

// centred is for tones in ascending order.
func (s lineFormat) centred(plan *dot11.Plan, centre int32) *mapping {
	return s.place(plan, func(k int32) int32 { return centre + k })
}

// wrapped is for tones in the order of an FFT.
func (s lineFormat) wrapped(plan *dot11.Plan, start, size int32) *mapping {
	return s.place(plan, func(k int32) int32 { return start + (k+size)%size })
}

func (s lineFormat) place(plan *dot11.Plan, position func(k int32) int32) *mapping {
	m := &mapping{spacingHz: plan.SpacingHz}
	for _, k := range plan.Used {
		if at := int(position(k)); at >= 2 || !s.firstWordInvalid {
			m.tones, m.positions = append(m.tones, k), append(m.positions, at)
		}
	}
	return m
}

// isTwelveBit spots a C5's 106 numbers that are the low and high bytes of 12-bit values: the first
// of each pair then ranges widely, and the second has four bits.
func isTwelveBit(values []int32) bool {
	lowest, highest := values[0], values[0]
	for pair := range slices.Chunk(values[:2*twelveBitValues], 2) {
		if lowest, highest = min(lowest, pair[0]), max(highest, pair[0]); pair[1] < -8 || pair[1] > 15 {
			return false
		}
	}
	return highest-lowest > 128
}

// joinBytes turns such numbers into their values, in place.
func joinBytes(values []int32) []int32 {
	for i := range twelveBitValues {
		values[i] = (values[2*i+1]<<8 | values[2*i]&0xff) << 20 >> 20
	}
	return values[:twelveBitValues]
}

// complete takes from the values what a dialect has no column for. Where the nulls lie shows the order of the tones.
func (s *lineFormat) complete(d *dialect, values []int32) {
	areNull := func(from, to int) bool {
		return !slices.ContainsFunc(values[2*from:2*to], func(v int32) bool { return v != 0 })
	}
	switch s.values = len(values); s.values {
	case twelveBitValues, 106, 114, 228, 234, 468, 490, 512:
		s.oneField = true
	}
	if s.oneField || s.values < legacyValues {
		return
	}
	if d.secondary == absent && !areNull(30, 35) {
		if s.secondary, s.oneField = 1, s.values == 256 && !areNull(61, 63); s.values == 380 {
			s.secondary = 2
		}
	}
	if d.width == absent {
		s.wide = s.secondary != 0 && (s.values == 384 || s.values == 612)
	}
	if d.stbc == absent {
		s.stbc = s.values > 256 && (s.values != 384 || !s.wide)
	}
}
