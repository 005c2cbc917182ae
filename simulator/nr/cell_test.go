package nr

import (
	"errors"
	"math"
	"math/cmplx"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/kernel"
)

const period = 20 * time.Millisecond

func newCell(tb testing.TB, config Config) *Cell {
	tb.Helper()
	cell, err := NewCell(config, 1)
	if err != nil {
		tb.Fatal(err)
	}
	return cell
}

func newUE(tb testing.TB, cell *Cell, spec Spec) *UE {
	tb.Helper()
	ue, err := cell.NewUE(spec)
	if err != nil {
		tb.Fatal(err)
	}
	return ue
}

func newUEs(tb testing.TB, cell *Cell, ports ...int) (ues []*UE) {
	tb.Helper()
	for id, n := range ports {
		ues = append(ues, newUE(tb, cell, Spec{ID: uint64(id), Ports: n}))
	}
	return ues
}

func power(x []complex64) float64 { return float64(real(kernel.ConjDot(x, x))) / float64(len(x)) }

func difference(a, b csi.Frame) []complex64 {
	d := slices.Clone(a.IQ)
	kernel.Blend(d, 1, -1, b.IQ)
	return d
}

func coherence(a, b csi.Frame) float64 {
	return cmplx.Abs(complex128(kernel.ConjDot(a.IQ, b.IQ))) / float64(len(a.IQ)) / math.Sqrt(power(a.IQ)*power(b.IQ))
}

func decibels(ratio float64) float64 { return 10 * math.Log10(ratio) }

// estimationError is the mean squared error of the first UE's estimates.
func estimationError(cell *Cell, ues []*UE) (mse float64) {
	const soundings = 6
	for i := range soundings {
		at := time.Duration(i) * 731 * time.Millisecond
		mse += power(difference(cell.Sound(at, ues...)[0], cell.Channel(at, ues[0]))) / soundings
	}
	return mse
}

// An estimator that keeps one slot of delays in S keeps 1/S of the noise, and a port has 1/P of the
// power. Little else may be left, however full the symbol is.
func TestEstimationErrorFollowsTheory(t *testing.T) {
	for name, change := range map[string]func(*Config){
		"paper":            func(*Config) {},
		"comb 4, hopping":  func(c *Config) { c.Comb, c.Hopping = 4, GroupHopping },
		"30 kHz, in pairs": func(c *Config) { c.SubcarrierHz, c.BlocksPerValue, c.Hopping = 30e3, 2, SequenceHopping },
	} {
		for _, ports := range [][]int{{1}, {4}, {2, 4, 4, 2, 1, 1, 2}, {4, 4, 4, 4, 4}} {
			for _, snr := range []float64{-5, 3, 9, 15} {
				config := DefaultConfig()
				config.Array.Rows, config.SNRdB = 1, snr
				change(&config)
				cell := newCell(t, config)
				got := decibels(estimationError(cell, newUEs(t, cell, ports...)))
				want := decibels(float64(ports[0])/float64(portsPerOffset(config.Comb))) - snr
				if math.Abs(got-want) > 1 {
					t.Errorf("%s, ports %v, %v dB: error %.1f dB, theory %.1f dB", name, ports, snr, got, want)
				}
			}
		}
	}
}

func TestOtherUEsLeakOnlyWhenTheirDelaysOverrunTheSlot(t *testing.T) {
	floor := func(delaySpread time.Duration, ports ...int) float64 {
		config := DefaultConfig()
		config.SNRdB, config.DelaySpread = 100, delaySpread
		cell := newCell(t, config)
		ues := newUEs(t, cell, ports...)
		return decibels(power(difference(cell.Sound(0, ues...)[0], cell.Sound(0, ues[0])[0])))
	}
	short, long := floor(100*time.Nanosecond, 1, 1, 1, 1, 1, 1, 1, 1), floor(time.Microsecond, 1, 1, 1, 1, 1, 1, 1, 1)
	if short > -30 || long < short+10 {
		t.Errorf("leakage is %.1f dB at 100 ns and %.1f dB at 1 µs", short, long)
	}
}

func TestPowerControlHoldsTheSNR(t *testing.T) {
	for _, scattering := range []Scattering{SharedTable, OwnClusters} {
		config := DefaultConfig()
		config.Scattering, config.Blocks = scattering, 24
		cell := newCell(t, config)
		for _, ue := range newUEs(t, cell, 1, 2, 4) {
			var mean float64
			for i := range 200 {
				mean += power(cell.Channel(time.Duration(i)*time.Second, ue).IQ) / 200
			}
			if math.Abs(decibels(mean)) > 0.5 {
				t.Errorf("mean power is %.2f", mean)
			}
		}
	}
}

// Over all headings, the correlation of a channel with itself a distance d away is near J0(2πd/λ).
func TestDopplerAndDistanceFollowClarke(t *testing.T) {
	config := DefaultConfig()
	config.Impairments, config.Blocks = Impairments{}, 24
	cell := newCell(t, config)
	for _, wavelengths := range []float64{0, 0.1, 0.2, 0.38, 0.6} {
		metres := wavelengths * config.wavelength()
		walk := time.Duration(metres / (config.SpeedKmh / 3.6) * float64(time.Second))
		const places = 60
		var later, beside float64
		for id := range uint64(places) {
			ue := newUE(t, cell, Spec{ID: id, Ports: 2})
			neighbour := newUE(t, cell, Spec{ID: id + places, Ports: 2, Near: ue, Metres: metres})
			here := cell.Channel(0, ue).IQ
			norm := places * float64(len(here)) * power(here)
			later += float64(real(kernel.ConjDot(here, cell.Channel(walk, ue).IQ))) / norm
			beside += float64(real(kernel.ConjDot(here, cell.Channel(0, neighbour).IQ))) / norm
		}
		if want := math.J0(2 * math.Pi * wavelengths); math.Abs(later-want) > 0.13 || math.Abs(beside-want) > 0.13 {
			t.Errorf("at %v wavelengths: %.2f in time and %.2f in space, theory %.2f", wavelengths, later, beside, want)
		}
	}
}

