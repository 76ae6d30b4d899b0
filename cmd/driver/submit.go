package main

import (
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/session"
	"github.com/gnista-io/gnista/internal/standalone"
	"github.com/gnista-io/gnista/internal/standalone/ledger"
)

// submitFlags are those of spark-submit that apply here.
type submitFlags struct {
	clusterFlags
	id             string
	files, pyFiles []string
	wait           bool
}

// settingAliases are flags that only stand for a setting.
var settingAliases = []struct{ flag, key, usage string }{
	{"deploy-mode", conf.DeployMode.Key, "where the driver runs, as a `MODE`: cluster (the default), on a worker; or client, here"},
	{"name", conf.AppName.Key, "the application's `NAME` in listings (default: that of the job's file)"},
	{"total-executor-cores", conf.CoresMax.Key, "the most cores, `N`, of all executors (default: all that are free)"},
	{"executor-cores", conf.ExecutorCores.Key, "the cores, `N`, of each executor"},
	{"executor-memory", conf.ExecutorMemory.Key, "the memory of each executor, as a `SIZE`"},
	{"driver-memory", conf.DriverMemory.Key, "the memory of the driver, as a `SIZE`"},
	{"supervise", conf.Supervise.Key, "start the driver again when it dies; it resumes from its checkpoints"},
}

func submitCommand() *cobra.Command {
	var f submitFlags
	command := &cobra.Command{
		Use:   "submit [flags] JOB [-- ARGS...]",
		Short: "Hand a script or a Go program to a cluster, and print the application's id",
		Long: "Hand a script or a Go program to a cluster. In cluster mode the command returns once a majority of the masters has it.\n" +
			"The job runs in a folder of its own on a worker, so name its data by paths that all workers see alike.",
		Example: "  driver submit --master spark://m1:7077,m2:7077,m3:7077 --supervise --total-executor-cores 4 job.sql",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			for _, alias := range settingAliases {
				if flag := command.Flag(alias.flag); flag.Changed {
					f.pairs = append(f.pairs, alias.key+"="+flag.Value.String())
				}
			}
			return f.connect(command, func(ctx context.Context, c *connection) error { return f.submit(ctx, c, args[0], args[1:]) })
		},
	}
	flags := command.Flags()
	f.declare(flags)
	for _, alias := range settingAliases {
		if alias.key == conf.Supervise.Key {
			flags.Bool(alias.flag, false, alias.usage)
		} else {
			flags.String(alias.flag, "", alias.usage)
		}
	}
	flags.StringVar(&f.id, "id", "", "the application's `ID`; a second submission under it starts nothing (default: a new one)")
	flags.StringSliceVar(&f.files, "files", nil, "`FILES`, separated by commas, to put in the folder of the driver and of each executor")
	flags.StringSliceVar(&f.pyFiles, "py-files", nil, "`FILES` that a Python job imports, separated by commas")
	flags.BoolVar(&f.wait, "wait", false, "wait for the application's end, and fail unless it finished")
	return command
}

func (f *submitFlags) submit(ctx context.Context, c *connection, job string, args []string) error {
	if err := session.CheckSettings(c.conf, c.log); err != nil {
		return err
	}
	isProgram, err := checkJob(job)
	if err != nil {
		return err
	}
	if len(f.pyFiles) > 0 && !isPython(job) || len(args) > 0 && !isProgram && !isPython(job) {
		return errors.New("--py-files is for Python jobs, and arguments for those and Go programs; give a SQL script its variables with --conf")
	}
	if conf.DeployMode.Get(c.conf) == "client" {
		return f.runHere(ctx, c, job, isProgram, args)
	}
	s := standalone.Submission{ID: f.id, Name: filepath.Base(job), Program: job, Args: args, Files: slices.Concat(f.files, f.pyFiles), Conf: c.conf}
	if !isProgram {
		s.Program, s.Files = "", append(s.Files, job)
		s.Args = f.runArgs(job, args, func(path string) string { return "./" + filepath.Base(path) })
	}
	if err := s.Check(); err != nil {
		return err
	}
	view, err := c.Submit(ctx, s)
	if err != nil {
		return failed(err)
	}
	if view.State.Final() {
		c.log.Warn("an application with this id has ended, so nothing was started; to run it again, give another --id or none", "application", view.ID, "state", view.State)
	}
	if c.format != "json" {
		fmt.Println(view.ID)
	}
	for f.wait && !view.State.Final() && err == nil {
		standalone.Sleep(ctx, pollSpacing)
		view, err = c.application(ctx, view.ID)
	}
	if err == nil && c.format == "json" {
		err = printJSON(view)
	}
	if err == nil && f.wait && view.State != ledger.Finished {
		err = errors.New(strings.TrimSpace(fmt.Sprintf("%s has ended as %s; see `driver logs %[1]s`\n%[3]s", view.ID, view.State, view.Error)))
	}
	return failed(err)
}

// runArgs returns the arguments with which the driver command runs a script.
func (f *submitFlags) runArgs(job string, args []string, place func(path string) string) []string {
	run := []string{"run"}
	for _, path := range f.pyFiles {
		run = append(run, "--py-files", place(path))
	}
	return slices.Concat(run, []string{"--", place(job)}, args)
}

func isPython(job string) bool { return strings.EqualFold(filepath.Ext(job), ".py") }

// checkJob tells a Go program from a script, and finds a slip in SQL before the cluster does.
func checkJob(job string) (isProgram bool, err error) {
	if job == "-" {
		return false, errors.New("a job is submitted from a file, not from the standard input")
	}
	if _, err := buildinfo.ReadFile(job); err == nil {
		return true, nil
	}
	switch strings.ToLower(filepath.Ext(job)) {
	case ".jar":
		return false, errors.New("there is no JVM to run a jar: submit SQL, Python or a Go program")
	case ".go":
		return false, errors.New("submit the program that `CGO_ENABLED=0 GOOS=linux go build` makes, not its source")
	case ".py":
		return false, nil
	}
	script, err := readScript(job)
	if err != nil {
		return false, err
	}
	return false, failed(script.checkSyntax())
}

// runHere starts the driver as a child, which gets the settings as one on a worker would.
func (f *submitFlags) runHere(ctx context.Context, c *connection, job string, isProgram bool, args []string) error {
	if conf.Supervise.Get(c.conf) || f.id != "" || len(f.files) > 0 {
		return errors.New("--supervise, --id and --files need --deploy-mode cluster")
	}
	program, err := filepath.Abs(job)
	if !isProgram {
		program, err = os.Executable()
		args = slices.Insert(f.runArgs(job, args, filepath.Clean), 1, "--format", c.format)
	}
	if err != nil {
		return failed(err)
	}
	child := exec.CommandContext(ctx, program, args...)
	child.Stdout, child.Stderr, child.SysProcAttr = os.Stdout, os.Stderr, standalone.ChildAttributes()
	child.Cancel = func() error { return child.Process.Signal(syscall.SIGTERM) }
	if err = (standalone.Launch{Conf: c.conf}).Start(child); err == nil {
		if err = child.Wait(); child.ProcessState.Success() {
			return nil
		}
	}
	return failed(fmt.Errorf("the driver: %w", err))
}
