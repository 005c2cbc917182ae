// Package program is what phyauth and phyauth-capture share: variables, signals, errors and exit codes.
package program

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/internal/cli/terminal"
)

const variablePrefix = "PHYAUTH"

// ExitCode is the error of a command that has already printed its answer.
type ExitCode int

func (c ExitCode) Error() string { return fmt.Sprint("exit code ", int(c)) }

// Run parses args into commands and runs the chosen one, whose context ends at an interrupt.
// It returns only on success.
func Run(commands any, args []string, options ...kong.Option) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second interrupt ends a command that is slow to heed the first.
	context.AfterFunc(ctx, stop)

	unsetEmptyVariables()
	parser := kong.Must(commands, append(options,
		kong.DefaultEnvars(variablePrefix),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, FlagsLast: true}),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)...)
	parsed, err := parser.Parse(args)
	if misuse, ok := errors.AsType[*kong.ParseError](err); ok {
		parser.Errorf("%s\nsee `%s --help`", terminal.Error(err), commandPath(misuse.Context))
		os.Exit(2)
	}
	if err == nil {
		err = parsed.Run()
	}
	if code, ok := errors.AsType[ExitCode](err); ok {
		os.Exit(int(code))
	}
	if err != nil && ctx.Err() != nil {
		parser.Fatalf("%s", strings.ReplaceAll(terminal.Error(err), context.Canceled.Error(), "interrupted"))
	}
	if status.Code(err) == codes.Unimplemented {
		parser.Fatalf("the server is another service, or an older phyauth: check --server (%s)", terminal.Error(err))
	}
	if err != nil {
		parser.Fatalf("%s%s", terminal.Error(err), nextSteps[apierror.ReasonOf(err)])
	}
}

// unsetEmptyVariables is for Compose files and scripts, which pass on an unset variable as an empty
// one. Kong would take that for a value, in place of the default.
func unsetEmptyVariables() {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); value == "" && strings.HasPrefix(name, variablePrefix+"_") {
			_ = os.Unsetenv(name) // it fails only for a name that cannot be set
		}
	}
}

// commandPath spells the commands that were recognised, as "phyauth devices alias".
func commandPath(parsed *kong.Context) string {
	names := []string{parsed.Model.Name}
	for _, step := range parsed.Path {
		if step.Command != nil {
			names = append(names, step.Command.Name)
		}
	}
	return strings.Join(names, " ")
}

// nextSteps say in commands what the server's messages say in calls.
var nextSteps = map[apierror.Reason]string{
	apierror.UnknownDevice: "\n`phyauth devices` lists the devices, and `phyauth enroll` adds one",
	apierror.Untrained:     "\n`phyauth train DEVICE` trains it",
	apierror.TooFewFrames:  "\n`phyauth enroll --append DEVICE FILE` adds frames and trains again",
}
