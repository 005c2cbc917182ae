// Phyauth tells a radio device from an impostor by its channel state information.
package main

import (
	"os"

	"github.com/alecthomas/kong"

	_ "github.com/phyauth/phyauth/clients/capture/xlsx" // phyauth-capture does without, to stay small
	"github.com/phyauth/phyauth/cmd/internal/program"
	"github.com/phyauth/phyauth/experiments"
)

// commands are in the order of the help.
type commands struct {
	clientCommands
	captureCommands
	serverCommands
	Demo demoCommand `cmd:"" group:"study" help:"See it work: a walking device, a 5G cell and a key gate."`
	simulatorCommands
	experiments.Commands
	accessCommands
	Version versionCommand `cmd:"" group:"about" help:"Print the version and the licences."`
}

// groups are the headings of the help. A command names its own with a group tag.
var groups = []kong.Group{
	{Key: "use", Title: "Enrol and authenticate"},
	{Key: "manage", Title: "Manage devices and models"},
	{Key: "serve", Title: "Run the service"},
	{Key: "capture", Title: "Read captures"},
	{Key: "study", Title: "Simulate and measure"},
	{Key: "about", Title: "About"},
}

func main() {
	program.Run(&commands{}, respell(os.Args[1:]),
		kong.Name("phyauth"),
		kong.Description("Tell a radio device from an impostor by its channel state information.\n\nTo see it work, run: phyauth demo"),
		kong.ExplicitGroups(groups),
	)
}

// respell takes the other usual ways of asking for help or for the version.
func respell(args []string) []string {
	switch {
	case len(args) == 0:
		return []string{"--help"}
	case args[0] == "help":
		return append(args[1:], "--help")
	case args[0] == "--version":
		return []string{"version"}
	default:
		return args
	}
}
