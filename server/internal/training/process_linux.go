package training

import (
	"os/exec"
	"syscall"
)

// Executable is the path of the running program, even once an upgrade has replaced its file.
func Executable() string { return "/proc/self/exe" }

// prepareToYield returns a function that lowers the command's priority once it has started. Each
// thread has a nice value of its own, so it is set for a process group.
func prepareToYield(command *exec.Cmd) (yield func()) {
	const nice = 10
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return func() { _ = syscall.Setpriority(syscall.PRIO_PGRP, command.Process.Pid, nice) } // failing costs only latency
}
