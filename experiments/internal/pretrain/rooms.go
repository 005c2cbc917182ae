package pretrain

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/cmplxs"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/simulator/wifi"
)

// What Wi-Fi layouts are drawn from. A grid is tones, and a multiple of their usual spacing.
var (
	grids    = [][2]int{{30, 1}, {30, 1}, {30, 1}, {30, 2}, {30, 2}, {52, 1}, {52, 1}, {52, 1}, {52, 1}, {56, 1}, {56, 1}, {114, 1}, {242, 1}, {242, 1}, {242, 1}, {242, 4}}
	antennas = [][2]int{{1, 1}, {1, 1}, {1, 1}, {1, 1}, {1, 1}, {1, 1}, {1, 1}, {1, 2}, {1, 2}, {1, 2}, {1, 3}, {1, 3}, {2, 2}, {2, 3}}
)

// A site is a kind of room, with a receiver in it.
type site struct {
	rng    *rand.Rand
	times  []float64
	layout csi.Layout

	// standard, if set, stands in for so many single paths.
	standard                         *wifi.Profile
	paths                            int
	carrierHz, delaySpreadNs, riceDB float64
	// people and drift are shares of the scattered power: what moves at times, and what has changed after the absence.
	people, peopleHz, drift float64
	// fitful is the deviation of the log of their pace.
	fitful float64
	// walked is how many wavelengths they have gone by each slot.
	walked    []float64
	returnsAt int
	// speed is that of whatever moves, and shiftNs the cyclic shift of the senders' second antenna.
	speed, shiftNs, secondAntenna float64
	modes                         int

	chip          *wifi.Receiver
	faults        *wifi.Faults
	filter        []complex128
	chainGains    []float32
	sharedGain    bool
	amplitudeOnly bool
	// firstAntenna is what the first receive antenna leaves of the amplitude: next to nothing if it has come loose.
	firstAntenna float64
	// flat sites give all senders much the same channel.
	flat bool
}

func drawSite(rng *rand.Rand, times []float64, interval float64) *site {
	return &site{
		rng: rng, times: times, layout: drawLayout(rng), returnsAt: len(times), modes: 1,
		paths: pick(rng, 3, 6, 12, 12, 20, 20), carrierHz: pick(rng, 2.437e9, 5.25e9),
		delaySpreadNs: logBetween(rng, 12, 110), riceDB: between(rng, -12, 15),
		people: sometimes(rng, 0.7, 0.001, 0.5), peopleHz: logBetween(rng, 0.005, 0.6) / interval,
		fitful: sometimes(rng, 0.6, 0.5, 2.5), amplitudeOnly: chance(rng, 0.08), sharedGain: chance(rng, 0.6),
	}
}

func (s *site) useStandardRoom() {
	s.standard, s.riceDB = pick(s.rng, &wifi.ModelB, &wifi.ModelD, &wifi.ModelD, &wifi.ModelE), pick(s.rng, math.Inf(-1), 0)
}

// flatten makes the site one where all senders have much the same channel.
func (s *site) flatten() {
	if s.flat = true; chance(s.rng, 0.7) { // open ground
		s.riceDB = between(s.rng, 15, 60)
	} else { // echoes too short to resolve
		s.delaySpreadNs = logBetween(s.rng, 0.5, 12)
	}
}

func drawSiteInUse(rng *rand.Rand) *site {
	interval := logBetween(rng, 0.001, 1)
	s := drawSite(rng, drawTimes(rng, drawSlots(rng), interval), interval)
	s.speed, s.modes = sometimes(rng, 0.4, 0.002, 0.25)*s.wavelength()/interval, pick(rng, 1, 1, 1, 1, 1, 1, 2, 2, 4)
	return s
}

// flatWorld draws a flat site. It has few strangers, since one is as like the device as the next.
func flatWorld(rng *rand.Rand) *world {
	s := drawSiteInUse(rng)
	s.flatten()
	w := s.world(0.3)
	w.strangers = 20
	return w
}

