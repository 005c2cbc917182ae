//go:build slow

package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/url"
	"os"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/phyauth/phyauth/api/apierror"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/phyauthtest"
	"github.com/phyauth/phyauth/internal/storetest"
)

func TestNothingAcknowledgedIsLostToSIGKILL(t *testing.T) {
	room := drawRoom(t)
	// Large enough to be written in several turns, and never trained.
	large := slices.Repeat(room.Enroll, 120)
	storetest.Each(t, func(t *testing.T, location storetest.Location) {
		t.Parallel()
		kills, random := 50, rand.New(rand.NewPCG(1, 1))
		if location.URL != "" {
			kills = 10
		}
		u := newUser(t)
		var enrolled, enrolledLarge, trained []string
		// Kills are spread over twice the time that a device takes on this machine.
		first := u.serve(storageFlags(location)...)
		began := time.Now()
		enrolSender(t, phyauthtest.Dial(t, first.address), "first", room)
		span := 2 * time.Since(began)
		first.kill()
		for round := range kills {
			running := u.serve(append(storageFlags(location), "--workers", "2")...)
			client := phyauthtest.Dial(t, running.address)
			ctx, cancel := context.WithCancel(t.Context())
			var callers sync.WaitGroup
			callers.Go(func() {
				name := fmt.Sprint("large-", round)
				if _, err := client.Enroll(ctx, phyauth.Enrolment{Device: name, Frames: large}); err == nil {
					enrolledLarge = append(enrolledLarge, name)
				}
			})
			callers.Go(func() {
				for i := 0; ; i++ {
					name := fmt.Sprint("small-", round, "-", i)
					if _, err := client.Enroll(ctx, phyauth.Enrolment{Device: name, Frames: room.Enroll}); err != nil {
						return
					}
					enrolled = append(enrolled, name)
					if _, err := client.Train(ctx, phyauth.Training{Device: name, Progress: func(*phyauthv1.Job) {
						trained = append(trained, name)
					}}); err != nil {
						return
					}
				}
			})
			time.Sleep(time.Duration(random.Float64() * float64(span)))
			running.kill()
			cancel()
			callers.Wait()
			client.Close()
		}

		client := phyauthtest.Dial(t, u.serve(storageFlags(location)...).address)
		eventually(t, "the interrupted jobs", func() bool {
			return !slices.ContainsFunc(collect(t, client.Jobs(t.Context())), func(job *phyauthv1.Job) bool { return job.FinishTime == nil })
		})
		devices := map[string]*phyauthv1.Device{}
		for _, device := range collect(t, client.Devices(t.Context())) {
			devices[device.Id] = device
			if frames := int(device.Frames); frames != len(room.Enroll) && frames != len(large) || device.ModelVersion > 1 {
				t.Errorf("%s has %d frames and model version %d", device.Id, frames, device.ModelVersion)
			}
			if device.ModelVersion != 0 {
				wantRecognised(t, client, device.Id, room)
			}
		}
		for _, name := range slices.Concat(enrolled, enrolledLarge) {
			if devices[name] == nil {
				t.Errorf("%s was acknowledged, and is lost", name)
			}
		}
		for _, name := range trained {
			if devices[name].GetModelVersion() != 1 {
				t.Errorf("the job of %s was acknowledged, and has made no model", name)
			}
		}
		_, err := client.Enroll(t.Context(), phyauth.Enrolment{Device: "last", Frames: large})
		wantNoError(t, err)
		wantWholeFrames(t, u, location)
		rescued, halfSent := storetest.Count(t, location, "jobs WHERE attempts > 1"), storetest.Count(t, location, "uploads WHERE device IS NULL")
		t.Logf("%d kills: %d enrolments acknowledged, %d cut off in mid-write, %d jobs rescued", kills, len(enrolled)+len(enrolledLarge), halfSent, rescued)
		if rescued == 0 {
			t.Error("no kill fell on a running job")
		}
	})
}

// wantWholeFrames reads a backup, to see that each device has as many bytes of frames as the one of
// its size, first or last, that no kill came near.
func wantWholeFrames(t *testing.T, u *user, location storetest.Location) {
	u.run("phyauth", "backup", "copy", "--data", location.Dir, "--database", location.URL)
	sizes := storetest.Count(t, storetest.Location{Dir: u.path("copy")}, `(
		SELECT DISTINCT d.frames, SUM(LENGTH(f.data)) FROM devices d
		LEFT JOIN uploads u ON u.device = d.id LEFT JOIN enrolled_frames f ON f.upload = u.id GROUP BY d.id)`)
	if sizes != 2 {
		t.Errorf("two enrolments were stored in %d sizes", sizes)
	}
}

