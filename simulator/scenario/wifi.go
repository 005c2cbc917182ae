package scenario

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/cmplxs"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/simulator/wifi"
)

// attack is how a Wi-Fi impostor places itself or shapes its signal.
type attack int

const (
	beside attack = iota
	flood
	approach
	preshape
)

// The senders of a room, after the device.
const (
	impostor = iota + 1
	firstBystander
)

// wifiWorld is a room with an access point, a device, one impostor and any bystanders.
type wifiWorld struct {
	room                              wifi.RoomConfig
	chip                              wifi.ReceiverConfig
	faults                            wifi.FaultConfig
	paths, bystanders                 int
	riceDB, shiftNs, receiverRippleDB float64
	tx, rx, receiver                  int
	tones                             []int
	senderRippleDB                    float64
	amplitudeOnly                     bool
	speed                             float64
	sendersMove, rests                bool
	shapes                            int
	hold                              float64
	attack                            attack
	distance, closest                 float64
	forgeryErrorDB                    float64
	forgeryLag                        float64

	seed    uint64
	plan    *traffic
	layouts []wifiLayout
	// heading turns the walk, and bearing points from the device to the impostor.
	heading, bearing wifi.Point
}

// wifiLayout is the room, the access point and each sender's filter on one grid of tones.
type wifiLayout struct {
	csi.Layout
	link   *wifi.Link
	chip   *wifi.Receiver
	faults *wifi.Faults
	// filters are each sender's own, times the ripple that the receiver's chains share.
	filters [][]complex128
}

func (w *wifiWorld) fields() []field {
	profiles := map[string]wifi.Profile{"b": wifi.ModelB, "d": wifi.ModelD, "e": wifi.ModelE, "flat": wifi.NearlyFlat}
	attacks := map[string]attack{"beside": beside, "flood": flood, "approach": approach, "preshape": preshape}
	return []field{
		number("distance", "0.1", &w.distance, 0, 100, "metres from the device to the impostor"),
		number("speed", "0", &w.speed, 0, 10, "walking speed in metres a second"),
		choice("mover", "receiver", &w.sendersMove, map[string]bool{"receiver": false, "senders": true}, "who walks; senders keep their distance"),
		toggle("rest", "false", &w.rests, "nothing walks until the enrolment ends"),
		toggle("los", "false", &w.room.LineOfSight, "there is a line of sight"),
		choice("profile", "d", &w.room.Profile, profiles, "TGn model: b is a home, d an office, e a large office"),
		count("paths", "0", &w.paths, 0, 64, "single paths in place of the TGn model's; 0 keeps the model"),
		number("rice", "0", &w.riceDB, -20, 80, "dB by which a line of sight outweighs those paths"),
		choice("band", "2.4", &w.room.CarrierHz, map[string]float64{"2.4": 2.437e9, "5": 5.25e9}, "band in GHz"),
		number("bustle", "0.001", &w.room.Bustle, 0, 1, "share of scattered power that comes off moving things; TGn has 1"),
		seconds("drift", "0", &w.room.DriftSeconds, 0, month, "time in which the room's paths shift by a radian; 0 is never"),
		count("antennas", "2", &w.rx, 1, wifi.MaxAntennas, "receive antennas"),
		count("streams", "1", &w.tx, 1, wifi.MaxAntennas, "transmit antennas"),
		counts("tones", "242", &w.tones, []int{30, 52, 56, 114, 242, 484}, "tones a frame; with several, each frame has one at random"),
		count("receiver", "0", &w.receiver, 0, 15, "which access point listens; each has a channel and a chip of its own"),
		number("snr", "25", &w.chip.SNRdB, -10, 60, "mean signal-to-noise ratio in dB"),
		number("timing", "50", &w.chip.TimingSpanNs, 0, 800, "range of a packet's timing error in nanoseconds"),
		seconds("flip", "10", &w.chip.FlipSeconds, 0, hour, "mean time between a receive chain's 180° flips; 0 is never"),
		number("receiver_filter", "3", &w.chip.RollOffDB, 0, 20, "the receiver's loss at the band's edges in dB"),
		number("receiver_ripple", "0", &w.receiverRippleDB, 0, 6, "RMS ripple that all the receiver's chains share, in dB"),
		number("gain_steps", "0", &w.faults.GainSteps, 0, 1, "share of packets on another gain stage, which has another filter"),
		number("cyclic_shift", "0", &w.shiftNs, 0, 800, "senders add a second antenna, shifted by so many nanoseconds; 0 is none"),
		count("others", "0", &w.bystanders, 0, 32, "bystanders within 5 m, heard during the enrolment"),
		number("sender_filter", "0", &w.senderRippleDB, 0, 6, "RMS ripple of each sender's own filter in dB; 0 makes the radios identical"),
		toggle("blank_pilots", "false", &w.chip.BlankPilots, "pilot tones are zero, as Intel's chips report them"),
		toggle("amplitude", "false", &w.amplitudeOnly, "frames have no phase"),
		count("shapes", "1", &w.shapes, 1, 16, "channel shapes that each sender switches among"),
		seconds("hold", "0", &w.hold, 0, hour, "how long a shape, or a flooding impostor's position, is kept; 0 is one frame"),
		choice("attack", "beside", &w.attack, attacks, "what the impostor does"),
		number("closest", "0.01", &w.closest, 0, 100, "metres from the device at which an approach ends"),
		number("forgery_error", "-10", &w.forgeryErrorDB, -60, 0, "share of a pre-shaped signal that is wrong, in dB"),
		seconds("forgery_lag", "0.1", &w.forgeryLag, 0, hour, "age of the estimate that a signal is pre-shaped from"),
	}
}

