package main

type clientCommands struct {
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
}
