package main

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

const sessionLines = `import os, sys
from pyspark.sql import SparkSession, functions as F
spark = SparkSession.builder.appName("test").master("yarn").config("spark.sql.shuffle.partitions", 2).getOrCreate()
spark.sparkContext.setLogLevel("WARN")
`

// pythonJob returns the command that runs a script, in a folder of its own, which is also its TMPDIR.
func pythonJob(t *testing.T, script string, args ...string) (*exec.Cmd, *bytes.Buffer) {
	interpreter := os.Getenv("GNISTA_TEST_PYSPARK")
	if interpreter == "" {
		t.Skip("GNISTA_TEST_PYSPARK does not name a Python that has PySpark")
	}
	cmd, log := exec.CommandContext(t.Context(), "driver", append([]string{"run", "--conf", "spark.ui.enabled=false", "job.py"}, args...)...), &bytes.Buffer{}
	cmd.Dir, cmd.Stderr = t.TempDir(), log
	cmd.Env = append(os.Environ(), "PYSPARK_PYTHON="+interpreter, "TMPDIR="+cmd.Dir, "PYTHONDONTWRITEBYTECODE=1")
	if err := os.WriteFile(filepath.Join(cmd.Dir, "job.py"), []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	return cmd, log
}

func TestRealPythonExample(t *testing.T) {
	cmd, log := pythonJob(t, "")
	cmd.Dir, cmd.Args[len(cmd.Args)-1] = "../..", "examples/alerts/job.py"
	if out, err := cmd.Output(); err != nil || !regexp.MustCompile(`cellar\| *-91\|2026-03-01 09:01:01\| *poor`).Match(out) {
		t.Errorf("%v\n%s\n%s", err, out, log)
	}
}

func TestRealPythonJobOnACluster(t *testing.T) {
	cmd, log := pythonJob(t, sessionLines+`import words, marks
def shout(n):
    if not os.path.exists("died"):
        os.mkdir("died")
        os.kill(os.getpid(), 9)
    return words.WORD + marks.MARK
print(sys.argv[1:], [row[0] for row in spark.range(0, 2, 1, 1).select(F.udf(shout)("id")).collect()])
sys.exit(7)
`, "--master", "local-cluster[2,1]", "--py-files", "lib/words.py,lib/deps.zip", "--", "--day", "1")
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	module, _ := w.Create("marks.py")
	fmt.Fprint(module, "MARK = '!'")
	lib := filepath.Join(cmd.Dir, "lib")
	if err := errors.Join(w.Close(), os.Mkdir(lib, 0o700), os.WriteFile(lib+"/deps.zip", archive.Bytes(), 0o600), os.WriteFile(lib+"/words.py", []byte("WORD = 'hej'"), 0o600)); err != nil {
		t.Fatal(err)
	}
	if out, _ := cmd.Output(); string(out) != "['--day', '1'] ['hej!', 'hej!']\n" || cmd.ProcessState.ExitCode() != 7 {
		t.Errorf("%v\n%s\n%s", cmd.ProcessState, out, log)
	}
	if _, err := os.Stat(filepath.Join(cmd.Dir, "died")); err != nil {
		t.Error("no worker was killed")
	}
}

func TestRealForeachBatchSharesTheProgramsVariables(t *testing.T) {
	cmd, log := pythonJob(t, sessionLines+`import threading
lock, counts = threading.Lock(), []
def count(batch, number):
    with lock:
        counts.append((number, batch.count(), SparkSession.getActiveSession() is spark))
    if number == 1:
        raise ValueError("no good")
rows = spark.readStream.format("rate-micro-batch").option("rowsPerBatch", 3).load()
try:
    rows.writeStream.foreachBatch(count).start().awaitTermination()
except Exception as error:
    print(counts, type(error).__name__, "ValueError: no good" in str(error))
context = spark.sparkContext
print(context.master, context.getConf().get("spark.app.name"), context.version == spark.version)
`, "--master", "local[1]")
	if out, err := cmd.Output(); err != nil || string(out) != "[(0, 3, True), (1, 3, True)] StreamingQueryException True\nlocal[1] test True\n" {
		t.Errorf("%v\n%s\n%s", err, out, log)
	}
}

func TestRealPythonJobFails(t *testing.T) {
	cmd, log := pythonJob(t, "raise ValueError('no good')")
	if _ = cmd.Run(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(log.String(), "\"job.py\", line 1") || strings.Contains(log.String(), "runpy") {
		t.Errorf("%v\n%s", cmd.ProcessState, log)
	}
}

func TestRealPythonEndsWithTheDriver(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		cmd, log := pythonJob(t, sessionLines+`
def report(batch, number):
    if number == 0:
        print(main, os.getpid(), spark.range(1).select(F.udf(os.getpid)()).head()[0])
main = os.getpid()
try:
    spark.readStream.format("rate").load().writeStream.foreachBatch(report).start().awaitTermination()
finally:
    print("tidied")
`)
		pipe, err := cmd.StdoutPipe()
		if err = errors.Join(err, cmd.Start()); err != nil {
			t.Fatal(err)
		}
		out, pids := bufio.NewReader(pipe), make([]int, 3)
		if _, err := fmt.Fscanln(out, &pids[0], &pids[1], &pids[2]); err != nil {
			t.Fatal(err, cmd.Wait(), log)
		}
		_ = cmd.Process.Signal(signal)
		rest, _ := io.ReadAll(out)
		if err := cmd.Wait(); signal == syscall.SIGTERM && (err != nil || string(rest) != "tidied\n") {
			t.Errorf("%v\n%s\n%s", err, rest, log)
		}
		for _, pid := range pids {
			for start := time.Now(); isRunning(pid); time.Sleep(10 * time.Millisecond) {
				if time.Since(start) > time.Minute {
					t.Fatalf("after the signal %v, the process %d of %v goes on", signal, pid, pids)
				}
			}
		}
		if left, _ := filepath.Glob(filepath.Join(cmd.Dir, "gnista-python-*")); len(left) > 0 {
			t.Errorf("after the signal %v, %v was left behind", signal, left)
		}
	}
}

// isRunning is false for a zombie too, which an orphan stays where no init reaps it.
func isRunning(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return syscall.Kill(pid, 0) == nil && !bytes.Contains(stat, []byte(") Z "))
}
