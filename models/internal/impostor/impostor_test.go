package impostor_test

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/internal/impostor"
)

func TestANeighbourHasTheSameEchoesWithOtherPhases(t *testing.T) {
	like := csi.Frame{Layout: csi.Layout{Radio: csi.WiFi, Tx: 1, Rx: 1}, IQ: make([]complex64, 242)}
	like.Subcarriers, like.SpacingHz = csi.UsualGrid(csi.WiFi, 242)
	forge := impostor.NewForge(rand.New(rand.NewPCG(1, 2)), like.Layout)
	device := forge.Indoors(&like)
	neighbour := forge.Neighbour(&device)
	if err := neighbour.Check(); err != nil {
		t.Fatal(err)
	}
	echoes := func(frame csi.Frame) []complex128 {
		values := make([]complex128, len(frame.IQ))
		for i, v := range frame.IQ {
			values[i] = complex128(v)
		}
		return fourier.NewCmplxFFT(len(values)).Coefficients(nil, values)
	}
	own, other := echoes(device), echoes(neighbour)
	var turned complex128
	for i := range own {
		if math.Abs(cmplx.Abs(own[i])-cmplx.Abs(other[i])) > 1e-4 {
			t.Fatalf("echo %d has the magnitude %g, want %g", i, cmplx.Abs(other[i]), cmplx.Abs(own[i]))
		}
		turned += cmplx.Rect(1/float64(len(own)), cmplx.Phase(other[i]/own[i]))
	}
	if cmplx.Abs(turned) > 0.2 {
		t.Errorf("the phases agree by %.2f", cmplx.Abs(turned))
	}
}
