// Command driver is Gnista's command line: it runs job scripts, submits them to clusters, and looks after their checkpoints.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gnista-io/gnista/internal/cluster"
	"github.com/gnista-io/gnista/internal/engine"
	"github.com/gnista-io/gnista/internal/version"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

// failure is an error of the job. Every other error is one of usage.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// failed marks err, unless it is nil.
func failed(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}

func main() {
	cluster.RunExecutorIfAsked(engine.NewProcessRunner)
	ctx := cluster.AsDriverCommand(context.Background())
	command, err := rootCommand().ExecuteContextC(ctx)
	if ctx.Err() != nil {
		err = failed(context.Cause(ctx))
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		os.Exit(int(status))
	} else if errors.As(err, &failure{}) {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(exitFailed)
	} else if err != nil {
		fmt.Fprintf(os.Stderr, "%v\nRun '%s --help' for usage.\n", err, command.CommandPath())
		os.Exit(exitUsage)
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "driver",
		Short:         "Gnista runs Spark Structured Streaming jobs without a JVM",
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE:          needsSubcommand,
	}
	root.SetVersionTemplate("Gnista {{.Version}}\n")
	root.CompletionOptions.HiddenDefaultCmd = true
	root.AddCommand(runCommand(), sqlCommand(), serveCommand(), checkpointCommand(), uploadsCommand())
	root.AddCommand(submitCommand(), listCommand(), statusCommand(), logsCommand(), killCommand(), quorumCommand())
	explainArguments(root.Commands())
	return root
}

// explainArguments makes a wrong number of arguments say which are meant.
func explainArguments(commands []*cobra.Command) {
	for _, command := range commands {
		if check := command.Args; check != nil {
			command.Args = func(command *cobra.Command, args []string) error {
				if check(command, args) != nil {
					return fmt.Errorf("wrong number of arguments; write: %s", command.UseLine())
				}
				return nil
			}
		}
		explainArguments(command.Commands())
	}
}

func needsSubcommand(command *cobra.Command, _ []string) error {
	command.SetOut(os.Stderr)
	return errors.Join(command.Help(), errors.New("\nname a command"))
}

// interruptible returns a context that SIGINT and SIGTERM end. A second signal ends the process.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
