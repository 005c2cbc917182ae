package bridge

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/phyauth/phyauth/clients/phyauth"
)

// A Command gets proofs from a program that reaches the device over its radio. Exit status 0 is a proof, and
// the run is its window. Names reach the program in its environment, so no shell or flag parser reads them.
type Command struct {
	Program string
	Args    []string
	Timeout time.Duration
	// Stderr takes the program's standard error.
	Stderr io.Writer
}

// Challenge runs the program once.
func (c Command) Challenge(ctx context.Context, challenge *phyauth.Challenge, report func(Proof)) error {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	device, receiver := challenge.GetDeviceId(), challenge.GetReceiverId()
	run := exec.CommandContext(ctx, c.Program, c.Args...)
	run.Env = append(os.Environ(), "PHYAUTH_DEVICE="+device, "PHYAUTH_RECEIVER="+receiver, "PHYAUTH_ALIASES="+strings.Join(challenge.GetAliases(), "\n"))
	// A timeout ends the program's children too.
	run.Stderr, run.SysProcAttr, run.WaitDelay = c.Stderr, &syscall.SysProcAttr{Setpgid: true}, time.Second
	run.Cancel = func() error { return syscall.Kill(-run.Process.Pid, syscall.SIGKILL) }
	from := time.Now()
	err := run.Run()
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return fmt.Errorf("%s: %w", c.Program, err)
	}
	report(Proof{Device: device, Receiver: receiver, Identity: device, From: from, Until: time.Now()})
	return nil
}
