// Command latency measures how soon results show, and what a query costs while nothing comes. It needs Linux.
//
//	go run ./bench/latency kafka                  from an event's creation to its committed output
//	go run ./bench/latency -spark PYTHON files    the same from files, which Spark reads without further jars
//	go run ./bench/latency -spark PYTHON start    from starting a process to its first result
//
// PYTHON is spark/bin/python in the folder that bench/setup prints.
package main

import (
	"bufio"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/gnista-io/gnista"
)

var (
	driver = flag.String("driver", "bin/driver", "the driver `program`, for start")
	master = flag.String("master", "local-cluster[2,1]", "where Gnista's tasks run, for kafka and files")
	python = flag.String("spark", "", "a `Python` with PySpark, to measure Spark too")
	warmUp = flag.Duration("warm-up", 15*time.Second, "how long events flow before they count")
	span   = flag.Duration("for", 30*time.Second, "how long they flow after that")
	quiet  = flag.Duration("idle", 10*time.Second, "how long the idle query is watched, after as long a pause")
)

//go:embed spark_job.py
var sparkJob string

func main() {
	gnista.RunIfExecutor()
	flag.Parse()
	if flag.Arg(0) == jobCommand {
		log.Fatal(runJob(flag.Arg(1), flag.Arg(2), flag.Arg(3)))
	}
	measure := map[string]func() error{"kafka": measureKafka, "files": measureFiles, "start": measureStart}[flag.Arg(0)]
	if measure == nil {
		log.Fatal("name one of: kafka, files, start")
	}
	if err := measure(); err != nil {
		log.Fatal(err)
	}
}

func inScratchFolder(work func(dir string) error) error {
	dir, err := os.MkdirTemp("", "gnista-latency-")
	if err != nil {
		return err
	}
	return errors.Join(work(dir), os.RemoveAll(dir))
}

func sparkCommand(args ...string) *exec.Cmd {
	command := exec.Command(*python, append([]string{"-c", sparkJob}, args...)...)
	command.Env = append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1")
	return command
}

// startUntilLine starts a command, and returns the first line that it prints.
func startUntilLine(command *exec.Cmd) (string, error) {
	stdout, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return "", err
	}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		return "", fmt.Errorf("%s printed nothing: %w", command.Path, command.Wait())
	}
	return line, nil
}

func percentile(times []time.Duration, share float64) time.Duration {
	slices.Sort(times)
	return times[int(share*float64(len(times)-1))].Round(100 * time.Microsecond)
}
