// Phyauth tells a radio device from an impostor by its channel state information.
package main

import (
	"os"

	"github.com/alecthomas/kong"

	_ "github.com/phyauth/phyauth/clients/capture/xlsx" // phyauth-capture does without, to stay small
	"github.com/phyauth/phyauth/cmd/internal/capturecmd"
	"github.com/phyauth/phyauth/cmd/internal/program"
	"github.com/phyauth/phyauth/experiments"
)

// commands are in the order of the help.
type commands struct {
	Enroll       enrollCommand       `cmd:"" group:"use" help:"Enrol a device from capture files, and train its model."`
	Train        trainCommand        `cmd:"" group:"use" help:"Train a new model of a device, or the shared 5G network."`
	Authenticate authenticateCommand `cmd:"" group:"use" help:"Judge capture files that claim to come from a device."`
	Anchor       anchorCommand       `cmd:"" group:"use" help:"Say that a live transmission proved the device's identity."`
	Challenges   challengesCommand   `cmd:"" group:"use" help:"Print each device that needs a proof, until interrupted."`
	Standing     standingCommand     `cmd:"" group:"use" help:"Ask whether a device may have a key now."`
	Tracks       tracksCommand       `cmd:"" group:"use" help:"List who is on the air under a device's name."`

	Console consoleCommand `cmd:"" group:"manage" help:"Serve a live page of every device and who uses its name."`
	Devices devicesCommand `cmd:"" group:"manage" help:"List, name, revoke and delete devices."`
	Models  modelsCommand  `cmd:"" group:"manage" help:"List, roll back and export models."`
	Jobs    jobsCommand    `cmd:"" group:"manage" help:"List and cancel training jobs."`
	Audit   auditCommand   `cmd:"" group:"manage" help:"List the audit trail."`

	Capture capturecmd.Command `cmd:"" group:"capture" help:"Forward a file, a pipe, a UDP port or a serial port."`
	Inspect inspectCommand     `cmd:"" group:"capture" help:"Show the format, senders, layouts and rate of a capture."`
	Convert convertCommand     `cmd:"" group:"capture" help:"Write a capture as NumPy .npz."`

	Serve   serveCommand   `cmd:"" group:"serve" help:"Run the server."`
	Backup  backupCommand  `cmd:"" group:"serve" help:"Copy a server's data to a new folder, while it runs."`
	Restore restoreCommand `cmd:"" group:"serve" help:"Copy a backup into an empty data folder or database."`
	Learn   learnCommand   `cmd:"" group:"serve" help:"Do the arithmetic of a training job, for serve." hidden:""`
	Cert    certCommand    `cmd:"" group:"serve" help:"Issue, list and revoke certificates."`
	Health  healthCommand  `cmd:"" group:"serve" help:"Fail unless a server is ready."`
	QKDGate qkdGateCommand `cmd:"" group:"serve" help:"Gate a QKD key manager on devices' standing." name:"qkd-gate"`
	Bridge  bridgeCommand  `cmd:"" group:"serve" help:"Fetch proofs for devices that need one, and anchor them."`

	Demo      demoCommand      `cmd:"" group:"study" help:"See it work: a walking device, a 5G cell and a key gate."`
	Simulator simulatorCommand `cmd:"" group:"study" help:"Serve simulated frames over gRPC."`
	Simulate  simulateCommand  `cmd:"" group:"study" help:"Write a simulated case, or list the scenarios."`
	experiments.Commands
	TestKME  testKMECommand  `cmd:"" group:"study" help:"Run a key manager whose keys are ordinary random ones." name:"test-kme"`
	TestCore testCoreCommand `cmd:"" group:"study" help:"Stand in for a core network: anchor with no proof."`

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