// roomWorld draws a Wi-Fi world of any kind.
func roomWorld(rng *rand.Rand) *world {
	s := drawSiteInUse(rng)
	switch kind := rng.Float64(); {
	case kind < 0.24:
		s.flatten()
	case kind < 0.36:
		s.useStandardRoom()
	case kind < 0.54:
		s.shiftNs, s.secondAntenna = pick(rng, 50.0, 200, 200, 200, 400), between(rng, 0.5, 1.1)
	}
	return s.world(0.3)
}

// walkWorld draws a long walk indoors. Only such a world has fades enough, and shows a track so much of its room.
func walkWorld(rng *rand.Rand) *world {
	interval := logBetween(rng, 0.001, 0.3)
	times := drawTimes(rng, pick(rng, 120, 200, 260), interval)
	if chance(rng, 0.7) {
		for i := range times {
			times[i] = (float64(i) + 0.2*rng.Float64()) * interval
		}
	}
	s := drawSite(rng, times, interval)
	s.speed, s.people = logBetween(rng, 0.02, 0.18)*s.wavelength()/interval, min(s.people, 0.02)
	if kind := rng.Float64(); kind < 0.35 {
		s.useStandardRoom()
	} else if kind < 0.7 {
		s.delaySpreadNs, s.riceDB = logBetween(rng, 20, 110), between(rng, -12, 6)
	}
	return s.world(0.1)
}

// world peoples the site. In a share of worlds, the device is away between its enrolment and its test.
func (s *site) world(returning float64) *world {
	rng, slots := s.rng, len(s.times)
	w := &world{enrolled: drawEnrolled(rng, slots), strangers: poolSize(s.layout), members: drawMembers(rng), twins: 0.4, flat: s.flat, still: s.speed == 0}
	if chance(rng, returning) {
		s.drift, s.returnsAt = logBetween(rng, 0.0003, 0.3), w.enrolled
	}
	s.equip()
	s.stroll()
	// A deep ripple is what makes a flat channel pass for a rich one. Several antennas can show it up, since they share it.
	if w.flat && chance(rng, min(0.25*float64(s.layout.Streams()), 0.7)) {
		s.filter = wifi.NewFilter(between(rng, 0, 3), between(rng, 0.6, 2), rng).Response(s.layout)
	}
	if chance(rng, 0.35) {
		s.bendPhase()
	}

	rooms := []*wifi.Link{s.room(), s.room(), s.room()}
	hardware, sameHardware, route := s.senderFilter(), chance(rng, 0.6), travel(rng, s.times, s.speed)
	w.device = s.sender(rooms[0], hardware, route)
	routes := [][]float64{route, route, route, route, travel(rng, s.times, s.speed), travel(rng, s.times, 0)}
	draw := func(filter []complex128) sender {
		return s.sender(pick(rng, rooms[0], pick(rng, rooms...)), filter, pick(rng, routes...))
	}
	// An attacker can always buy the device's own model of radio.
	w.stranger = func() sender { return draw(hardware) }
	w.bystander = func() sender {
		if sameHardware {
			return draw(hardware)
		}
		return draw(s.senderFilter())
	}
	w.times = slices.Clone(s.times)
	for slot := s.returnsAt; slot < slots; slot++ {
		w.times[slot] += absence
	}
	return w
}

func drawLayout(rng *rand.Rand) csi.Layout {
	grid, array := pick(rng, grids...), pick(rng, antennas...)
	if chance(rng, 0.015) {
		array = pick(rng, [2]int{1, 4}, [2]int{3, 3}, [2]int{4, 4})
	}
	layout := csi.Layout{Radio: csi.WiFi, Tx: array[0], Rx: array[1]}
	layout.Subcarriers, layout.SpacingHz = csi.UsualGrid(csi.WiFi, grid[0])
	layout.SpacingHz *= float64(grid[1])
	return layout
}

func (s *site) wavelength() float64 { return 299_792_458 / s.carrierHz }

