package server_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/storetest"
	"github.com/phyauth/phyauth/server/internal/store"
)

func frames(messages ...*phyauthv1.Frame) []*phyauthv1.Frame { return messages }

var plainFrame = &phyauthv1.Frame{Amplitude: []float32{1, 2, 3, 4}}

// badFrames are refused alike by Enroll and Authenticate, after a good Wi-Fi frame.
var badFrames = map[string]struct {
	frames []*phyauthv1.Frame
	reason apierror.Reason
	part   string
}{
	"no values":    {frames(&phyauthv1.Frame{}), apierror.InvalidFrame, "frames[1]"},
	"NaN":          {frames(&phyauthv1.Frame{Iq: []float32{1, float32(math.NaN())}}), apierror.InvalidFrame, "finite"},
	"wrong length": {frames(&phyauthv1.Frame{Rx: 3, Amplitude: []float32{1, 2}}), apierror.InvalidFrame, "correct tx and rx"},
	"other radio":  {frames(&phyauthv1.Frame{Radio: phyauthv1.Radio_RADIO_NR, Amplitude: []float32{1}}), apierror.InvalidFrame, "RADIO_NR, but the device is enrolled with RADIO_WIFI"},
	"too large":    {frames(&phyauthv1.Frame{IqInt16: make([]byte, 4*(csi.MaxValues+1))}), apierror.LimitExceeded, "262144"},
	"too many":     {slices.Repeat(frames(&phyauthv1.Frame{}), 200_000), apierror.LimitExceeded, "100000 frames"},
}

func (r *replica) enrolRaw(t *testing.T, requests ...*phyauthv1.EnrollRequest) (*phyauthv1.EnrollResponse, error) {
	stream := must(r.auth.Enroll(t.Context()))
	for _, request := range requests {
		if stream.Send(request) != nil {
			break // CloseAndRecv has the cause
		}
	}
	return stream.CloseAndRecv()
}

func TestABadEnrolmentStoresNothing(t *testing.T) {
	location := store.Location{Dir: t.TempDir()}
	r := start(t, location)
	first := &phyauthv1.EnrollRequest{DeviceId: "bob", Frames: frames(plainFrame)}
	for name, bad := range badFrames {
		t.Run(name, func(t *testing.T) {
			wantError(t, errorOf(r.enrolRaw(t, first, &phyauthv1.EnrollRequest{Frames: bad.frames})), bad.reason, bad.part)
		})
	}
	large := &phyauthv1.EnrollRequest{DeviceId: "bob", Frames: frames(&phyauthv1.Frame{Amplitude: slices.Repeat([]float32{0.5}, csi.MaxValues)})}
	wantError(t, errorOf(r.enrolRaw(t, append(slices.Repeat([]*phyauthv1.EnrollRequest{large}, 6), &phyauthv1.EnrollRequest{DeviceId: "carol"})...)),
		apierror.InvalidRequest, `began with "bob"`)
	wantError(t, errorOf(r.enrolRaw(t)), apierror.InvalidRequest, "empty")
	wantError(t, errorOf(r.enrolRaw(t, &phyauthv1.EnrollRequest{DeviceId: "bob"})), apierror.InvalidRequest, "frames is empty")
	for name, reason := range map[string]apierror.Reason{
		"": apierror.InvalidRequest, "bob\n": apierror.InvalidRequest, strings.Repeat("x", 257): apierror.LimitExceeded, "rnti-0x4601": apierror.UnknownDevice,
	} {
		wantError(t, errorOf(r.enrolRaw(t, &phyauthv1.EnrollRequest{DeviceId: name, Frames: first.Frames})), reason)
	}
	if devices, chunks := len(all(t, r.Devices(t.Context()))), storetest.Count(t, location, "enrolled_frames"); devices+chunks != 0 {
		t.Errorf("%d devices and %d chunks were stored", devices, chunks)
	}
}

func TestAKnownDeviceNeedsAppend(t *testing.T) {
	r := startFresh(t)
	nr := &phyauthv1.Frame{Radio: phyauthv1.Radio_RADIO_NR, Iq: []float32{1, 2}}
	must(r.enrolRaw(t, &phyauthv1.EnrollRequest{DeviceId: "AA-BB-CC-DD-EE-FF", Frames: frames(nr, plainFrame)}))
	again := &phyauthv1.EnrollRequest{DeviceId: "aabb.ccdd.eeff", Frames: frames(plainFrame), Malicious: true}
	wantError(t, errorOf(r.enrolRaw(t, again)), apierror.AlreadyExists, "append")
	again.Append = true
	if got, want := must(r.enrolRaw(t, again)), (&phyauthv1.EnrollResponse{DeviceId: "aa:bb:cc:dd:ee:ff", FramesAdded: 1, FramesTotal: 3}); !proto.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if device := all(t, r.Devices(t.Context()))[0]; device.Radio != nr.Radio || device.Frames != 2 || device.MaliciousFrames != 1 {
		t.Errorf("the device is %v", device)
	}
	wantError(t, errorOf(r.Train(t.Context(), phyauth.Training{Device: again.DeviceId, Recipe: phyauthv1.Recipe_RECIPE_PAPER})), apierror.TooFewFrames, "enrol more")
}
