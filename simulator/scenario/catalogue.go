package scenario

import (
	"maps"
	"slices"

	"github.com/phyauth/phyauth/api/csi"
)

// entry is a named set of settings.
type entry struct {
	name     string
	radio    csi.Radio
	summary  string
	settings Settings
}

var catalogue = []entry{
	{"wifi-still", csi.WiFi, "Nothing moves. The impostor is 50 cm from the device.",
		Settings{"distance": "0.5"}},
	{"wifi-walking", csi.WiFi, "The Wi-Fi paper's setting: the receiver moves at 1 m/s, and the impostor is 10 cm from the device.",
		Settings{"speed": "1"}},
	{"wifi-carried", csi.WiFi, "The device is carried at 1 m/s, and the impostor keeps 10 cm from it.",
		Settings{"speed": "1", "mover": "senders"}},
	{"wifi-return", csi.WiFi, "A still device returns after half an hour, in a room that has changed a little.",
		Settings{"distance": "0.5", "gap": "30m", "drift": "6h"}},
	{"wifi-rest-then-walk", csi.WiFi, "The device is enrolled at rest, and then carried.",
		Settings{"speed": "1", "mover": "senders", "rest": "true", "distance": "0.5"}},
	{"wifi-bursts", csi.WiFi, "Half-second bursts with seconds between them, while the receiver creeps at 5 cm/s.",
		Settings{"speed": "0.05", "distance": "0.5", "burst": "0.5", "pause": "2.5", "enrolment": "30", "duration": "60"}},
	{"wifi-shapes", csi.WiFi, "Each sender switches among three channel shapes, frame by frame.",
		Settings{"shapes": "3", "distance": "0.5"}},
	{"wifi-shapes-slow", csi.WiFi, "Each sender switches among four channel shapes, and holds each for seconds.",
		Settings{"shapes": "4", "hold": "2", "distance": "0.5", "rate": "30", "enrolment": "40", "duration": "40"}},
	{"wifi-flat", csi.WiFi, "A nearly flat channel and one antenna: the receiver's filter makes all senders alike.",
		Settings{"profile": "flat", "los": "true", "antennas": "1", "receiver_filter": "6", "distance": "1"}},
	{"wifi-open", csi.WiFi, "Open ground: one path, and a receiver whose ripple looks like echoes.",
		Settings{"paths": "1", "rice": "60", "los": "true", "antennas": "3", "tones": "30", "receiver_ripple": "1", "distance": "1"}},
	{"wifi-hall", csi.WiFi, "A strong line of sight and one antenna. Eight bystanders show that places differ all the same.",
		Settings{"paths": "20", "rice": "10", "los": "true", "antennas": "1", "tones": "52", "snr": "33", "others": "8", "distance": "1"}},
	{"wifi-comb", csi.WiFi, "Senders use two antennas with a cyclic shift, so that every place shows a comb.",
		Settings{"cyclic_shift": "200", "paths": "20", "rice": "6", "los": "true", "antennas": "1", "tones": "52", "distance": "1"}},
	{"wifi-gain-steps", csi.WiFi, "One packet in twenty meets another gain stage, and so another filter.",
		Settings{"gain_steps": "0.05", "distance": "0.5"}},
	{"wifi-layouts", csi.WiFi, "Senders mix 802.11ax, 802.11n and legacy frames, while the receiver moves at 30 cm/s.",
		Settings{"tones": "242,56,52", "speed": "0.3", "distance": "0.5"}},
	{"wifi-takeover", csi.WiFi, "A walking device falls silent, and the impostor beside it starts at once.",
		Settings{"speed": "1", "takeover": "4"}},
	{"wifi-late-takeover", csi.WiFi, "A still device falls silent, and the impostor beside it starts an hour later.",
		Settings{"takeover": "4", "silence": "1h"}},
	{"wifi-replay", csi.WiFi, "The impostor resubmits the values of a still device's earlier frames.",
		Settings{"replay": "1"}},
	{"wifi-flood", csi.WiFi, "The impostor tries 400 positions a second, within a metre of a still device.",
		Settings{"attack": "flood", "distance": "1", "impostor_rate": "400"}},
	{"wifi-approach", csi.WiFi, "The impostor creeps from 50 cm to 1 cm from a still device.",
		Settings{"attack": "approach", "distance": "0.5", "duration": "30"}},
	{"wifi-twin", csi.WiFi, "The impostor's channel is by chance a still device's, but for a part that is 15 dB down.",
		Settings{"attack": "preshape", "forgery_error": "-15", "forgery_lag": "0", "distance": "3"}},
	{"wifi-preshape", csi.WiFi, "The impostor forges a still device's channel from an estimate that is a tenth wrong.",
		Settings{"attack": "preshape", "distance": "3"}},
	{"wifi-three-aps", csi.WiFi, "Three access points hear a carried device, and the impostor 50 cm from it.",
		several(Settings{"receivers": "3"})},
	{"wifi-roaming", csi.WiFi, "The device is carried through three cells, and has enrolled in the first alone.",
		several(Settings{"receivers": "3", "coverage": "cells", "overlap": "1"})},
	{"wifi-clone", csi.WiFi, "A clone sends at a second access point, which cannot hear the device.",
		several(Settings{"receivers": "2", "coverage": "clone"})},
	{"wifi-echo", csi.WiFi, "That clone copies the device's timing and sequence numbers.",
		several(Settings{"receivers": "2", "coverage": "echo"})},
	{"wifi-drown", csi.WiFi, "The impostor drowns the device at one of three access points, in step with it.",
		several(Settings{"receivers": "3", "coverage": "drown", "takeover": "4"})},

	{"nr-cell", csi.NR, "A 5G cell at 3 dB in which each place has its own clusters, with three attackers never seen before.", nil},
	{"nr-shared-table", csi.NR, "All UEs share one CDL table and differ only in azimuth.",
		Settings{"clusters": "shared"}},
	{"nr-paper", csi.NR, "The 5G paper's cell: one CDL table, 300 soundings split 80 to 20, and attackers known at training.",
		Settings{"clusters": "shared", "known_impostors": "true", "enrolment": "4.8", "duration": "1.2"}},
	{"nr-crowd", csi.NR, "Seven attackers sound at once with the device.",
		Settings{"impostors": "7"}},
	{"nr-neighbour", csi.NR, "One attacker with the same handset keeps 50 cm from the device.",
		Settings{"impostors": "1", "distance": "0.5", "impostor_ports": "4"}},
	{"nr-sparse", csi.NR, "Five single paths at 10 dB, and an attacker 2.5 m from the device.",
		Settings{"paths": "5", "snr": "10", "ports": "1", "impostors": "1", "impostor_ports": "1", "distance": "2.5"}},
	{"nr-ports", csi.NR, "The device enrols with four ports, then changes among four, two and one.",
		Settings{"ports": "4,2,1"}},
	{"nr-handover", csi.NR, "The device is handed over twice, to gNBs at which it has not enrolled.",
		Settings{"receivers": "3", "coverage": "cells", "dwell": "2", "numbered": "true", "impostors": "1"}},
}

// several adds what the scenarios of several access points share.
func several(own Settings) Settings {
	all := Settings{
		"speed": "1", "mover": "senders", "distance": "0.5",
		"numbered": "true", "loss": "0.02", "clock_drift": "20", "clock_jitter": "100us",
	}
	maps.Copy(all, own)
	return all
}

// radioSettings are the traffic's defaults where they differ from Wi-Fi's.
var radioSettings = map[csi.Radio]Settings{
	csi.NR: {"rate": "50", "enrolment": "6", "duration": "6"},
}

// configure returns the scenario with its settings filled, and nothing drawn yet.
func (e entry) configure(overrides Settings) (*Scenario, error) {
	s := &Scenario{Info: Info{Name: e.name, Summary: e.summary, Radio: e.radio}, world: &wifiWorld{}}
	if e.radio == csi.NR {
		s.world = &nrWorld{}
	}
	var err error
	s.Settings, err = apply(slices.Concat(s.world.fields(), s.traffic.fields(), s.traffic.network.fields()), radioSettings[e.radio], e.settings, overrides)
	return s, err
}
