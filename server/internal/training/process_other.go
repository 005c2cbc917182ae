//go:build !linux

package training

import (
	"os"
	"os/exec"
)

// Executable is the path of the running program.
func Executable() string {
	if path, err := os.Executable(); err == nil {
		return path
	}
	return os.Args[0]
}

// prepareToYield changes nothing: elsewhere than on Linux, training is scheduled like any other process.
func prepareToYield(*exec.Cmd) (yield func()) { return func() {} }
