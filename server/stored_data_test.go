package server_test

import (
	"bytes"
	"compress/gzip"
	"flag"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nlpodyssey/safetensors"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/storetest"
	"github.com/phyauth/phyauth/models/nn"
	"github.com/phyauth/phyauth/models/verify"
	"github.com/phyauth/phyauth/server/internal/store"
	"github.com/phyauth/phyauth/simulator/scenario"
)

// Each folder of testdata holds a database that some version wrote, and what that version listed
// of it. Every later version must open them all, so one that has been released never changes.
// When a stored format changes, add another:
//
//	go test ./server -run TestStoredDataOpensWhole -write-data data-2
var writeData = flag.String("write-data", "", "write a data folder of this version under testdata, with this name")

const packedDatabase = store.FileName + ".gz"

// storedDevices each have a "-probe" device, whose frames are theirs and whose malicious frames an
// impostor's, so that the test does not depend on the simulator.
var storedDevices = []string{"wifi", "nr"}

func TestStoredDataOpensWhole(t *testing.T) {
	if *writeData != "" {
		writeStoredData(t, filepath.Join("testdata", *writeData))
	}
	folders := must(filepath.Glob(filepath.Join("testdata", "data-*")))
	if len(folders) == 0 {
		t.Fatal("there is no stored data")
	}
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			location := unpack(t, filepath.Base(folder))
			probes := readProbes(t, location)

			r := start(t, location, withoutWorkers)
			for name, got := range r.listings(t) {
				want := got.ProtoReflect().New().Interface()
				check(t, protojson.Unmarshal(must(os.ReadFile(filepath.Join(folder, name))), want))
				wantSame(t, got, want)
			}
			r.deleteProbes(t)
			waiting := all(t, r.Jobs(t.Context()))[0]
			r.stop()

			r = start(t, location)
			r.awaitJob(t, waiting.Id, phyauthv1.JobState_JOB_STATE_SUCCEEDED)
			for device, probe := range probes {
				r.awaitRebuild(t, device)
				r.wantJudged(t, device, probe)
			}
		})
	}
}

// unpack returns a copy of a folder of testdata. It serves as a backup too, which is a data folder.
func unpack(t *testing.T, folder string) store.Location {
	location := store.Location{Dir: t.TempDir()}
	packed := must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(filepath.Join("testdata", folder, packedDatabase))))))
	check(t, os.WriteFile(filepath.Join(location.Dir, store.FileName), must(io.ReadAll(packed)), 0o600))
	return location
}

// deleteProbes keeps them out of the cohorts, where each would be a stranger at its device's very place.
func (r *replica) deleteProbes(t *testing.T) {
	for _, device := range storedDevices {
		r.delete(t, device+"-probe")
	}
}

func (r *replica) wantJudged(t *testing.T, device string, probe verify.Enrolment) {
	t.Helper()
	verdicts := r.replay(t, device, []csi.Frame{probe.Frames[0], probe.Malicious[0]})
	if verdicts[0].Decision != accept || verdicts[1].Decision == accept {
		t.Errorf("%s and its impostor get %v", device, verdicts)
	}
}

func readProbes(t *testing.T, location store.Location) map[string]verify.Enrolment {
	database := must(store.Open(t.Context(), location))
	defer database.Close()
	probes := map[string]verify.Enrolment{}
	for _, device := range storedDevices {
		probe := must(database.Devices(t.Context(), device, 1))[0] // the next name
		var unpacked store.Unpacker
		check(t, database.EachChunk(t.Context(), probe.Key, time.Time{}, true, unpacked.Add))
		probes[device] = unpacked.Enrolment
	}
	return probes
}

// listings returns all that the server says of its data, by file name.
func (r *replica) listings(t *testing.T) map[string]proto.Message {
	models := &phyauthv1.ListModelsResponse{}
	for _, device := range storedDevices {
		proto.Merge(models, must(r.Registry().ListModels(t.Context(), &phyauthv1.ListModelsRequest{DeviceId: device})))
	}
	for _, model := range models.Models {
		model.Outdated = false // which depends on who reads it
	}
	return map[string]proto.Message{
		"devices.json":      must(r.Registry().ListDevices(t.Context(), nil)),
		"models.json":       models,
		"jobs.json":         must(r.Registry().ListJobs(t.Context(), nil)),
		"certificates.json": must(r.Registry().ListRevokedCertificates(t.Context(), nil)),
		"audit.json":        must(r.Registry().ListAuditEvents(t.Context(), nil)),
	}
}

func writeStoredData(t *testing.T, folder string) {
	location := store.Location{Dir: t.TempDir()}
	database := must(store.Open(t.Context(), location))
	check(t, database.AddShippedNetwork(t.Context(), store.Network{Recipe: phyauthv1.Recipe_RECIPE_DEFAULT, Data: hollowNetwork()}))
	check(t, database.Close())

	r := start(t, location)
	for device, drawn := range map[string]scenario.Case{
		"wifi": draw(t, "wifi-still", 1, scenario.Settings{"enrolment": "0.3", "tones": "30", "antennas": "1", "distance": "3"}),
		"nr": draw(t, "nr-cell", 1, scenario.Settings{
			"enrolment": "0.44", "ports": "1", "impostor_ports": "1", "impostors": "1", "rows": "1", "blocks": "16", "snr": "25", "speed": "0",
		}),
	} {
		enrolAndTrain(t, r.Client, device, drawn.Enroll)
		must(r.Enroll(t.Context(), phyauth.Enrolment{Device: device + "-probe", Frames: drawn.Legit[:1], Malicious: drawn.Impostor[:1]}))
	}
	must(r.Registry().AddAlias(t.Context(), &phyauthv1.AddAliasRequest{DeviceId: "nr", Alias: "imsi-001010000000001"}))
	must(r.Registry().RevokeCertificate(t.Context(), &phyauthv1.RevokeCertificateRequest{Serial: "0A1B"}))
	r.revoke(t, "wifi-probe")
	r.stop()

	r = start(t, location, withoutWorkers)
	must(must(r.auth.Train(t.Context(), &phyauthv1.TrainRequest{DeviceId: "wifi"})).Recv())
	check(t, os.MkdirAll(folder, 0o755))
	for name, listing := range r.listings(t) {
		check(t, os.WriteFile(filepath.Join(folder, name), append(must(protojson.MarshalOptions{Multiline: true}.Marshal(listing)), '\n'), 0o644))
	}
	r.stop()

	storetest.Exec(t, location, `DELETE FROM networks WHERE version > 1; VACUUM`) // the shipped one, which no model uses
	var packed bytes.Buffer
	packer := must(gzip.NewWriterLevel(&packed, gzip.BestCompression))
	must(packer.Write(must(os.ReadFile(filepath.Join(location.Dir, store.FileName)))))
	check(t, packer.Close())
	check(t, os.WriteFile(filepath.Join(folder, packedDatabase), packed.Bytes(), 0o644))
}

// hollowNetwork is the shipped network with its filters zeroed: the same format, but small once packed.
func hollowNetwork() []byte {
	file := must(verify.ShippedNetwork().MarshalBinary())
	bundle := must(nn.UnmarshalBundle(file)) // refers to file
	for _, tensor := range must(safetensors.Deserialize(file)).Tensors() {
		if view := tensor.TensorView; len(view.Shape()) == 4 {
			clear(view.Data())
		}
	}
	return must(bundle.MarshalBinary())
}
