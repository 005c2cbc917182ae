package main

import (
	"context"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/internal/cli/connect"
	"github.com/phyauth/phyauth/internal/enum"
)

type devicesCommand struct {
	List      listDevicesCommand     `cmd:"" default:"withargs" help:"List the devices. This is the default."`
	Show      showDeviceCommand      `aliases:"get" cmd:"" help:"Show one device."`
	Alias     aliasDeviceCommand     `cmd:"" help:"Give a device another name."`
	Unalias   unaliasDeviceCommand   `cmd:"" help:"Take a name from a device."`
	Mobile    mobileDeviceCommand    `cmd:"" help:"Say whether a device may turn up anywhere."`
	Revoke    revokeDeviceCommand    `cmd:"" help:"Reject a device's frames and end its standing, at once."`
	Reinstate reinstateDeviceCommand `cmd:"" help:"Lift a revocation."`
	Delete    deleteDeviceCommand    `cmd:"" help:"Remove a device with its aliases, frames and models."`
}

var deviceListing = listing[*phyauthv1.Device]{
	none:    "No device is enrolled. `phyauth enroll DEVICE FILE` adds one.",
	columns: []any{"DEVICE", "RADIO", "FRAMES", "MODEL", "STATE", "ENROLLED", "ALIASES"},
	row: func(device *phyauthv1.Device) []any {
		state := "ready"
		if device.GetRevoked() {
			state = "revoked"
		} else if device.GetModelVersion() == 0 {
			state = "untrained"
		}
		if device.GetMobile() {
			state += ", mobile"
		}
		var aliases []string
		for _, alias := range device.GetAliases() {
			aliases = append(aliases, strings.TrimSuffix(alias.GetName()+"@"+alias.GetReceiverId(), "@"))
		}
		return []any{
			device.GetId(), enum.Word(device.GetRadio()), device.GetFrames(), orDash(device.GetModelVersion()), state,
			localTime(device.GetCreateTime()), orDash(strings.Join(aliases, ", ")),
		}
	},
}

type listDevicesCommand struct{ listFlags }

func (c *listDevicesCommand) Run(ctx context.Context, client *phyauth.Client) error {
	return deviceListing.print(client.Devices(ctx), c.JSON, 0)
}

type deviceArgument struct {
	Device string `arg:"" help:"The device, or an alias of it."`
}

type showDeviceCommand struct {
	deviceArgument
	listFlags
}

func (c *showDeviceCommand) Run(ctx context.Context, client *phyauth.Client) error {
	found, err := client.Registry().GetDevice(ctx, &phyauthv1.GetDeviceRequest{DeviceId: c.Device})
	return deviceListing.print(each(err, found.GetDevice()), c.JSON, 0)
}

type rntiReceiver struct {
	Receiver string `help:"The gNB that an RNTI belongs to." placeholder:"NAME"`
}

type aliasArguments struct {
	deviceArgument
	Alias string `arg:"" help:"A SUPI, an SAE ID, a MAC address, or an RNTI such as rnti-0x4601."`
	rntiReceiver
	connect.Flags
}

type aliasDeviceCommand struct {
	aliasArguments
	TTL time.Duration `help:"How long the alias lasts (default: an hour for an RNTI, otherwise for ever)." placeholder:"DURATION"`
}

func (c *aliasDeviceCommand) Run(ctx context.Context, client *phyauth.Client) error {
	request := &phyauthv1.AddAliasRequest{DeviceId: c.Device, Alias: c.Alias, ReceiverId: c.Receiver}
	if c.TTL != 0 {
		request.Ttl = durationpb.New(c.TTL)
	}
	added, err := client.Registry().AddAlias(ctx, request)
	return confirm(err, "%s now names %s.", c.Alias, added.GetDevice().GetId())
}

type unaliasDeviceCommand struct{ aliasArguments }

func (c *unaliasDeviceCommand) Run(ctx context.Context, client *phyauth.Client) error {
	removed, err := client.Registry().RemoveAlias(ctx, &phyauthv1.RemoveAliasRequest{DeviceId: c.Device, Alias: c.Alias, ReceiverId: c.Receiver})
	return confirm(err, "%s no longer names %s.", c.Alias, removed.GetDevice().GetId())
}

type deviceChange struct {
	deviceArgument
	connect.Flags
}

type mobileDeviceCommand struct {
	deviceArgument
	State string `arg:"" enum:"on,off" help:"With on, a proof counts wherever its sender is." name:"on|off"`
	connect.Flags
}

func (c *mobileDeviceCommand) Run(ctx context.Context, client *phyauth.Client) error {
	err := client.SetMobile(ctx, c.Device, c.State == "on")
	return confirm(err, "Mobile is %s for %s.", c.State, c.Device)
}

type revokeDeviceCommand struct{ deviceChange }

func (c *revokeDeviceCommand) Run(ctx context.Context, client *phyauth.Client) error {
	revoked, err := client.Registry().RevokeDevice(ctx, &phyauthv1.RevokeDeviceRequest{DeviceId: c.Device})
	return confirm(err, "Revoked %s.", revoked.GetDevice().GetId())
}

type reinstateDeviceCommand struct{ deviceChange }

func (c *reinstateDeviceCommand) Run(ctx context.Context, client *phyauth.Client) error {
	reinstated, err := client.Registry().ReinstateDevice(ctx, &phyauthv1.ReinstateDeviceRequest{DeviceId: c.Device})
	return confirm(err, "Reinstated %s. It needs an anchor before it has standing again.", reinstated.GetDevice().GetId())
}

type deleteDeviceCommand struct{ deviceChange }

func (c *deleteDeviceCommand) Run(ctx context.Context, client *phyauth.Client) error {
	_, err := client.Registry().DeleteDevice(ctx, &phyauthv1.DeleteDeviceRequest{DeviceId: c.Device})
	return confirm(err, "Deleted %s, with its aliases, frames and models.", c.Device)
}
