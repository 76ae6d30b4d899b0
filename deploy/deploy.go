// Package deploy is the master and worker commands of a standalone cluster. Its folder also holds
// the image, the compose file and the manifests that run them.
//
// Invariant: neither command links the SQL engine. A worker runs jobs only as other processes.
package deploy

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/ui"
	"github.com/gnista-io/gnista/internal/version"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

// MasterMain is the whole of the master command, and returns its exit status. args does not hold the program's name.
func MasterMain(args []string) int { return execute(masterCommand(), args) }

// WorkerMain is the like for the worker command.
func WorkerMain(args []string) int { return execute(workerCommand(), args) }

// failure is an error of running. Every other error is one of usage.
type failure struct{ error }

func execute(command *cobra.Command, args []string) int {
	command.SetArgs(args)
	err := command.Execute()
	switch {
	case errors.As(err, &failure{}):
		fmt.Fprintf(os.Stderr, "%s: %v\n", command.Name(), err)
		return exitFailed
	case err != nil:
		fmt.Fprintf(os.Stderr, "%v\nRun '%s --help' for usage.\n", err, command.Name())
		return exitUsage
	}
	return 0
}

// daemon holds the flags that both commands have, and what comes of them.
type daemon struct {
	host, bind     string
	port, uiPort   int
	pairs          []string
	propertiesFile string

	conf conf.Conf
	log  *slog.Logger
}

// declare gives run a context that SIGINT and SIGTERM end. A second signal ends the process.
func (d *daemon) declare(command *cobra.Command, port, uiPort int, run func(context.Context, []string) error) *cobra.Command {
	flags := command.Flags()
	flags.StringVar(&d.host, "host", "127.0.0.1", "the `NAME` or address at which the others reach this process")
	flags.StringVar(&d.bind, "bind", "", "the `ADDRESS` to listen on (default: that of --host)")
	flags.IntVar(&d.port, "port", port, "the port for the cluster's traffic; 0 takes a free one")
	flags.IntVar(&d.uiPort, "webui-port", uiPort, "the port for pages, metrics and health checks, on gnista.ui.host; 0 takes a free one")
	flags.StringArrayVarP(&d.pairs, "conf", "c", nil, "a setting as `KEY=VALUE`; may be repeated")
	flags.StringVar(&d.propertiesFile, "properties-file", "", "a `FILE` of settings, in place of spark-defaults.conf")
	command.Version, command.SilenceErrors, command.SilenceUsage = version.String(), true, true
	command.SetVersionTemplate("Gnista {{.Version}}\n")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if d.conf, err = conf.Load(d.propertiesFile, d.pairs, nil); err != nil {
			return err
		}
		d.log = conf.NewLogger(d.conf, os.Stderr)
		if err := d.check(); err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(ctx, stop)
		return run(ctx, args)
	}
	return command
}

func (d *daemon) check() error {
	if ip := net.ParseIP(d.host); ip != nil && ip.IsUnspecified() {
		return fmt.Errorf("others cannot reach this process at %s: give its name with --host, and %[1]s with --bind", d.host)
	}
	for _, key := range slices.Sorted(maps.Keys(d.conf)) {
		if nearest, ok := conf.CheckName(key, d.log); !ok {
			return fmt.Errorf("there is no setting %s; did you mean %s?", key, nearest)
		}
	}
	return nil
}

func failed(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, ui.ErrListen) {
		err = fmt.Errorf("%w; choose another --webui-port or %s", err, conf.UIHost.Key)
	}
	return failure{err}
}
