package scenario

import (
	"math"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/simulator/nr"
)

// nrWorld is a 5G cell with the device and its impostors, which sound in the same symbols.
type nrWorld struct {
	config                   nr.Config
	speed, carrierGHz        float64
	delaySpreadNs            float64
	impaired, rests          bool
	ports                    []int
	hold                     float64
	impostors, impostorPorts int
	distance                 float64
	paths                    int

	// site numbers the gNBs, each of which sees the UEs at places of its own.
	site uint64
	cell *nr.Cell
	// handsets holds the device with each of its port counts.
	handsets, attackers []*nr.UE
}

func (w *nrWorld) fields() []field {
	w.config = nr.DefaultConfig()
	c := &w.config
	cells := map[string]nr.Scattering{"shared": nr.SharedTable, "own": nr.OwnClusters}
	profiles := map[string]nr.Profile{"a": nr.CDLA, "b": nr.CDLB, "c": nr.CDLC, "d": nr.CDLD, "e": nr.CDLE}
	return []field{
		count("impostors", "3", &w.impostors, 1, 7, "attackers"),
		number("distance", "0", &w.distance, 0, 100, "metres from the device to each impostor; 0 scatters them over the cell"),
		number("speed", "0.833", &w.speed, 0, 100, "metres a second, for every UE"),
		toggle("rest", "false", &w.rests, "nothing moves until the enrolment ends"),
		number("snr", "3", &c.SNRdB, -20, 60, "signal-to-noise ratio of a pilot at an antenna, in dB"),
		choice("clusters", "own", &c.Scattering, cells, "each place has its own clusters, or all share one CDL table"),
		choice("profile", "c", &c.Profile, profiles, "CDL model; d and e have a line of sight"),
		count("paths", "0", &w.paths, 0, 10, "single paths of its own for each place, besides a line of sight; 0 keeps the clusters"),
		number("delay_spread", "100", &w.delaySpreadNs, 0, 2000, "RMS delay spread in nanoseconds"),
		counts("ports", "4", &w.ports, []int{1, 2, 4}, "the device's SRS ports; it enrols with the first, then takes each in turn"),
		seconds("hold", "1", &w.hold, 0.001, hour, "how long the device keeps a port count"),
		choice("impostor_ports", "any", &w.impostorPorts, map[string]int{"any": 0, "1": 1, "2": 2, "4": 4}, "each impostor's SRS ports"),
		count("rows", "4", &c.Array.Rows, 1, 16, "rows of the gNB's panel"),
		count("columns", "4", &c.Array.Columns, 1, 32, "columns of the gNB's panel"),
		toggle("cross_polarised", "true", &c.Array.CrossPolarised, "the panel has two antennas at each position"),
		number("carrier", "3.5", &w.carrierGHz, 0.4, 100, "carrier in GHz"),
		choice("spacing", "15", &c.SubcarrierHz, map[string]float64{"15": 15e3, "30": 30e3}, "subcarrier spacing in kHz"),
		count("blocks", "106", &c.Blocks, 8, 275, "resource blocks of the carrier"),
		count("group", "1", &c.BlocksPerValue, 1, 16, "resource blocks for each reported value"),
		choice("comb", "2", &c.Comb, map[string]int{"2": 2, "4": 4}, "SRS comb"),
		toggle("impairments", "true", &w.impaired, "soundings have phase, gain and timing errors, and timing-advance steps"),
	}
}

func (w *nrWorld) next() world {
	next := *w
	next.site++
	return &next
}

func (w *nrWorld) build(seed uint64, plan *traffic) (err error) {
	plan.impostors, plan.together = w.impostors, true
	const kmhPerMetrePerSecond = 3.6
	w.config.SpeedKmh, w.config.CarrierHz = w.speed*kmhPerMetrePerSecond, w.carrierGHz*1e9
	w.config.DelaySpread = duration(w.delaySpreadNs * 1e-9)
	if w.paths > 0 {
		w.config.Scattering, w.config.Clusters, w.config.DiscretePaths = nr.OwnClusters, w.paths, true
	}
	if !w.impaired {
		w.config.Impairments = nr.Impairments{}
	}
	if w.cell, err = nr.NewCell(w.config, seed+w.site<<48); err != nil {
		return invalid("%v", err)
	}
	spec := nr.Spec{StillUntil: -2 * time.Hour} // before any frame
	if w.rests {
		spec.StillUntil = 0
	}
	w.handsets, w.attackers = make([]*nr.UE, len(w.ports)), make([]*nr.UE, w.impostors)
	for i, ports := range w.ports {
		spec.Ports = ports
		if w.handsets[i], err = w.cell.NewUE(spec); err != nil {
			return invalid("%v", err)
		}
	}
	if spec.Ports = w.impostorPorts; w.distance > 0 {
		spec.Near, spec.Metres = w.handsets[0], w.distance
	}
	for i := range w.attackers {
		spec.ID++
		if w.attackers[i], err = w.cell.NewUE(spec); err != nil {
			return invalid("%v", err)
		}
	}
	return nil
}

func (w *nrWorld) values() int {
	const mostPorts = 4
	return w.config.Layout(mostPorts).Values()
}

func (w *nrWorld) measure(together []transmission, origin time.Time) []csi.Frame {
	ues := make([]*nr.UE, len(together))
	for i, sent := range together {
		if sent.sender == device {
			ues[i] = w.handsets[int(math.Max(sent.at/w.hold, 0))%len(w.handsets)]
		} else {
			ues[i] = w.attackers[sent.sender-1]
		}
	}
	// The cell draws its noise from the time, so the origin's fraction of a millisecond renews it.
	return w.cell.Sound(duration(together[0].at)+time.Duration(origin.Nanosecond())%time.Millisecond, ues...)
}

// UE describes a sender in a 5G cell.
type UE struct {
	Impostor               bool
	Ports                  int
	AzimuthDegrees, Metres float64
	// SINRdB is what it gets behind a zero-forcing receiver when all UEs send at once. It is NaN if
	// the gNB has too few antennas to separate them.
	SINRdB float64
}

// UEs describes the device and then each impostor, at the origin. A Wi-Fi scenario has none.
func (s *Scenario) UEs() []UE {
	w, isCell := s.world.(*nrWorld)
	if !isCell {
		return nil
	}
	all := append([]*nr.UE{w.handsets[0]}, w.attackers...)
	sinr, err := w.cell.ZeroForcingSINR(0, all...)
	ues := make([]UE, len(all))
	for i, u := range all {
		ues[i] = UE{Impostor: i != device, Ports: u.Layout().Tx, SINRdB: math.NaN()}
		ues[i].AzimuthDegrees, ues[i].Metres = u.Position()
		if err == nil {
			ues[i].SINRdB = sinr[i]
		}
	}
	return ues
}
