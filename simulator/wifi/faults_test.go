package wifi

import (
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/phyauth/phyauth/api/csi"
)

const faultyPackets, packetsPerSecond = 2000, 100

// faulty returns packets that were 1 at every tone.
func faulty(config FaultConfig) (packets [][]complex64) {
	layout, rng := he20(1, 2), newRand(1)
	faults := NewFaults(config, layout, rng)
	for i := range faultyPackets {
		frame := csi.Frame{Layout: layout, IQ: slices.Repeat([]complex64{1}, layout.Values())}
		faults.Apply(&frame, float64(i)/packetsPerSecond, rng)
		packets = append(packets, frame.IQ)
	}
	return packets
}

func isChanged(packet []complex64) bool {
	return slices.ContainsFunc(packet, func(v complex64) bool { return v != 1 })
}

func TestEachFaultHitsItsShareOfPackets(t *testing.T) {
	for config, want := range map[FaultConfig]float64{
		{}:                                0,
		{GainSteps: 0.2, StepRippleDB: 1}: 0.2,
		{PhaseSteps: 0.3, StepRadians: 1}: 0.3,
		{Interference: 0.1}:               0.1,
	} {
		clean := slices.DeleteFunc(faulty(config), isChanged)
		if share := 1 - float64(len(clean))/faultyPackets; math.Abs(share-want) > 0.15*want {
			t.Errorf("%+v changes %.3f of the packets", config, share)
		}
	}
}

func TestAGainStageHasOneFilterAndIsKeptForItsTime(t *testing.T) {
	var stepped [][]complex64
	for second := range slices.Chunk(faulty(FaultConfig{GainSteps: 0.5, StepRippleDB: 1, StepSeconds: 1}), packetsPerSecond) {
		if len(slices.CompactFunc(second, slices.Equal)) != 1 {
			t.Fatal("the stage changed within a second")
		}
		if isChanged(second[0]) {
			stepped = append(stepped, second[0])
		}
	}
	if len(stepped) < 4 || len(stepped) > 16 || len(slices.CompactFunc(slices.Clone(stepped), slices.Equal)) != 1 {
		t.Errorf("%d of 20 seconds are on the other stage, or its filter changes", len(stepped))
	}
}

func TestJitterAndWarpHaveTheirSizes(t *testing.T) {
	var between, edges []float64
	for _, packet := range faulty(FaultConfig{ChainJitterDB: 0.5, WarpRadians: 0.05}) {
		between = append(between, 20*math.Log10(cmplx.Abs(complex128(packet[121]/packet[242+121]))))
		edges = append(edges, cmplx.Phase(complex128(packet[0]/packet[121])))
	}
	if jitter, warp := stat.StdDev(between, nil)/math.Sqrt2, stat.StdDev(edges, nil); math.Abs(jitter/0.5-1) > 0.1 || math.Abs(warp/0.05-1) > 0.1 {
		t.Errorf("each chain jitters by %.3f dB, and the band's edge by %.4f radians", jitter, warp)
	}
}

func TestAPhaseStepTurnsOnlyTheUpperHalf(t *testing.T) {
	for _, packet := range faulty(FaultConfig{PhaseSteps: 1, StepRadians: 0.5}) {
		if turn := cmplx.Phase(complex128(packet[121])); isChanged(packet[:121]) || packet[241] != packet[121] || turn == 0 || math.Abs(turn) > 0.5001 {
			t.Fatalf("the halves meet as %v", packet[119:123])
		}
	}
}

func TestAnImageIsTheMirroredConjugate(t *testing.T) {
	layout, rng := he20(1, 1), newRand(1)
	frame, want := csi.Frame{Layout: layout, IQ: make([]complex64, 242)}, make([]complex64, 242)
	frame.IQ[10], want[10], want[231] = 4+8i, 4+8i, 1-2i
	if NewFaults(FaultConfig{Image: 0.25}, layout, rng).Apply(&frame, 0, rng); !slices.Equal(frame.IQ, want) {
		t.Errorf("the tone is %v and its mirror %v", frame.IQ[10], frame.IQ[231])
	}
}

func TestAddedNoiseHasItsPower(t *testing.T) {
	layout := he20(4, 4)
	frame := csi.Frame{Layout: layout, IQ: slices.Repeat([]complex64{30i}, layout.Values())}
	AddNoise(&frame, -10, newRand(1))
	var power float64
	for _, value := range frame.IQ {
		power += math.Pow(cmplx.Abs(complex128(value-30i)), 2) / float64(len(frame.IQ))
	}
	if math.Abs(power/90-1) > 0.05 {
		t.Errorf("the noise has the power %.1f, want 90", power)
	}
}

func TestHalfOfAllInterferenceHitsPartOfTheBand(t *testing.T) {
	partial := slices.DeleteFunc(faulty(FaultConfig{Interference: 1}), func(packet []complex64) bool { return !slices.Contains(packet, 1) })
	if share := float64(len(partial)) / faultyPackets; math.Abs(share-0.5) > 0.05 {
		t.Errorf("%.2f of the packets keep a tone", share)
	}
}

func TestSmoothingSharesAToneWithItsNeighbours(t *testing.T) {
	layout, rng := he20(1, 1), newRand(1)
	frame, want := csi.Frame{Layout: layout, IQ: make([]complex64, 242)}, make([]complex64, 242)
	frame.IQ[10], want[9], want[10], want[11] = 8, 2, 4, 2
	if NewFaults(FaultConfig{Smoothing: 0.5}, layout, rng).Apply(&frame, 0, rng); !slices.Equal(frame.IQ, want) {
		t.Errorf("the tones are %v", frame.IQ[8:13])
	}
}
