package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.bug.st/serial"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture"
	"github.com/phyauth/phyauth/clients/capture/record"
)

const (
	usualBaud = 921600
	// A board prints about half as many lines when it starts.
	linesBeforeHint = 100
)

// serialPort reads an ESP32's console, and waits for a board that has been unplugged.
type serialPort struct {
	ctx     context.Context
	name    string
	options Options
	reader  *capture.Reader
	close   context.CancelFunc
	clock   liveClock
	// noise counts the lines before the first frame, and is negative after it.
	noise int
}

func openSerial(ctx context.Context, name string, options Options) (record.Decoder, error) {
	options.Baud = cmp.Or(options.Baud, usualBaud)
	s := &serialPort{ctx: ctx, name: name, options: options}
	if err := s.open(); err != nil {
		return nil, err
	}
	options.notify("Reading %s at %d baud.", name, options.Baud)
	return s, nil
}

func (s *serialPort) open() error {
	port, err := serial.Open(s.name, &serial.Mode{BaudRate: s.options.Baud})
	if err != nil {
		return fmt.Errorf("serial port %s: %w; check its name, that no monitor has it open, and that you are in its group, such as dialout", s.name, err)
	}
	var opened context.Context
	opened, s.close = context.WithCancel(s.ctx)
	context.AfterFunc(opened, func() { port.Close() })
	s.clock = liveClock{}
	s.reader, err = capture.NewConsoleReader(port, s.options.Options)
	return err
}

func (s *serialPort) Next(frame *csi.Frame) error {
	for {
		err := s.reader.Step(frame)
		if err == nil {
			s.noise = -1
			s.clock.date(frame, time.Now())
			return nil
		}
		if _, skipped := errors.AsType[*record.Skip](err); skipped {
			s.countNoise()
			return err
		}
		s.close()
		if err := s.options.waitFor(s.ctx, s.name, err, s.open); err != nil {
			return err
		}
	}
}

func (s *serialPort) countNoise() {
	if s.noise >= 0 {
		if s.noise++; s.noise == linesBeforeHint {
			s.options.notify("%s prints no CSI. Check that the firmware's baud rate is %d, or pass --baud.", s.name, s.options.Baud)
		}
	}
}
