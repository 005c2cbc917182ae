package input

import (
	"errors"
	"fmt"
	"strings"

	"github.com/phyauth/phyauth/api/alias"
	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/clients/capture/record"
	"github.com/phyauth/phyauth/clients/phyauth"
)

// Flags say how to read captures. A command embeds them.
type Flags struct {
	Radio   Radio       `group:"Input" help:"The radio of files that do not say: wifi or nr." placeholder:"RADIO"`
	Rate    float64     `group:"Input" help:"Frames a second, for files without times." placeholder:"HZ"`
	Source  string      `group:"Input" help:"Take only this sender's frames: a MAC address, or an RNTI such as rnti-0x4601." placeholder:"ADDRESS"`
	Chip    string      `group:"Input" help:"The chip of a Nexmon capture whose packets do not name it, such as bcm43455c0."`
	SCS     int         `group:"Input" help:"The cell's subcarrier spacing (default: 30 for OpenAirInterface, 15 for other FAPI)." name:"scs" placeholder:"KHZ"`
	Decimal decimalMark `group:"Input" help:"The decimal mark of a table that could have either: point or comma." placeholder:"MARK"`

	Member    string          `group:"Arrays and tables" help:"The file to read in a zip archive." placeholder:"NAME"`
	Variable  string          `group:"Arrays and tables" help:"The variable or sheet that holds the CSI." placeholder:"NAME"`
	Axes      string          `group:"Arrays and tables" help:"The role of each axis, as in tones,rx,frames or frames,3rx+tones." placeholder:"ROLES"`
	Columns   string          `group:"Arrays and tables" help:"The columns that hold the CSI, by name or counted from 1, as in 2-53." placeholder:"LIST"`
	Values    record.Values   `group:"Arrays and tables" help:"What the numbers are: amplitude, db, real-imag, imag-real, amplitude-phase, amplitude-degrees, db-phase or db-degrees." placeholder:"KIND"`
	Bandwidth int             `group:"Arrays and tables" help:"The width of the Wi-Fi channel." placeholder:"MHZ"`
	Nulls     record.Nulls    `group:"Arrays and tables" help:"What becomes of tones without signal: keep or drop." placeholder:"CHOICE"`
	Times     record.TimeForm `group:"Arrays and tables" help:"How times are written: s, ms, us, ns, days, dmy or mdy; or none, to use --rate." placeholder:"FORM"`
}

// Options returns the flags as the readers take them.
func (f Flags) Options() capture.Options {
	return capture.Options{
		Radio: csi.Radio(f.Radio), RateHz: f.Rate, Chip: f.Chip, SubcarrierKHz: f.SCS, DecimalMark: byte(f.Decimal),
		Member: f.Member, Variable: f.Variable, Axes: f.Axes, Columns: f.Columns, Values: f.Values, BandwidthMHz: f.Bandwidth, Nulls: f.Nulls, Times: f.Times,
	}
}

// Sender is --source as frames spell it, or empty.
func (f Flags) Sender() string { return alias.Canonical(f.Source) }

// Radio is the value of --radio.
type Radio csi.Radio

// UnmarshalText takes a radio by any of its usual names.
func (r *Radio) UnmarshalText(text []byte) error {
	switch strings.TrimPrefix(strings.ToLower(string(text)), "radio_") {
	case "wifi", "wi-fi":
		*r = Radio(csi.WiFi)
	case "nr", "5g":
		*r = Radio(csi.NR)
	default:
		return fmt.Errorf("%q is no radio; give wifi or nr", text)
	}
	return nil
}

type decimalMark byte

func (m *decimalMark) UnmarshalText(text []byte) error {
	switch string(text) {
	case "point", ".":
		*m = '.'
	case "comma", ",":
		*m = ','
	default:
		return fmt.Errorf("%q is no decimal mark; give point or comma", text)
	}
	return nil
}

// Judging flags say how a server is to judge frames.
type Judging struct {
	Continues    bool `group:"Judging" help:"A recording's first frame comes right after the enrolment's last."`
	GenuineStart bool `group:"Judging" help:"A recording's first frame is known to be the device's."`
	AllowPlace   bool `group:"Judging" help:"Accept frames that only come from the enrolled place, as a neighbour's would."`
}

// Validate is called by kong, whose own xor would also count a variable that is set to false.
func (j Judging) Validate() error {
	if j.Continues && j.GenuineStart {
		return errors.New("--continues and --genuine-start exclude each other; give one")
	}
	return nil
}

// Options returns the flags as the SDK takes them.
func (j Judging) Options() phyauth.Options {
	options := phyauth.Options{AllowPlace: j.AllowPlace}
	switch {
	case j.Continues:
		options.Start = phyauthv1.RecordingStart_RECORDING_START_CONTINUES
	case j.GenuineStart:
		options.Start = phyauthv1.RecordingStart_RECORDING_START_GENUINE
	}
	return options
}
