package main

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/internal/cli/input"
	"github.com/phyauth/phyauth/internal/sample"
)

type othersFlags struct {
	Others     bool     `help:"Add the captures' other senders to the device's cohort, which shows how near a stranger comes. It goes with --source."`
	OthersFrom []string `help:"Add every sender of this capture, taken at the same receiver, to the cohort. With --append, the device's own files may be left out." placeholder:"FILE" sep:"none"`
}

// readOthers returns the frames of each sender that the flags name, given the device's own frames.
func (c *enrollCommand) readOthers(ctx context.Context, anySender input.Flags, own []csi.Frame) ([][]csi.Frame, error) {
	address := c.Input.Sender()
	if len(own) > 0 {
		address = own[0].Source
	}
	isDevice := func(sent []csi.Frame) bool { return sent[0].Source == address }

	var senders [][]csi.Frame
	if c.Others && len(c.Files) > 0 {
		frames, err := anySender.Read(ctx, c.Files, io.Discard) // reading the device's frames gave the notes
		if err != nil {
			return nil, err
		}
		if senders = slices.DeleteFunc(input.BySender(frames), isDevice); len(senders) == 0 {
			return nil, errors.New("--others found no other sender in the device's captures; name captures of other senders with --others-from FILE")
		}
	}
	for _, path := range c.OthersFrom {
		inFile, err := anySender.ReadSenders(ctx, []string{path})
		if err != nil {
			return nil, err
		}
		// A file of one sender may be the device's own radio, carried to another place.
		if len(inFile) > 1 {
			inFile = slices.DeleteFunc(inFile, isDevice)
		}
		senders = append(senders, inFile...)
	}
	var sampled []input.Other
	for _, sent := range senders {
		sampled = append(sampled, sample.Each(sent))
	}
	return input.ChooseOthers(sampled, own, os.Stderr), nil
}
