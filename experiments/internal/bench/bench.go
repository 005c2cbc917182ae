// Package bench loads a server with simulated devices and reports throughput and latency.
//
// Requests follow a fixed schedule, and each one's latency counts from when it was due. A server
// that stalls is therefore charged for every request that the stall held back.
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/phyauth"
)

// The bounds of a run.
const (
	maxDevices  = 10_000
	maxCallers  = 256
	maxDuration = 10 * time.Minute
	maxRequests = 50_000_000
)

// capacityProbe is the longest that the search for the server's capacity takes.
const capacityProbe = 2 * time.Second

// Config describes a run. Each request carries one frame.
type Config struct {
	Radio   csi.Radio
	Devices int
	// Callers send side by side, each for its own share of the devices.
	Callers int
	// Unary makes each request a call of its own, in place of one stream for each caller.
	Unary bool
	// Rate is the requests offered each second. Zero offers half of the capacity, which is measured first.
	Rate     float64
	Duration time.Duration
	// Training keeps a model in training throughout.
	Training bool
	// Progress is told of each stage.
	Progress io.Writer
}

// Check reports the first setting that is out of bounds.
func (c Config) Check() error {
	switch {
	case c.Devices < 1 || c.Devices > maxDevices:
		return fmt.Errorf("%d devices; give 1 to %d", c.Devices, maxDevices)
	case c.Callers < 1 || c.Callers > maxCallers:
		return fmt.Errorf("%d callers; give 1 to %d", c.Callers, maxCallers)
	case c.Duration <= 0 || c.Duration > maxDuration:
		return fmt.Errorf("a duration of %s; give one of at most %s", c.Duration, maxDuration)
	case c.Rate != 0 && !(c.Rate*c.Duration.Seconds() >= 1 && c.Rate*c.Duration.Seconds() <= maxRequests):
		return fmt.Errorf("a rate of %g for %s; a run makes 1 to %d requests", c.Rate, c.Duration, maxRequests)
	}
	return nil
}

// Run enrols devices under names of its own, loads the server, and deletes them again, even if it
// fails or ctx ends.
func Run(ctx context.Context, client *phyauth.Client, config Config) (report Report, err error) {
	if err := config.Check(); err != nil {
		return Report{}, err
	}
	fleet, err := newFleet(client, config)
	if err != nil {
		return Report{}, err
	}
	defer func() { err = errors.Join(err, fleet.remove(ctx)) }()
	fmt.Fprintf(config.Progress, "Enrolling and training %d devices...\n", config.Devices)
	if err := fleet.enrol(ctx); err != nil {
		return Report{}, err
	}

	load := load{client: client, devices: fleet.devices, callers: min(config.Callers, config.Devices), unary: config.Unary}
	report = Report{Shape: fleet.channel.frames[0].Shape(), Offered: config.Rate}
	if config.Rate == 0 {
		fmt.Fprintln(config.Progress, "Measuring the capacity...")
		flood, err := load.run(ctx, 0, min(config.Duration, capacityProbe))
		if err != nil {
			return Report{}, err
		}
		report.Capacity = flood.throughput()
		report.Offered = min(report.Capacity/2, maxRequests/config.Duration.Seconds())
	}

	stopTraining := func() (int, error) { return 0, nil }
	if config.Training {
		stopTraining = fleet.keepTraining(ctx)
	}
	fmt.Fprintf(config.Progress, "Offering %.0f requests a second for %s...\n", report.Offered, config.Duration)
	measured, loadErr := load.run(ctx, report.Offered, config.Duration)
	report.Trainings, err = stopTraining()
	if err := errors.Join(loadErr, err); err != nil {
		return Report{}, err
	}
	report.fill(measured)
	return report, nil
}
