// Package experiments holds the commands of phyauth that measure it and train its shipped networks.
package experiments

// Commands is a part of a kong grammar, for a program to embed.
type Commands struct {
	Evaluate  evaluateCommand  `cmd:"" group:"study" help:"Measure error rates on cases, with no server."`
	Reproduce reproduceCommand `cmd:"" group:"study" help:"Repeat both papers' experiments, beside their figures."`
	Bench     benchCommand     `cmd:"" group:"study" help:"Load a server, and report throughput and latency."`
	Pretrain  pretrainCommand  `cmd:"" group:"study" help:"Rebuild a shipped network: the 5G one, or the tracker's."`
}