func TestUEIsStillUntilItMoves(t *testing.T) {
	config := DefaultConfig()
	config.Impairments = Impairments{RandomPhase: true}
	cell := newCell(t, config)
	ue := newUE(t, cell, Spec{StillUntil: time.Minute})
	first, still := cell.Channel(0, ue), cell.Channel(time.Minute, ue)
	if coherence(first, still) < 0.9999 || first.IQ[0] == still.IQ[0] {
		t.Error("a still UE's channel should differ by a phase alone")
	}
	if c := coherence(first, cell.Channel(time.Minute+time.Second, ue)); c > 0.7 {
		t.Errorf("coherence is %.2f after walking for a second", c)
	}
}

func TestTimingAdvanceStepsTheDelayBack(t *testing.T) {
	config := DefaultConfig()
	config.TimingJitter = 0
	cell := newCell(t, config)
	ue := newUE(t, cell, Spec{})
	var steps int
	for at := period; at < time.Minute; at += period {
		change := math.Abs(cell.transmission(ue, at).lateSeconds - cell.transmission(ue, at-period).lateSeconds)
		if math.Abs(change-521e-9) < 5e-9 {
			steps++
		} else if change > 5e-9 {
			t.Fatalf("timing moved by %g s at %v", change, at)
		}
	}
	if steps < 6 || steps > 18 {
		t.Errorf("%d steps in a minute", steps)
	}
}

func TestSoundingDependsOnSeedAndTimeAlone(t *testing.T) {
	config := DefaultConfig()
	config.Hopping = GroupHopping
	busy, fresh := newCell(t, config), newCell(t, config)
	ues := newUEs(t, busy, 4, 0, 1)
	frames := make([][]csi.Frame, 8)
	var group sync.WaitGroup
	for i := range frames {
		group.Go(func() { frames[i] = busy.Sound(time.Duration(i-4)*time.Millisecond, ues...) })
	}
	group.Wait()
	for i, frame := range fresh.Sound(time.Millisecond, newUEs(t, fresh, 4, 0, 1)...) {
		if err := frame.Check(); err != nil || !slices.Equal(frame.IQ, frames[5][i].IQ) {
			t.Errorf("UE %d differs between two cells of one seed, or is invalid: %v", i, err)
		}
	}
	if shape := frames[0][0].Shape(); shape != "4x32x104" {
		t.Errorf("shape is %s", shape)
	}
}

func TestZeroForcing(t *testing.T) {
	config := DefaultConfig()
	config.Blocks, config.SNRdB, config.Scattering = 24, 15, OwnClusters
	cell := newCell(t, config)
	ues := newUEs(t, cell, 1, 4, 4, 2)
	alone, err := cell.ZeroForcingSINR(0, ues[0])
	if err != nil {
		t.Fatal(err)
	}
	// With one layer, zero forcing is maximum-ratio combining.
	truth, want := cell.Channel(0, ues[0]), config.SNRdB
	for value := range 24 {
		var gain float64
		for antenna := range 32 {
			gain += power(truth.IQ[antenna*24+value:][:1])
		}
		want += decibels(gain) / 24
	}
	if math.Abs(alone[0]-want) > 0.1 {
		t.Errorf("alone: %.2f dB, theory %.2f dB", alone[0], want)
	}
	together, err := cell.ZeroForcingSINR(0, ues...)
	if err != nil || together[0] >= alone[0] || slices.Min(together) < 5 {
		t.Errorf("together: %.1f dB (%v), and %.1f dB alone", together, err, alone)
	}
	if _, err := cell.ZeroForcingSINR(0, newUEs(t, cell, slices.Repeat([]int{4}, 9)...)...); !errors.Is(err, ErrInvalid) {
		t.Errorf("36 ports on 32 antennas: %v", err)
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for name, change := range map[string]func(*Config){
		"zero":        func(c *Config) { *c = Config{} },
		"narrow":      func(c *Config) { c.Blocks = 7 },
		"narrow comb": func(c *Config) { c.Blocks, c.Comb = 8, 4 },
		"no antennas": func(c *Config) { c.Array.Rows = 0 },
		"huge frame":  func(c *Config) { c.Array.Rows, c.Blocks = 32, 273 },
		"NaN":         func(c *Config) { c.SNRdB = math.NaN() },
	} {
		config := DefaultConfig()
		change(&config)
		if _, err := NewCell(config, 1); !errors.Is(err, ErrInvalid) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := newCell(t, DefaultConfig()).NewUE(Spec{Ports: 3}); !errors.Is(err, ErrInvalid) {
		t.Errorf("3 ports: %v", err)
	}
}

// BenchmarkCell simulates six seconds of a cell: 8 UEs of 4 ports, sounded every 20 ms.
func BenchmarkCell(b *testing.B) {
	for b.Loop() {
		cell := newCell(b, DefaultConfig())
		ues := newUEs(b, cell, slices.Repeat([]int{4}, 8)...)
		for i := range 300 {
			cell.Sound(time.Duration(i)*period, ues...)
		}
	}
}