func drawFaults(rng *rand.Rand, interval float64) wifi.FaultConfig {
	return wifi.FaultConfig{
		GainSteps: sometimes(rng, 0.3, 0.003, 0.4), StepRippleDB: logBetween(rng, 0.05, 0.7), StepSeconds: interval * sometimes(rng, 0.4, 2, 100),
		ChainJitterDB: sometimes(rng, 0.6, 0.03, 1), Interference: sometimes(rng, 0.5, 0.003, 0.2), InterferenceDB: between(rng, -15, 0),
		Image: sometimes(rng, 0.6, 0.002, 0.05), WarpRadians: sometimes(rng, 0.6, 0.003, 0.15),
		PhaseSteps: sometimes(rng, 0.25, 0.01, 0.5), StepRadians: logBetween(rng, 0.1, 3), Smoothing: pick(rng, 0, 0, 0.6),
	}
}

// drawFilter draws what a receiver does to every sender: a roll-off, a ripple, perhaps a tilt and a notch at the carrier.
func drawFilter(rng *rand.Rand, layout csi.Layout) []complex128 {
	filter := wifi.NewFilter(between(rng, 0, 9), logBetween(rng, 0.1, 1.6), rng).Response(layout)
	tilt, edge, notch := sometimes(rng, 0.5, 0.03, 0.3)*pick(rng, -1, 1.0), sometimes(rng, 0.3, 0.2, 1)*pick(rng, -1, 1.0), sometimes(rng, 0.3, 0.1, 0.6)
	for k := range filter {
		x := float64(2*k+1)/float64(len(filter)) - 1
		filter[k] *= complex(math.Exp(tilt*x-math.Abs(edge)*math.Pow(max(x*math.Copysign(1, edge), 0), 5))*(1-notch*math.Exp(-200*x*x)), 0)
	}
	return filter
}

func (s *site) equip() {
	rng := s.rng
	// The chip's roll-off brings each chain a ripple of its own.
	config := wifi.ReceiverConfig{SNRdB: between(rng, 10, 42), TimingSpanNs: between(rng, 20, 150), RollOffDB: logBetween(rng, 0.3, 6)}
	s.chip, s.filter = wifi.NewReceiver(config, s.layout, rng), drawFilter(rng, s.layout)
	if chance(rng, 0.3) {
		s.filter = wifi.Filter{}.Response(s.layout)
	}
	if s.faults = wifi.NewFaults(wifi.FaultConfig{}, s.layout, rng); chance(rng, 0.75) {
		s.faults = wifi.NewFaults(drawFaults(rng, s.times[len(s.times)-1]/float64(len(s.times))), s.layout, rng)
	}
	if s.firstAntenna = 1; s.layout.Rx > 1 && chance(rng, 0.12) {
		s.firstAntenna = logBetween(rng, 0.002, 0.4)
	}
	for range s.layout.Rx {
		s.chainGains = append(s.chainGains, float32(math.Exp(0.3*rng.NormFloat64())))
	}
}

// bendPhase gives the receiver a ripple in phase alone, as Intel's 5300 has. It looks like echoes, and is the same for every sender.
func (s *site) bendPhase() {
	for k, gain := range wifi.NewFilter(0, logBetween(s.rng, 0.5, 4), s.rng).Response(s.layout) {
		s.filter[k] *= cmplx.Rect(1, cmplx.Phase(gain))
	}
}

func (s *site) senderFilter() []complex128 {
	filter := wifi.NewFilter(0, logBetween(s.rng, 0.02, 0.4), s.rng).Response(s.layout)
	cmplxs.Mul(filter, s.filter)
	return filter
}

func (s *site) room() *wifi.Link {
	if s.standard != nil {
		return wifi.NewRoom(wifi.RoomConfig{Profile: *s.standard, CarrierHz: s.carrierHz, LineOfSight: s.riceDB == 0}, s.rng).Link(s.layout)
	}
	return s.scatter(s.paths, s.riceDB+2*s.rng.NormFloat64())
}

func (s *site) scatter(paths int, riceDB float64) *wifi.Link {
	profile := wifi.Discrete(paths, s.delaySpreadNs*logBetween(s.rng, 0.7, 1.4), riceDB, s.rng)
	return wifi.NewRoom(wifi.RoomConfig{Profile: profile, CarrierHz: s.carrierHz, LineOfSight: !math.IsInf(riceDB, -1)}, s.rng).Link(s.layout)
}

