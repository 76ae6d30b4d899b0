package python

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/sql/pycode"
)

// BatchFunc is the function of a foreachBatch. It has a worker to itself, so what it keeps lasts as long as the query.
type BatchFunc struct{ call *call }

// StartBatchFunc loads f in a worker that is a client of the session at url.
func StartBatchFunc(ctx context.Context, c conf.Conf, f *pycode.Func, url string) (*BatchFunc, error) {
	t := &Task{Ctx: ctx, Conf: c}
	t.Bundle.Add(f)
	library := t.Bundle.Code[f.ID].Library
	w, err := startWorker(kind{Interpreter(c), library}, t.Bundle.Modules[library], os.Stdout)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, w.killGroup)()
	b := &BatchFunc{&call{lease: &lease{worker: w}, task: t}}
	if err := b.call.load(f, fields{"url": url}); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// Call gives the function a batch, which the server holds as the cached remote relation of that id.
func (b *BatchFunc) Call(ctx context.Context, batch int64, relation string) error {
	defer context.AfterFunc(ctx, b.call.killGroup)()
	b.call.task.Ctx = ctx
	_, err := b.call.ask("run", fields{"batch": batch, "relation": relation}, nil, nil)
	return err
}

// Close ends the worker.
func (b *BatchFunc) Close() { b.call.end() }

// Job is a PySpark program.
type Job struct {
	Script  string
	Args    []string
	PyFiles []string
	URL     string // of the server that its sessions use
	Conf    conf.Conf
}

// Run runs the program on this process's standard files, and returns its exit status. When ctx ends, the
// program is interrupted as by Ctrl-C.
func (j Job) Run(ctx context.Context) (status int, err error) {
	interpreter := cmp.Or(conf.DriverPython.Get(j.Conf), os.Getenv("PYSPARK_DRIVER_PYTHON"), Interpreter(j.Conf))
	p, err := startProcess(interpreter, "job", nil, func(cmd *exec.Cmd) {
		cmd.Args = append(append(cmd.Args, strings.Join(j.PyFiles, ","), j.Script), j.Args...)
		cmd.Env = append(os.Environ(), "SPARK_REMOTE="+j.URL, "SPARK_CONNECT_MODE_ENABLED=1")
		cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	})
	if err != nil {
		return 0, err
	}
	defer context.AfterFunc(ctx, func() { _ = p.cmd.Process.Signal(syscall.SIGTERM) })()
	<-p.exited
	if wait, ok := p.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		return 128 + int(wait.Signal()), nil
	}
	return p.cmd.ProcessState.ExitCode(), nil
}
