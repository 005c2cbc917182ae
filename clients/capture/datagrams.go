package capture

import (
	"errors"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/capture/internal/esp32"
	"github.com/phyauth/phyauth/clients/capture/internal/fapi"
	"github.com/phyauth/phyauth/clients/capture/internal/feitcsi"
	"github.com/phyauth/phyauth/clients/capture/internal/nexmon"
	"github.com/phyauth/phyauth/clients/capture/internal/nfapi"
	"github.com/phyauth/phyauth/clients/capture/internal/picoscenes"
	"github.com/phyauth/phyauth/clients/capture/record"
)

// Datagrams is a socket, or a file of captured packets.
type Datagrams interface {
	// Next returns a datagram that is valid until the next call. One without a payload says that
	// nothing has come for a while. Errors are those of a [record.Decoder].
	Next() (record.Datagram, error)
}

// NewDatagramReader reads Nexmon, PicoScenes, FeitCSI, ESP32, nFAPI and FAPI datagrams, in any mix.
func NewDatagramReader(datagrams Datagrams, options Options) (*Reader, error) {
	if err := checkOptions(options); err != nil {
		return nil, err
	}
	return &Reader{decoder: newDatagramDecoder(datagrams, options), options: options, noFrames: "no datagram held a usable frame"}, nil
}

type datagramDecoder struct {
	datagrams Datagrams
	nexmon    *nexmon.Unpacker
	nfapi     *nfapi.Unpacker
	unpackers []formatUnpacker
	queue     record.Queue
	// format is that of the first datagram with CSI.
	format Format
}

type formatUnpacker struct {
	format Format
	record.Unpacker
}

func newDatagramDecoder(datagrams Datagrams, options Options) *datagramDecoder {
	broadcom, p7 := nexmon.NewUnpacker(options), nfapi.NewUnpacker(options)
	return &datagramDecoder{datagrams: datagrams, nexmon: broadcom, nfapi: p7, unpackers: []formatUnpacker{
		{NFAPI, p7}, {Nexmon, broadcom}, {PicoScenes, picoscenes.NewUnpacker(options)}, {FeitCSI, feitcsi.NewUnpacker(options)},
		{ESP32, esp32.NewUnpacker(options)}, {FAPI, fapi.NewUnpacker(options)},
	}}
}

var errOtherTraffic = &record.Skip{Reason: record.OtherTraffic}

func (d *datagramDecoder) Next(frame *csi.Frame) error {
	for d.queue.Empty() {
		datagram, err := d.datagrams.Next()
		if _, skipped := errors.AsType[*record.Skip](err); skipped {
			return err
		}
		if err == nil && datagram.Payload != nil {
			d.unpack(&datagram)
			continue
		}
		if d.nexmon.Flush(&d.queue); err != nil {
			d.nfapi.Flush(&d.queue)
			d.queue.Fail(err)
		}
	}
	return d.queue.Pop(frame)
}

func (d *datagramDecoder) unpack(datagram *record.Datagram) {
	for _, unpacker := range d.unpackers {
		// Only in FAPI can the start of a datagram hold whole frames.
		if (datagram.Missing == 0 || unpacker.format == FAPI) && unpacker.Unpack(*datagram, &d.queue) {
			if d.format == "" {
				d.format = unpacker.format
			}
			return
		}
	}
	if datagram.Missing > 0 {
		d.queue.Fail(record.CapturedInPart(datagram.Missing))
		return
	}
	d.queue.Fail(errOtherTraffic)
}

// newNFAPIDecoder reads nFAPI datagrams that follow one another in a file or pipe.
func newNFAPIDecoder(window *record.Window, options Options) record.Decoder {
	decoder := newDatagramDecoder(nfapi.NewStream(window, options.Live), options)
	decoder.format = NFAPI
	return decoder
}
