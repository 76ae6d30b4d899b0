package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/standalone"
	"github.com/gnista-io/gnista/internal/standalone/ledger"
)

const (
	// answerPatience is how long one master is waited for, and changePatience one that copies files to a new member.
	answerPatience = 5 * time.Second
	changePatience = 3 * time.Minute
	pollSpacing    = 250 * time.Millisecond
)

// clusterFlags is for the commands that talk to masters.
type clusterFlags struct {
	settingFlags
	master string
}

func (f *clusterFlags) declare(flags *pflag.FlagSet) {
	f.settingFlags.declare(flags)
	flags.Lookup("format").Usage = "how the answer is printed: table or json"
	flags.StringVar(&f.master, "master", "", "the cluster, as a `URL`: spark://HOST:PORT[,HOST:PORT...] (default: the setting spark.master)")
}

type connection struct {
	*standalone.Client
	conf   conf.Conf
	log    *slog.Logger
	format string
}

func (f *clusterFlags) connect(command *cobra.Command, use func(context.Context, *connection) error) (err error) {
	c := &connection{format: f.format}
	if f.format != "table" && f.format != "json" {
		return fmt.Errorf("--format cannot be %q: use table or json", f.format)
	}
	if c.conf, err = f.load(); err != nil {
		return err
	}
	url := cmp.Or(f.master, c.conf[conf.Master.Key])
	if !strings.HasPrefix(url, standalone.Scheme) {
		return errors.New("name the cluster with --master spark://HOST:PORT[,HOST:PORT...], or with the setting spark.master")
	}
	c.conf[conf.Master.Key], c.log = url, conf.NewLogger(c.conf, os.Stderr)
	if c.Client, err = standalone.Dial(url, c.conf, c.log); err != nil {
		return err
	}
	defer c.Close()
	ctx, stop := interruptible(command.Context())
	defer stop()
	return use(ctx, c)
}

// describe asks for one application or, with an empty id, for the whole cluster.
func (c *connection) describe(ctx context.Context, id string) (ledger.Overview, error) {
	return standalone.Call[ledger.Overview](ctx, c.Client, answerPatience, endpoint.Describe{Application: id})
}

func (c *connection) application(ctx context.Context, id string) (view ledger.ApplicationView, err error) {
	if err := ledger.CheckID(id); err != nil {
		return view, err
	}
	o, err := c.describe(ctx, id)
	if err != nil || len(o.Applications) != 1 {
		return view, cmp.Or(err, ledger.Unknown(id))
	}
	return o.Applications[0], nil
}

// clusterCommand makes a command that asks the masters. Its errors are failures.
func clusterCommand(use, short string, args cobra.PositionalArgs, run func(context.Context, *connection, []string) error) *cobra.Command {
	var f clusterFlags
	command := &cobra.Command{Use: use, Short: short, Args: args, RunE: func(command *cobra.Command, args []string) error {
		return f.connect(command, func(ctx context.Context, c *connection) error { return failed(run(ctx, c, args)) })
	}}
	f.declare(command.Flags())
	return command
}

func listCommand() *cobra.Command {
	return clusterCommand("list", "List a cluster's applications", cobra.NoArgs, func(ctx context.Context, c *connection, _ []string) error {
		o, err := c.describe(ctx, "")
		if err != nil {
			return err
		}
		return c.print(o.Applications, applicationTable(o.Applications...))
	})
}

func statusCommand() *cobra.Command {
	short := "Show an application with its processes or, without an id, the whole cluster"
	return clusterCommand("status [ID]", short, cobra.MaximumNArgs(1), func(ctx context.Context, c *connection, args []string) error {
		if len(args) == 1 {
			view, err := c.application(ctx, args[0])
			if err != nil {
				return err
			}
			return c.print(view, applicationTable(view), processTable(view), noteTable(view))
		}
		o, err := c.describe(ctx, "")
		if err != nil {
			return err
		}
		live := slices.DeleteFunc(slices.Clone(o.Applications), func(a ledger.ApplicationView) bool { return a.State.Final() })
		return c.print(o, memberTable(o.Members), workerTable(o.Workers), applicationTable(live...))
	})
}

func killCommand() *cobra.Command {
	short := "End an application for good; its driver gets SIGTERM, and stops its streams cleanly"
	return clusterCommand("kill ID", short, cobra.ExactArgs(1), func(ctx context.Context, c *connection, args []string) error {
		view, err := standalone.Call[ledger.ApplicationView](ctx, c.Client, answerPatience, endpoint.EndApplication{End: ledger.End{Application: args[0], State: ledger.Killed}})
		if err != nil {
			return err
		}
		return c.print(view, applicationTable(view))
	})
}

func quorumCommand() *cobra.Command {
	change := func(remove bool) func(context.Context, *connection, []string) error {
		return func(ctx context.Context, c *connection, args []string) error {
			address, err := standalone.ParseAddress(args[0])
			if err == nil && remove {
				err = c.checkMember(ctx, address.String())
			}
			if err != nil {
				return err
			}
			o, err := standalone.Call[ledger.Overview](ctx, c.Client, changePatience, endpoint.ChangeMember{Address: address.String(), Remove: remove})
			if err != nil {
				return err
			}
			return c.print(o.Members, memberTable(o.Members))
		}
	}
	command := &cobra.Command{Use: "quorum", Short: "Change the members of a cluster's quorum of masters", RunE: needsSubcommand}
	command.AddCommand(
		clusterCommand("add HOST:PORT", "Make a running master a member, once it has the submitted files", cobra.ExactArgs(1), change(false)),
		clusterCommand("remove HOST:PORT", "Take a master out of the quorum, unless too few would be left", cobra.ExactArgs(1), change(true)))
	return command
}

// checkMember finds a misspelt address, which the masters cannot tell from a request that is repeated.
func (c *connection) checkMember(ctx context.Context, address string) error {
	o, err := c.describe(ctx, "")
	if err == nil && !slices.ContainsFunc(o.Members, func(m ledger.MemberView) bool { return m.Address == address }) {
		return fmt.Errorf("%s is not a member: `driver status` lists those that are", address)
	}
	return err
}
