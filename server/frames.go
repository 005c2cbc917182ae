package server

import (
	"cmp"
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/api/csi"
	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/server/internal/access"
	"github.com/phyauth/phyauth/server/internal/framewire"
)

const (
	// framesField is the number of "frames" in both requests that have them.
	framesField, othersField protowire.Number = 2, 6
	// maxEncodedFrame has room for the most values, each with a tone number, in protobuf's longest form.
	maxEncodedFrame = 17 * csi.MaxValues
)

// splitRequest decodes all of a request but its frames, which it returns as they came: decoded, they can take a hundred times the room.
func splitRequest(wire []byte, head proto.Message) (frames, others [][]byte, err error) {
	var rest []byte
	for len(wire) > 0 {
		number, kind, length := protowire.ConsumeField(wire)
		if length < 0 {
			return nil, nil, malformed(protowire.ParseError(length))
		}
		_, _, tagLength := protowire.ConsumeTag(wire)
		switch content, _ := protowire.ConsumeBytes(wire[tagLength:]); {
		case kind != protowire.BytesType || number != framesField && number != othersField:
			if len(rest)+length > access.MaxPlainBytes {
				return nil, nil, apierror.New(apierror.LimitExceeded, "a message holds at most %d bytes besides its frames; use shorter names", access.MaxPlainBytes)
			}
			rest = append(rest, wire[:length]...)
		case len(frames)+len(others) > access.MaxFrames:
		case number == framesField:
			frames = append(frames, content)
		default:
			others = append(others, content)
		}
		wire = wire[length:]
	}
	if err := proto.Unmarshal(rest, head); err != nil {
		return nil, nil, malformed(err)
	}
	if len(frames)+len(others) > access.MaxFrames {
		return nil, nil, apierror.New(apierror.LimitExceeded, "a message holds at most %d frames; send them in several", access.MaxFrames)
	}
	return frames, others, nil
}

func malformed(cause error) error {
	return apierror.New(apierror.InvalidRequest, "the message is malformed: %v", cause)
}

// frameReader decodes frames one at a time, in memory that it uses again.
type frameReader struct {
	decoder framewire.Decoder
	// radio is the device's, or zero before its first frame.
	radio    csi.Radio
	receiver string
}

// read fills frame and checks it. The index counts from the call's or request's first frame.
func (r *frameReader) read(frame *csi.Frame, wire []byte, field string, index int) error {
	if len(wire) > maxEncodedFrame {
		return apierror.New(apierror.LimitExceeded, "%s[%d]: it has %d bytes, and a frame holds at most %d values", field, index, len(wire), csi.MaxValues)
	}
	message, err := r.decoder.Decode(wire)
	if err != nil {
		return malformed(err)
	}
	if own := message.GetRadio(); own != 0 && r.radio != 0 && csi.Radio(own) != r.radio {
		return apierror.New(apierror.InvalidFrame, "%s[%d]: radio is %s, but the device is enrolled with %s; correct the radio or the device",
			field, index, own, phyauthv1.Radio(r.radio))
	}
	switch err := frame.SetProto(message, cmp.Or(r.radio, csi.WiFi)); {
	case errors.Is(err, csi.ErrTooLarge):
		return apierror.New(apierror.LimitExceeded, "%s[%d]: %v", field, index, err)
	case err != nil:
		return apierror.New(apierror.InvalidFrame, "%s[%d]: %v", field, index, err)
	}
	frame.Receiver = r.receiver
	return nil
}
