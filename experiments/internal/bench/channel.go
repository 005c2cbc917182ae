package bench

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/simulator/scenario"
)

// radios holds, for each radio, the scenario that is played and how it is received.
var radios = map[csi.Radio]struct {
	scenario        string
	snrDB           float64
	enrolmentFrames int
}{
	csi.WiFi: {"wifi-still", 25, 300},
	csi.NR:   {"nr-cell", 10, 100},
}

// receiver keeps the fleet out of the cohorts of a server's real devices.
const receiver = "bench"

// noiseOffsets is the number of places at which a frame's noise can start in the table.
const noiseOffsets = 1 << 20

// channel makes frames far faster than the simulator, which would otherwise take the CPU from the
// server. It plays a clean recording of a still device back and forth, so that the channel never
// jumps, and adds other noise each time, so that no frame is a replay.
type channel struct {
	frames          []csi.Frame
	noise           []complex64
	start           time.Time
	enrolmentFrames int
}

func newChannel(radio csi.Radio) (*channel, error) {
	settings := radios[radio]
	clean, err := scenario.New(settings.scenario, 1, scenario.Settings{"snr": "50", "enrolment": "1", "speed": "0"})
	if err != nil {
		return nil, err
	}
	frames := slices.Collect(clean.Frames(scenario.Enrolment, scenario.Past))
	c := &channel{
		frames: frames,
		noise:  make([]complex64, noiseOffsets+frames[0].Values()),
		// Capture times run faster than the clock, and must stay behind it.
		start:           time.Now().AddDate(-1, 0, 0),
		enrolmentFrames: settings.enrolmentFrames,
	}
	deviation := math.Sqrt(meanPower(frames) / 2 / math.Pow(10, settings.snrDB/10))
	random := rand.New(rand.NewPCG(1, 1))
	for i := range c.noise {
		c.noise[i] = complex64(complex(deviation*random.NormFloat64(), deviation*random.NormFloat64()))
	}
	return c, nil
}

func meanPower(frames []csi.Frame) float64 {
	var sum float64
	for _, frame := range frames {
		for _, v := range frame.IQ {
			sum += float64(real(v)*real(v) + imag(v)*imag(v))
		}
	}
	return sum / float64(len(frames)*frames[0].Values())
}

// frame sets dst to the nth frame, reusing its values.
func (c *channel) frame(dst *csi.Frame, n int) {
	last := len(c.frames) - 1
	lap, position := n/last, n%last
	lapStart := 0
	if lap%2 == 1 {
		lapStart, position = last, last-position
	}
	clean := &c.frames[position]
	elapsed := time.Duration(lap)*c.frames[last].Time.Sub(c.frames[0].Time) + clean.Time.Sub(c.frames[lapStart].Time).Abs()
	const stride = 7919 // odd, so that it visits every offset
	noise := c.noise[n*stride%noiseOffsets:][:len(clean.IQ)]
	dst.Layout, dst.Time, dst.Receiver = clean.Layout, c.start.Add(elapsed), receiver
	dst.IQ = slices.Grow(dst.IQ[:0], len(noise))[:len(noise)]
	for i, v := range clean.IQ {
		dst.IQ[i] = v + noise[i]
	}
}

func (c *channel) enrolment() []csi.Frame {
	frames := make([]csi.Frame, c.enrolmentFrames)
	for n := range frames {
		c.frame(&frames[n], n)
	}
	return frames
}
