package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
)

const (
	parallelSetups = 4
	setupTimeout   = time.Minute
)

// device is one simulated sender. Only one caller uses it.
type device struct {
	name    string
	channel *channel
	sent    int
}

// next sets dst to the device's next frame.
func (d *device) next(dst *csi.Frame) {
	d.channel.frame(dst, d.channel.enrolmentFrames+d.sent)
	d.sent++
}

// fleet is the devices that a run puts on the server.
type fleet struct {
	client  *phyauth.Client
	channel *channel
	prefix  string
	devices []*device
	// trainee sends nothing, and is trained again and again. It is empty in a run without training.
	trainee  string
	enrolled []string
}

func newFleet(client *phyauth.Client, config Config) (*fleet, error) {
	channel, err := newChannel(config.Radio)
	if err != nil {
		return nil, err
	}
	f := &fleet{client: client, channel: channel, prefix: "bench-" + strings.ToLower(rand.Text()[:12]) + "-"}
	for i := range config.Devices {
		f.devices = append(f.devices, &device{name: fmt.Sprint(f.prefix, i), channel: channel})
	}
	if config.Training {
		f.trainee = f.prefix + "trainee"
	}
	return f, nil
}

func (f *fleet) enrol(ctx context.Context) error {
	frames := f.channel.enrolment()
	setups, failed := errgroup.WithContext(ctx)
	setups.SetLimit(parallelSetups)
	for _, name := range f.names() {
		if failed.Err() != nil {
			break
		}
		f.enrolled = append(f.enrolled, name)
		setups.Go(func() error {
			// An enrolment that was cut short could still be stored after the devices had been deleted.
			whole, cancel := context.WithTimeout(context.WithoutCancel(ctx), setupTimeout)
			defer cancel()
			if _, err := f.client.Enroll(whole, phyauth.Enrolment{Device: name, Frames: frames}); err != nil {
				return err
			}
			_, err := f.client.Train(failed, phyauth.Training{Device: name})
			return err
		})
	}
	if err := setups.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

func (f *fleet) names() []string {
	var names []string
	for _, device := range f.devices {
		names = append(names, device.name)
	}
	if f.trainee != "" {
		names = append(names, f.trainee)
	}
	return names
}

// keepTraining trains the trainee until stop is called, which returns how many trainings it began.
func (f *fleet) keepTraining(ctx context.Context) (stop func() (int, error)) {
	ctx, cancel := context.WithCancel(ctx)
	var trainer errgroup.Group
	begun := 0
	trainer.Go(func() error {
		for ctx.Err() == nil {
			begun++
			if _, err := f.client.Train(ctx, phyauth.Training{Device: f.trainee, Seed: uint64(begun)}); err != nil && ctx.Err() == nil {
				return err
			}
		}
		return nil
	})
	return func() (int, error) {
		cancel()
		err := trainer.Wait()
		return begun, err
	}
}

// remove deletes every device that the fleet may have enrolled, even if ctx has ended.
func (f *fleet) remove(ctx context.Context) error {
	for _, name := range f.enrolled {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), setupTimeout)
		_, err := f.client.Registry().DeleteDevice(ctx, &phyauthv1.DeleteDeviceRequest{DeviceId: name})
		cancel()
		if err != nil && apierror.ReasonOf(err) != apierror.UnknownDevice {
			return fmt.Errorf("devices named %s* may be left on the server: %w", f.prefix, err)
		}
	}
	return nil
}