func (w *wifiWorld) next() world {
	next := *w
	next.receiver++
	return &next
}

func (w *wifiWorld) build(seed uint64, plan *traffic) error {
	plan.impostors = 1
	w.seed, w.plan = seed, plan
	w.heading, w.bearing = direction(random(seed, "heading")), direction(random(seed, "bearing"))
	if w.paths > 0 {
		const delaySpreadNs = 50
		w.room.Profile = wifi.Discrete(w.paths, delaySpreadNs, w.riceDB, random(seed, "paths", int64(w.receiver)))
	}
	if w.faults.GainSteps > 0 {
		w.faults.StepRippleDB = 0.5
	}
	room := wifi.NewRoom(w.room, random(seed, "room", int64(w.receiver)))
	for _, tones := range w.tones {
		layout := csi.Layout{Radio: csi.WiFi, Tx: w.tx, Rx: w.rx}
		layout.Subcarriers, layout.SpacingHz = csi.UsualGrid(csi.WiFi, tones)
		built := wifiLayout{
			Layout: layout,
			link:   room.Link(layout),
			chip:   wifi.NewReceiver(w.chip, layout, random(seed, "chip", int64(w.receiver))),
			faults: wifi.NewFaults(w.faults, layout, random(seed, "faults", int64(w.receiver))),
		}
		ripple := wifi.NewFilter(0, w.receiverRippleDB, random(seed, "ripple", int64(w.receiver))).Response(layout)
		for sender := range firstBystander + w.bystanders {
			filter := wifi.NewFilter(0, w.senderRippleDB, random(seed, "filter", int64(sender))).Response(layout)
			cmplxs.Mul(filter, ripple)
			built.filters = append(built.filters, filter)
		}
		w.layouts = append(w.layouts, built)
	}
	return nil
}

func (w *wifiWorld) values() (most int) {
	for _, layout := range w.layouts {
		most = max(most, layout.Values())
	}
	return most
}

func (w *wifiWorld) measure(together []transmission, origin time.Time) []csi.Frame {
	frames := make([]csi.Frame, len(together))
	for i, sent := range together {
		frames[i] = w.packet(sent, random(w.seed, "noise", int64(w.receiver), int64(sent.sender), sent.slot, origin.UnixNano()))
	}
	return frames
}