// stroll lets the people in the room walk: at an even pace, or in fits and starts.
func (s *site) stroll() {
	s.walked = make([]float64, len(s.times))
	for i, pace := 1, 0.0; i < len(s.walked); i++ {
		pace += 0.3 * (2.4*s.rng.NormFloat64() - pace)
		s.walked[i] = s.walked[i-1] + s.peopleHz*(s.times[i]-s.times[i-1])*math.Exp(s.fitful*(pace+0.7*s.rng.NormFloat64()-1))
	}
}

// sender draws one that starts anywhere in a room, and goes the given distances from there.
func (s *site) sender(room *wifi.Link, filter []complex128, route []float64) sender {
	rng := rand.New(rand.NewPCG(s.rng.Uint64(), 0))
	anywhere := func() wifi.Point { return wifi.Point(complex(between(rng, -20, 20), between(rng, -20, 20))) }
	heading, starts := wifi.Point(cmplx.Rect(1, 2*math.Pi*rng.Float64())), make([]wifi.Point, s.modes)
	for i := range starts {
		starts[i] = anywhere()
	}
	var (
		scattered  = 1 / (1 + math.Pow(10, s.riceDB/10))
		modes      = switching(rng, len(s.times), s.modes)
		busy       = wander(rng, logBetween(rng, 0.3, 5)/s.times[len(s.times)-1])
		steady     = pick(rng, 0, 0, 1.0)
		suddenness = pick(rng, 2, 6.0)
		passersBy  *wifi.Link
		// The last response is kept, since most senders stand still.
		response []complex128
		lastAt   wifi.Point
	)
	return func(slot int) csi.Frame {
		seconds, at := s.times[slot], starts[modes[slot]]+heading*wifi.Walk(route[slot])
		if response == nil || at != lastAt {
			response, lastAt = room.ShiftedResponse(at, 0, 0, s.shiftNs, s.secondAntenna), at
		}
		channel, moving := slices.Clone(response), s.people*math.Pow(max(busy(seconds), steady), suddenness)
		if passersBy == nil && (moving > 0 || slot >= s.returnsAt) {
			passersBy = s.scatter(4, math.Inf(-1))
		}
		if moving > 0 {
			gone := wifi.Point(complex(s.wavelength()*s.walked[slot], 0))
			cmplxs.AddScaled(channel, complex(math.Sqrt(scattered*moving), 0), passersBy.Response(at, gone, 0))
		}
		if slot >= s.returnsAt {
			cmplxs.AddScaled(channel, complex(math.Sqrt(scattered*s.drift), 0), passersBy.Response(at, 7i, 0))
		}
		return s.measure(channel, filter, seconds, rng)
	}
}

func (s *site) measure(channel, filter []complex128, seconds float64, rng *rand.Rand) csi.Frame {
	for stream := range slices.Chunk(channel, len(filter)) {
		cmplxs.Mul(stream, filter)
	}
	for port := range slices.Chunk(channel, s.layout.Rx*len(filter)) {
		cmplxs.ScaleReal(s.firstAntenna, port[:len(filter)])
	}
	frame, tones := s.chip.Measure(channel, seconds, rng), len(filter)
	for rx := 0; s.sharedGain && rx < frame.Rx; rx++ { // undo each chain's own gain control
		var energy float64
		for tx := range frame.Tx {
			stream := channel[(tx*frame.Rx+rx)*tones:][:tones]
			energy += real(cmplxs.Dot(stream, stream))
		}
		for tx := range frame.Tx {
			for k := range tones {
				frame.IQ[(tx*frame.Rx+rx)*tones+k] *= complex(s.chainGains[rx]*float32(math.Sqrt(energy)), 0)
			}
		}
	}
	if s.faults.Apply(&frame, seconds, rng); s.amplitudeOnly {
		return withoutPhase(frame)
	}
	return frame
}
