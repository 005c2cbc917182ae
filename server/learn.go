package server

import (
	"os"

	"github.com/phyauth/phyauth/server/internal/training"
)

// Learn is the whole work of the process that [Config.TrainingCommand] starts. It talks to the
// server over standard input and output.
func Learn() error { return training.Learn(os.Stdin, os.Stdout) }

// OwnCommand is a [Config.TrainingCommand] that starts the running program with the given arguments.
func OwnCommand(args ...string) []string { return append([]string{training.Executable()}, args...) }
