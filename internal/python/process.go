// Package python runs clients' Python code, in worker processes that it feeds with Arrow.
//
// Invariant: a worker serves one session and one task at a time, in strict turns of a request and its
// replies. It returns to the pool only between turns, and never outlives the process that started it.
package python

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

//go:embed gnista_worker/*.py
var sources embed.FS

// bootstrap runs a module of gnista_worker from the folder that is its first argument.
const bootstrap = `import sys
if sys.version_info < (3, 10): sys.exit("PySpark 4 needs Python 3.10 or later, and %%s is older." %% sys.executable)
sys.path.append(sys.argv[1])
from gnista_worker.%s import main
main()`

// Interpreter returns the program that runs Python code on this machine.
func Interpreter(c conf.Conf) string {
	return cmp.Or(conf.Python.Get(c), os.Getenv("PYSPARK_PYTHON"), "python3")
}

// process is an interpreter with a private folder. It ends itself when its lifeline, the file 3, closes.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{} // closed once the folder is gone too
}

// startProcess runs the main of one of our modules. prepare may change the command, and add files from 4 on.
func startProcess(interpreter, module string, files map[string][]byte, prepare func(*exec.Cmd)) (_ *process, err error) {
	dir, err := os.MkdirTemp("", "gnista-python-")
	if err != nil {
		return nil, fmt.Errorf("make a folder for Python: %w", err)
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(dir)
		}
	}()
	if err := install(dir, files); err != nil {
		return nil, fmt.Errorf("write Python modules: %w", err)
	}
	theirs, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	p := &process{cmd: exec.Command(interpreter, "-u", "-c", fmt.Sprintf(bootstrap, module), dir), exited: make(chan struct{})}
	p.cmd.ExtraFiles = []*os.File{theirs}
	prepare(p.cmd)
	if err := p.cmd.Start(); err != nil {
		lifeline.Close()
		return nil, sqlerr.New("PYTHON_NOT_FOUND", "Cannot run the Python interpreter %s: %v. Set %s or PYSPARK_PYTHON to one that has PySpark.",
			interpreter, cmp.Or(errors.Unwrap(err), err), conf.Python.Key)
	}
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // ProcessState says it better
		lifeline.Close()
		_ = os.RemoveAll(dir)
	}()
	return p, nil
}

func install(dir string, files map[string][]byte) error {
	err := cmp.Or(os.CopyFS(dir, sources), os.Mkdir(filepath.Join(dir, "files"), 0o700))
	for name, data := range files {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("%q is not the name of a file", name)
		}
		err = cmp.Or(err, os.WriteFile(filepath.Join(dir, "files", name), data, 0o600))
	}
	return err
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// killGroup ends a process that leads a group, and what it has started.
func (p *process) killGroup() {
	if !p.hasExited() {
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL)
	}
}
