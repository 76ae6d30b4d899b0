package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"

	"github.com/spf13/pflag"

	"github.com/gnista-io/gnista/internal/cluster"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector/console"
	"github.com/gnista-io/gnista/internal/engine"
	"github.com/gnista-io/gnista/internal/session"
)

// settingFlags is how every command takes its settings.
type settingFlags struct {
	pairs          []string
	propertiesFile string
	format         string
}

func (f *settingFlags) declare(flags *pflag.FlagSet) {
	flags.StringArrayVarP(&f.pairs, "conf", "c", nil, "a setting, or a variable for ${KEY}, as `KEY=VALUE`; may be repeated")
	flags.StringVar(&f.propertiesFile, "properties-file", "", "a `FILE` of settings, in place of spark-defaults.conf")
	flags.StringVar(&f.format, "format", "table", "how rows are printed: table, json or csv")
}

func (f *settingFlags) load() (conf.Conf, error) {
	if !slices.Contains([]string{"table", "json", "csv"}, f.format) {
		return nil, fmt.Errorf("--format cannot be %q: use table, json or csv", f.format)
	}
	return conf.Load(f.propertiesFile, f.pairs, nil)
}

// applicationFlags is for the commands that run queries.
type applicationFlags struct {
	settingFlags
	master string
}

func (f *applicationFlags) declare(flags *pflag.FlagSet) {
	f.settingFlags.declare(flags)
	flags.StringVar(&f.master, "master", "", "where tasks run, as a `URL`: local[N], local[*] (the default), local-cluster[EXECUTORS,CORES] or spark://HOST:PORT,...")
}

// application is a session on its own executors, with the terminal that it talks to.
type application struct {
	*session.Session
	engine *engine.Engine
	status *statusLine
	stdout io.Writer
	format string
}

// start gives the application a name for a cluster's listings, unless the settings do.
func (f *applicationFlags) start(ctx context.Context, name string) (*application, error) {
	c, err := f.load()
	if err != nil {
		return nil, err
	}
	if f.master != "" {
		c[conf.Master.Key] = f.master
	}
	if master, err := cluster.ParseMaster(conf.Master.Get(c)); err != nil {
		return nil, err
	} else if master.Mode == cluster.Standalone && conf.AppName.Get(c) == "" {
		c[conf.AppName.Key] = name
	}
	status := newStatusLine(os.Stderr)
	logger := conf.NewLogger(c, status.around(os.Stderr))
	slog.SetDefault(logger)
	if err := session.CheckSettings(c, logger); err != nil {
		return nil, err
	}
	engine.TuneCollector(c)
	app := &application{status: status, stdout: status.around(os.Stdout), format: f.format}
	if app.engine, err = engine.Start(ctx, engine.Options{Master: conf.Master.Get(c), Conf: c, Logger: logger, Stdout: app.stdout}); err != nil {
		return nil, failed(err)
	}
	app.Session = session.New(app.engine, c)
	return app, nil
}

// close returns the job's outcome, joined with its own errors.
func (a *application) close(outcome error) error {
	defer a.status.hide()
	a.engine.SetFailure(outcome)
	return errors.Join(outcome, a.Close(), a.engine.Close())
}

func (a *application) print(rows *session.Rows) error {
	return printRows(a.stdout, a.format, rows, a.Conf())
}

func printRows(w io.Writer, format string, rows *session.Rows, c conf.Conf) error {
	if rows == nil {
		return nil
	}
	if rows.IsText && format == "table" {
		for _, b := range rows.Batches {
			for i := range b.Rows {
				if _, err := fmt.Fprintln(w, b.Row(i)...); err != nil {
					return err
				}
			}
		}
		return nil
	}
	return console.Print(w, format, rows.Schema, rows.Batches, c)
}