func TestAFullDiskRefusesWritesAndLosesNothing(t *testing.T) {
	u, room := newUser(t), drawRoom(t)
	if got := u.try("unshare", "--map-root-user", "--mount", "true"); got.exitCode != 0 {
		t.Skipf("this account cannot mount a small disk of its own: %s", got.stderr)
	}
	// The disk exists only for the server, and goes with it.
	running := u.start("unshare", "--map-root-user", "--mount", "sh", "-c",
		`mkdir disk && mount -t tmpfs -o size=16m tmpfs disk && exec "$0" serve --dev --listen 127.0.0.1:0 --data disk`, program(t, "phyauth"))
	client := phyauthtest.Dial(t, running.await(`listening on (\S+)\s`)[1])
	bob, eve := enrolSender(t, client, "bob", room), &sender{device: "bob", frames: room.Impostor}
	bob.prove(t, client)

	filler := fmt.Sprintf("/proc/%d/cwd/disk/filler", running.command.Process.Pid)
	if err := os.WriteFile(filler, make([]byte, 16<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	_, err := client.Enroll(t.Context(), phyauth.Enrolment{Device: "carol", Frames: slices.Repeat(room.Enroll, 120)})
	wantReason(t, err, apierror.StorageUnavailable, "disk is full")
	if verdict, err := bob.next(t.Context(), client); err != nil || !accepted(verdict) {
		t.Errorf("bob gets %v, %v", verdict, err)
	}
	eve.last = bob.last
	if verdict, err := eve.next(t.Context(), client); err != nil || accepted(verdict) {
		t.Errorf("the impostor gets %v, %v", verdict, err)
	}

	wantNoError(t, os.Remove(filler))
	enrolSender(t, client, "carol", room)
	wantRecognised(t, client, "bob", room)
	wantRecognised(t, client, "carol", room)
	wantText(t, running.output(), "disk is full")
}

func TestACorruptModelGivesNoVerdictUntilItIsTrainedAgain(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location storetest.Location) {
		u, room := newUser(t), drawRoom(t)
		client := phyauthtest.Dial(t, u.serve(storageFlags(location)...).address)
		bob := enrolSender(t, client, "bob", room)
		file, err := client.ExportModel(t.Context(), &phyauthv1.ExportModelRequest{DeviceId: "bob"})
		wantNoError(t, err)
		file[len(file)/2] ^= 1
		storetest.Exec(t, location, `UPDATE models SET data = $1`, file)

		_, err = bob.next(t.Context(), client)
		wantReason(t, err, apierror.CorruptModel, "damaged", "train again")
		u.run("phyauth", "train", "bob")
		wantRecognised(t, client, "bob", room)
	})
}

func TestAReplicaCutOffFromItsDatabaseGrantsNothing(t *testing.T) {
	for name, silently := range map[string]bool{"connections reset": false, "packets lost": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, room, database := newUser(t), drawRoom(t), storetest.Postgres(t)
			link := newLink(t, database)
			replica := u.serve("--dev", "--database", link.url)
			cutOff := phyauthtest.Dial(t, replica.address)
			other := phyauthtest.Dial(t, u.serve("--dev", "--database", database, "--workers", "0").address)
			bob, carol := enrolSender(t, cutOff, "bob", room), enrolSender(t, cutOff, "carol", room)
			bob.prove(t, cutOff)
			healthy := func() bool {
				health, err := grpc_health_v1.NewHealthClient(cutOff.Conn()).Check(t.Context(), nil)
				return err == nil && health.Status == grpc_health_v1.HealthCheckResponse_SERVING
			}

			link.cut(silently)
			_, err := other.Registry().RevokeDevice(t.Context(), &phyauthv1.RevokeDeviceRequest{DeviceId: "bob"})
			wantNoError(t, err)
			time.Sleep(propagation)
			_, err = bob.next(t.Context(), cutOff)
			wantReason(t, err, apierror.StorageUnavailable, "database")
			_, err = cutOff.Standing(t.Context(), "bob", "")
			wantReason(t, err, apierror.StorageUnavailable)
			eventually(t, "health to follow the database", func() bool { return !healthy() })

			link.mend()
			eventually(t, "health to return", healthy)
			wantStanding(t, cutOff, "bob", phyauthv1.StandingReason_STANDING_REASON_REVOKED)
			// Its pool may still hold a connection that was reset.
			eventually(t, "training to work again", func() bool {
				_, err := cutOff.Train(t.Context(), phyauth.Training{Device: "carol"})
				return err == nil
			})
			carol.prove(t, cutOff)

			link.cut(silently)
			if code := replica.stop(); code != 0 {
				t.Errorf("without its database, SIGTERM gave exit code %d", code)
			}
		})
	}
}

// link carries a server's connections to PostgreSQL, and can fail.
type link struct {
	url string
	// flowing is locked while packets are lost.
	flowing sync.RWMutex
	mend    func()

	mutex       sync.Mutex
	refusing    bool
	connections []net.Conn
}

func newLink(t *testing.T, database string) *link {
	target, err := url.Parse(database)
	wantNoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	wantNoError(t, err)
	address := target.Host
	target.Host = listener.Addr().String()
	l := &link{url: target.String(), mend: func() {}}
	t.Cleanup(func() {
		listener.Close()
		l.mend()
		l.cut(false)
	})
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			l.carry(near, address)
		}
	}()
	return l
}

func (l *link) carry(near net.Conn, address string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if !l.refusing {
		if far, err := net.Dial("tcp", address); err == nil {
			l.connections = append(l.connections, near, far)
			go l.pass(near, far)
			go l.pass(far, near)
			return
		}
	}
	near.Close()
}

func (l *link) pass(to io.WriteCloser, from io.Reader) {
	defer to.Close()
	for buffer := make([]byte, 1<<16); ; {
		n, err := from.Read(buffer)
		if err == nil {
			l.flowing.RLock()
			_, err = to.Write(buffer[:n])
			l.flowing.RUnlock()
		}
		if err != nil {
			return
		}
	}
}

// cut breaks the link until mend is called.
func (l *link) cut(silently bool) {
	if silently {
		l.flowing.Lock()
		l.mend = sync.OnceFunc(l.flowing.Unlock)
		return
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, connection := range l.connections {
		connection.Close()
	}
	l.refusing = true
	l.mend = func() {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		l.refusing = false
	}
}