// others returns a few frames of each bystander, which end as the enrolment does.
func (w *wifiWorld) others(origin time.Time, receiver string) (senders [][]csi.Frame) {
	const frames, interval = 20, 0.01
	for i := range w.bystanders {
		senders = append(senders, nil)
		for slot := int64(-frames); slot < 0; slot++ {
			sent := transmission{firstBystander + i, slot, interval * float64(slot)}
			frame := w.measure([]transmission{sent}, origin)[0]
			frame.Time, frame.Receiver = origin.Add(duration(sent.at)), receiver
			senders[i] = append(senders[i], frame)
		}
	}
	return senders
}

func (w *wifiWorld) packet(sent transmission, rng *rand.Rand) csi.Frame {
	layout := w.layouts[random(w.seed, "layout", int64(sent.sender), sent.slot).IntN(len(w.layouts))]
	channel := w.channel(layout, sent)
	if sent.sender == impostor && w.attack == preshape {
		// The strongest such attacker: it has the antennas to invert its own channel, so all that
		// sets it apart is the age of its estimate and an error with a channel's statistics.
		wrong := math.Pow(10, w.forgeryErrorDB/10)
		cmplxs.ScaleReal(math.Sqrt(wrong), channel)
		estimate := w.channel(layout, transmission{device, sent.slot, sent.at - w.forgeryLag})
		cmplxs.AddScaled(channel, complex(math.Sqrt(1-wrong), 0), estimate)
	}
	frame := layout.chip.Measure(channel, sent.at, rng)
	if layout.faults.Apply(&frame, sent.at, rng); w.amplitudeOnly {
		frame.Amplitude, frame.IQ = frame.AppendMagnitudes(nil), nil
	}
	return frame
}

// channel is the true channel of a transmission, the sender's filter included.
func (w *wifiWorld) channel(layout wifiLayout, sent transmission) []complex128 {
	walking := sent.at
	if w.rests {
		walking = max(walking, 0)
	}
	sender, receiver := w.offset(sent), w.heading*wifi.Walk(w.speed*walking)
	if w.sendersMove {
		sender, receiver = sender+receiver, 0
	}
	channel := layout.link.ShiftedResponse(sender, receiver, sent.at, w.shiftNs, 1)
	filter := layout.filters[sent.sender]
	for i := range channel {
		channel[i] *= filter[i%len(filter)]
	}
	return channel
}

// offset is where a sender stands, from the device's own place.
func (w *wifiWorld) offset(sent transmission) wifi.Point {
	period := sent.slot
	if w.hold > 0 {
		period = int64(math.Floor(sent.at / w.hold))
	}
	rng := random(w.seed, "offset", int64(sent.sender), period)
	// A shape stands for another antenna or beam. The field is alike everywhere, so a distant
	// point gives a channel that is independent and has the same statistics.
	const metresPerShape = 100
	shape := wifi.Point(complex(0, metresPerShape*float64(rng.IntN(w.shapes))))
	switch {
	case sent.sender == device:
		return shape
	case sent.sender >= firstBystander:
		const farthest = 5
		place := random(w.seed, "bystander", int64(sent.sender))
		return shape + scaled(direction(place), farthest*math.Sqrt(place.Float64()))
	case w.attack == flood:
		return shape + scaled(direction(rng), w.distance*math.Sqrt(rng.Float64()))
	case w.attack == approach:
		progress := min(max((sent.at-w.plan.gap-w.plan.silence)/w.plan.duration, 0), 1)
		return shape + scaled(w.bearing, w.distance+(w.closest-w.distance)*progress)
	default:
		return shape + scaled(w.bearing, w.distance)
	}
}

func direction(rng *rand.Rand) wifi.Point { return wifi.Point(cmplx.Rect(1, 2*math.Pi*rng.Float64())) }

func scaled(p wifi.Point, factor float64) wifi.Point { return p * wifi.Point(complex(factor, 0)) }
