package pretrain

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/simulator/nr"
)

// cellWorld draws a 5G world.
func cellWorld(rng *rand.Rand) (*world, error) {
	const mostValues = 4 * 32 * 104
	slots := pick(rng, 70, 70, 70, 140)
	config, ports := drawCell(rng), pick(rng, 1, 1, 2, 4)
	// Large frames cost the most and teach no more, so they are drawn less often.
	for !chance(rng, 2000/float64(config.Layout(ports).Values())) || config.Layout(ports).Values() > mostValues {
		config, ports = drawCell(rng), pick(rng, 1, 1, 2, 4)
	}
	stock := chance(rng, 0.35) // stock stacks report one or two antennas, and too seldom for most moving UEs
	if stock {
		config.Array = panel{1, 1, pick(rng, 1, 1, 2)}.on(config.Array)
	} else if chance(rng, 0.7) {
		config.SNRdB = between(rng, 0, 25)
		config.Scattering, config.DiscretePaths, config.Clusters = nr.OwnClusters, true, int(logBetween(rng, 1.5, 11))
	}
	// At a wavelength a second, the cell's clock says where along its path a UE is.
	config.SpeedKmh = 3.6 * 299_792_458 / config.CarrierHz
	cell, err := nr.NewCell(config, rng.Uint64())
	if err != nil {
		return nil, err
	}
	ues := make([]*nr.UE, 4)
	for i := range ues {
		spec := nr.Spec{ID: uint64(i), Ports: ports}
		if i == 1 || i == 2 {
			spec.Near, spec.Metres = ues[0], logBetween(rng, 0.3, 10)
		}
		if ues[i], err = cell.NewUE(spec); err != nil {
			return nil, err
		}
	}
	interval := pick(rng, 0.005, 0.01, 0.02, 0.02, 0.04, 0.08, 0.16)
	times := drawTimes(rng, slots, interval)
	if chance(rng, 0.7) {
		for i := range times {
			times[i] = float64(i) * interval
		}
	}
	stride := pick(rng, sometimes(rng, 0.4, 0.003, 0.1), between(rng, 0.05, 0.4))
	if stock && chance(rng, 0.5) {
		stride = 0
	}
	var (
		gNB           = drawReceiver(rng, config.Layout(1))
		route         = travel(rng, times, stride/interval)
		amplitudeOnly = chance(rng, 0.04)
		fewerPorts    = switching(rng, slots, pick(rng, 1, 1, 1, 3))
	)
	send := func(ue *nr.UE) sender {
		start := between(rng, 0, 30)
		return func(slot int) csi.Frame {
			// The nanoseconds give a still UE new noise.
			frame := gNB.sound(cell, ue, 1, time.Duration((start+route[slot])*float64(time.Second))+time.Duration(slot), 0)[0]
			if amplitudeOnly {
				return withoutPhase(frame)
			}
			frame.Tx = max(frame.Tx>>fewerPorts[slot/8], 1)
			frame.IQ = frame.IQ[:frame.Values()]
			return frame
		}
	}
	w := &world{
		times: slices.Clone(times), enrolled: 15 + rng.IntN(20), device: send(ues[0]), strangers: 40, still: route[slots-1] == 0, flat: config.DiscretePaths && config.Clusters == 1, members: int(sometimes(rng, 0.3, 1, 4)),
		stranger:  func() sender { return send(pick(rng, ues[1], ues[2], pick(rng, ues[1:]...))) },
		bystander: func() sender { return send(pick(rng, ues[2], ues[3], ues[3])) },
	}
	for slot, returns := w.enrolled, chance(rng, 0.2) || w.still && chance(rng, 0.4); returns && slot < slots; slot++ {
		w.times[slot] += absence
	}
	return w, nil
}
