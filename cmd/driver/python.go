package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connect"
	"github.com/gnista-io/gnista/internal/python"
)

// exitStatus ends the driver as a program has ended, which has already said why.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// runPython runs a PySpark program against a server of its own.
func runPython(ctx context.Context, flags *applicationFlags, job python.Job) error {
	for _, path := range append([]string{job.Script}, job.PyFiles...) {
		if _, err := os.Stat(path); err != nil {
			return err
		}
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	app, err := flags.start(ctx, filepath.Base(job.Script))
	if err != nil {
		return err
	}
	job.Conf = app.Conf().With(conf.Conf{conf.ConnectAddress.Key: "127.0.0.1", conf.ConnectPort.Key: "0", conf.ConnectToken.Key: rand.Text()})
	delete(job.Conf, conf.ConnectTokenFile.Key)
	server, err := connect.Start(connect.Options{Engine: app.engine, Conf: job.Conf, Logger: slog.Default()})
	status := 0
	if err == nil {
		job.URL = server.URL()
		status, err = job.Run(ctx)
		err = errors.Join(err, server.Close())
	}
	if err == nil && status != 0 {
		err = exitStatus(status)
	}
	return failed(app.close(err))
}
