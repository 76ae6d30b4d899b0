package python

import (
	"bufio"
	"errors"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

const (
	// A worker keeps the pickles that it has been sent, and is not used again once it has this many, or so many bytes.
	maxKeptPickles     = 1000
	maxKeptPickleBytes = 256 << 20
	// exitPatience is how long a worker whose channel has broken gets to show its own exit status.
	exitPatience = time.Second
)

// WorkerCrashed is the condition of a task whose worker has died.
const WorkerCrashed = "WORKER_CRASHED"

// kind is what makes two workers interchangeable.
type kind struct{ interpreter, library string }

// worker is a process that answers requests. One goroutine uses it at a time, but any may call killGroup.
type worker struct {
	*process
	kind    kind
	to      *bufio.Writer
	from    *bufio.Reader
	midTurn bool

	pickles     map[string]bool
	pickleBytes int
	retire      *time.Timer // while it is idle
}

// startWorker starts a process whose prints go to output.
func startWorker(k kind, files map[string][]byte, output *os.File) (*worker, error) {
	requests, to, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer requests.Close()
	from, replies, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, to.Close())
	}
	defer replies.Close()
	p, err := startProcess(k.interpreter, "serve", files, func(cmd *exec.Cmd) {
		cmd.ExtraFiles = append(cmd.ExtraFiles, requests, replies)
		cmd.Stdout, cmd.Stderr = output, os.Stderr
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of the reach of Ctrl-C
	})
	if err != nil {
		return nil, errors.Join(err, to.Close(), from.Close())
	}
	go func() {
		<-p.exited // a child of the worker's may still hold the other ends
		to.Close()
		from.Close()
	}()
	return &worker{process: p, kind: k, to: bufio.NewWriter(to), from: bufio.NewReader(from), pickles: map[string]bool{}}, nil
}

// ask takes one turn. It gives each reply that has rows to onRows, and returns the last.
func (w *worker) ask(header fields, parts [][]byte, onRows func([]byte) error) (*reply, error) {
	w.midTurn = true
	if err := writeFrame(w.to, header, parts); err != nil {
		return nil, w.crashed(err)
	}
	for {
		r, err := readFrame(w.from)
		switch {
		case err != nil:
			return nil, w.crashed(err)
		case !r.Rows:
			if w.midTurn = false; r.Condition != "" {
				return nil, &sqlerr.Error{Condition: r.Condition, Message: r.Error}
			}
			return r, nil
		case onRows == nil || len(r.parts) != 1:
			return nil, w.crashed(errBadFrame)
		}
		if err := onRows(r.parts[0]); err != nil {
			return nil, err
		}
	}
}

func (w *worker) crashed(cause error) error {
	how := cause.Error()
	select {
	case <-w.exited:
		how = w.cmd.ProcessState.String()
	case <-time.After(exitPatience):
	}
	w.end()
	failure := sqlerr.New(WorkerCrashed, "A Python worker (%s) ended unexpectedly: %s. It may have run out of memory; what it printed is in the executor's log.", w.kind.interpreter, how)
	failure.Transient = true
	return failure
}

func (w *worker) reusable() bool {
	return !w.midTurn && !w.hasExited() && len(w.pickles) < maxKeptPickles && w.pickleBytes < maxKeptPickleBytes
}

func (w *worker) end() {
	w.killGroup()
	<-w.exited
}
