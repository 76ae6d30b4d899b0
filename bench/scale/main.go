// Command scale measures how time and memory follow size, through the driver's command line.
//
//	go run ./bench/scale -driver bin/driver state     50 million keys of state, beside a tenth of them
//	go run ./bench/scale -driver bin/driver spill     a sort and a join of ten times the memory budget
//	go run ./bench/scale -driver bin/driver batches   50,000 batches, and a restart after each fifth of them
package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

var (
	driver = flag.String("driver", "bin/driver", "the driver `program`")
	shrink = flag.Int("shrink", 1, "divide the sizes by this, for a trial")
)

func main() {
	flag.Parse()
	measure := map[string]func(dir string) error{"state": measureState, "spill": measureSpill, "batches": measureBatches}[flag.Arg(0)]
	if measure == nil {
		log.Fatal("name one of: state, spill, batches")
	}
	dir, err := os.MkdirTemp("", "gnista-scale-")
	if err == nil {
		err = errors.Join(measure(dir), os.RemoveAll(dir))
	}
	if err != nil {
		log.Fatal(err)
	}
}

// outcome is what one run of the driver did.
type outcome struct {
	stdout  string
	took    time.Duration
	peakMiB int64
	ready   time.Duration   // until the first query had started
	batches []time.Duration // from commit to commit
}

func run(dir, memory, script string) (o outcome, err error) {
	command := exec.Command(*driver, "run", "--master", "local[2]", "--format", "csv", "-e", script, "-c", "dir="+dir,
		"-c", "spark.executor.memory="+memory, "-c", "spark.local.dir="+dir, "-c", "spark.log.level=DEBUG", "-c", "gnista.log.format=json")
	var stdout strings.Builder
	command.Stdout = &stdout
	stderr, err := command.StderrPipe()
	start := time.Now()
	if err = cmp.Or(err, command.Start()); err != nil {
		return o, err
	}
	complaints := o.follow(bufio.NewScanner(stderr), start)
	if err := command.Wait(); err != nil {
		return o, fmt.Errorf("%w: %s", err, complaints)
	}
	o.stdout, o.took, o.peakMiB = stdout.String(), time.Since(start), command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss>>10
	if runtime.GOOS == "darwin" { // which counts bytes
		o.peakMiB >>= 10
	}
	return o, nil
}

// follow times the batches by the log, and returns the lines that are not of the log.
func (o *outcome) follow(lines *bufio.Scanner, start time.Time) (others string) {
	var last time.Time
	for lines.Scan() {
		var record struct {
			Time time.Time
			Msg  string
		}
		switch err := json.Unmarshal(lines.Bytes(), &record); {
		case err != nil:
			others += lines.Text() + "\n"
		case record.Msg == "query started":
			o.ready, last = record.Time.Sub(start), record.Time
		case record.Msg == "batch committed":
			o.batches, last = append(o.batches, record.Time.Sub(last)), record.Time
		}
	}
	return others
}

func (o outcome) medianBatch() time.Duration {
	return slices.Sorted(slices.Values(o.batches))[len(o.batches)/2].Round(10 * time.Microsecond)
}

// want checks the last line of what a run printed.
func (o outcome) want(values ...any) error {
	wanted := strings.ReplaceAll(strings.TrimSpace(fmt.Sprintln(values...)), " ", ",")
	if lines := strings.Fields(o.stdout); len(lines) == 0 || lines[len(lines)-1] != wanted {
		return fmt.Errorf("wrong rows: got %q, want %s", o.stdout, wanted)
	}
	return nil
}
