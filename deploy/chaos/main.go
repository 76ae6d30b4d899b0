// Command chaos kills, freezes and partitions the masters, workers, executors and driver of a
// cluster under a stateful job, and checks that nothing is lost or repeated. With -measure it times
// recoveries under the default settings instead. It needs Linux, util-linux and iproute2, and root
// or user namespaces.
//
// The seed fixes the faults and their lengths; what each one hits depends on timing too.
package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/testbed"
)

var (
	faults  = flag.Int("faults", 200, "how many faults to cause")
	seed    = flag.Uint64("seed", 1, "chooses them")
	measure = flag.Int("measure", 0, "instead, kill the leader, an executor and the driver so many times each, in about 12 s a round")
	session = flag.Duration("session", 3*time.Second, "spark.worker.timeout during faults; raise it on a busy machine")
	bin     = flag.String("bin", "", "the folder of driver, master and worker (default: build them)")
	dir     = flag.String("dir", "", "an empty folder for data and logs (default: a temporary one, which is kept after a failure)")
)

func main() {
	flag.Parse()
	run := launch
	if testbed.Isolated() {
		run = experiment
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(1)
	}
}

// launch prepares the folders, and runs the experiment where its network touches nothing else.
func launch() (err error) {
	if flag.NArg() > 0 {
		return errors.New("it takes only flags; see -help")
	}
	temporary := *dir == ""
	if temporary {
		if *dir, err = os.MkdirTemp("", "gnista-chaos"); err != nil {
			return err
		}
	} else if entries, err := os.ReadDir(*dir); err != nil || len(entries) > 0 {
		return errors.New("-dir must name an empty folder")
	}
	if *bin == "" {
		*bin = filepath.Join(*dir, "bin")
		if err := testbed.Build(*bin); err != nil {
			return err
		}
	}
	args := os.Args[1:]
	for name, path := range map[string]string{"-dir": *dir, "-bin": *bin} {
		if path, err = filepath.Abs(path); err != nil {
			return err
		}
		args = append(args, name, path)
	}
	cmd, err := testbed.Isolate(args...)
	if err != nil {
		return err
	}
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("seed %d: %w; the logs are in %s", *seed, err, *dir)
	}
	if temporary {
		return os.RemoveAll(*dir)
	}
	return nil
}

// A trial is a cluster, the job on it, and what has been seen of both.
type trial struct {
	*testbed.Cluster
	random    *rand.Rand
	job       *job
	drivers   *driverWatch
	submitter *submitter
	timings   timings
}

func experiment() error {
	network, err := testbed.NewNetwork()
	if err != nil {
		return err
	}
	settings := conf.Conf{conf.LogFormat.Key: "json"}
	jobSettings := conf.Conf{conf.LogLevel.Key: "DEBUG"} // for a line at each commit
	if *measure == 0 {
		settings[conf.WorkerTimeout.Key] = milliseconds(*session)
		settings[conf.SnapshotEntries.Key] = "32" // so that members that return need snapshots
		settings[conf.MaxBackoff.Key], settings[conf.StopTimeout.Key] = "200ms", "1s"
		jobSettings[conf.NetworkTimeout.Key] = milliseconds(*session * 2 / 3)
	}
	t := &trial{random: rand.New(rand.NewPCG(*seed, 0)), timings: timings{}}
	t.Cluster, err = testbed.Start(testbed.Options{Dir: *dir, Bin: *bin, Masters: 3, Workers: 3, Cores: 4, Conf: settings, Network: network})
	defer t.Close()
	if err != nil {
		return err
	}
	t.drivers, t.submitter = watchDrivers(t.Workers), &submitter{cluster: t.Cluster}
	if t.job, err = startJob(t.Cluster, jobSettings); err != nil {
		return err
	}
	start := time.Now()
	if *measure > 0 {
		err = t.measure(*measure)
	} else {
		err = t.causeFaults(*faults)
	}
	if err != nil {
		return err
	}
	fmt.Printf("\nseed %d, %v\n", *seed, time.Since(start).Round(time.Second))
	err = errors.Join(t.job.check(), t.submitter.check(), t.drivers.check())
	t.timings.print()
	return err
}

func milliseconds(d time.Duration) string { return fmt.Sprint(d.Milliseconds(), "ms") }
