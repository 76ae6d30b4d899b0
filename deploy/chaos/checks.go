package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gnista-io/gnista/internal/standalone"
	"github.com/gnista-io/gnista/internal/standalone/ledger"
	"github.com/gnista-io/gnista/internal/testbed"
)

// sideScript differs for each submission, so that each has a file of its own that must survive.
const sideScript = `
CREATE TABLE one (id BIGINT) USING json OPTIONS (path '${dir}/one');
CREATE STREAMING TABLE copy USING json OPTIONS (path '${dir}/side/%[1]s/out', checkpointLocation '${dir}/side/%[1]s/checkpoint', trigger 'availableNow')
AS SELECT '%[1]s' AS application FROM STREAM one;
`

// A submitter hands small applications to the cluster while faults are under way.
type submitter struct {
	cluster *testbed.Cluster
	pending sync.WaitGroup
	tried   int

	mu           sync.Mutex
	acknowledged []string
	failures     []error
}

func (s *submitter) submit() error {
	s.tried++
	id, dir := fmt.Sprint("side-", s.tried), s.cluster.Dir
	script := filepath.Join(dir, "side", id+".sql")
	err := errors.Join(os.MkdirAll(filepath.Dir(script), 0o700), os.WriteFile(script, fmt.Appendf(nil, sideScript, id), 0o600))
	if s.tried == 1 {
		err = errors.Join(err, os.Mkdir(filepath.Join(dir, "one"), 0o700), os.WriteFile(filepath.Join(dir, "one", "row"), []byte(`{"id":1}`), 0o600))
	}
	s.pending.Go(func() {
		_, err := s.cluster.Driver("submit", script, "--id", id, "--supervise", "--total-executor-cores", "1", "-c", "dir="+dir,
			"-c", "spark.network.timeout="+milliseconds(*session))
		s.mu.Lock()
		defer s.mu.Unlock()
		if err == nil {
			s.acknowledged = append(s.acknowledged, id)
		} else {
			s.failures = append(s.failures, err)
		}
	})
	return err
}

// check requires every acknowledged application to have run to its end, and written its one row.
func (s *submitter) check() error {
	if s.pending.Wait(); s.tried == 0 {
		return nil
	} else if 2*len(s.acknowledged) < s.tried {
		return fmt.Errorf("most submissions were not acknowledged: %w", errors.Join(s.failures...))
	}
	for _, id := range s.acknowledged {
		o, err := s.cluster.Await(id+" has ended", func(o ledger.Overview) bool {
			a := testbed.Application(o, id)
			return a.ID == "" || a.State.Final()
		})
		if err != nil {
			return err
		}
		var rows []byte
		files, _ := filepath.Glob(filepath.Join(s.cluster.Dir, "side", id, "out", "part*.json"))
		for _, file := range files {
			text, _ := os.ReadFile(file)
			rows = append(rows, text...)
		}
		if a := testbed.Application(o, id); a.State != ledger.Finished || string(rows) != `{"application":"`+id+"\"}\n" {
			return fmt.Errorf("the acknowledged submission %s is %+v, and wrote %q", id, a, rows)
		}
	}
	fmt.Printf("submissions: %d of %d were acknowledged, and each of those ran once\n", len(s.acknowledged), s.tried)
	return nil
}

// maxOverlap is how long a driver that has been replaced may run once it thaws, before it has seen that its lease is over.
const maxOverlap = 2 * time.Second

// A driverWatch looks for two drivers of one application: among the machine's processes, and in their logs.
type driverWatch struct {
	workers []*testbed.Node

	mu      sync.Mutex
	batches map[int][]int64 // that the job's drivers have logged as committed, by driver
	err     error
}

func watchDrivers(workers []*testbed.Node) *driverWatch {
	w := &driverWatch{workers: workers, batches: map[int][]int64{}}
	go func() {
		since := map[string]time.Time{} // by application, while two of its drivers run
		for now := range time.Tick(100 * time.Millisecond) {
			running := runningDrivers()
			maps.DeleteFunc(since, func(id string, _ time.Time) bool { return running[id] < 2 })
			for id, n := range running {
				if n > 1 && since[id].IsZero() {
					since[id] = now
				} else if n > 1 && now.Sub(since[id]) > maxOverlap {
					w.mu.Lock()
					w.err = fmt.Errorf("%s had %d drivers running from %v to %v", id, n, since[id], now)
					w.mu.Unlock()
				}
			}
		}
	}()
	return w
}

// runningDrivers counts the drivers that are neither frozen nor dead, by application.
func runningDrivers() map[string]int {
	running := map[string]int{}
	for _, p := range launchedProcesses() {
		if p.isDriver && p.state != "T" {
			running[p.application]++
		}
	}
	return running
}

type launchedProcess struct {
	pid                 int
	worker, application string // the worker by its folder
	state               string
	isDriver            bool
}

// launchedProcesses lists what the workers have started. /proc shows only the experiment's own processes.
func launchedProcesses() (all []launchedProcess) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		var p launchedProcess
		var name string
		cwd, _ := os.Readlink("/proc/" + entry.Name() + "/cwd")
		worker, rest, launched := strings.Cut(cwd, "/applications/")
		if !launched {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		args, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline")
		if _, err := fmt.Sscan(string(stat), &p.pid, &name, &p.state); err == nil && name == "(driver)" && len(args) > 0 {
			p.worker, p.application, p.isDriver = worker, filepath.Dir(rest), !bytes.Contains(args, []byte(standalone.ExecutorFlag))
			all = append(all, p)
		}
	}
	return all
}

// readLogs must be called often enough that workers have not cleaned a driver's log away.
func (w *driverWatch) readLogs() {
	for _, worker := range w.workers {
		paths, _ := filepath.Glob(filepath.Join(worker.Dir, "applications", jobID, "logs", "driver-*", "stderr.*"))
		for _, path := range paths {
			var driver int
			_, _ = fmt.Sscanf(filepath.Base(filepath.Dir(path)), "driver-%d", &driver) // the glob has matched
			var batches []int64
			text, _ := os.ReadFile(path)
			for line := range bytes.Lines(text) {
				var record struct{ Batch int64 }
				if bytes.Contains(line, []byte(`"msg":"batch committed"`)) && json.Unmarshal(line, &record) == nil {
					batches = append(batches, record.Batch)
				}
			}
			if len(batches) > 0 {
				w.batches[driver] = batches
			}
		}
	}
}

// check requires that no driver has committed once a later one had.
func (w *driverWatch) check() error {
	w.readLogs()
	commits, last := 0, int64(-1)
	for _, driver := range slices.Sorted(maps.Keys(w.batches)) {
		for _, batch := range w.batches[driver] {
			if batch <= last {
				return fmt.Errorf("driver %d committed batch %d, though batch %d was committed by then or by an earlier driver", driver, batch, last)
			}
			commits, last = commits+1, batch
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil || commits == 0 || runningDrivers()[jobID] != 1 {
		return errors.Join(errors.New("the job did not have one driver at a time"), w.err)
	}
	fmt.Printf("drivers: %d made %d logged commits, one after the other\n", len(w.batches), commits)
	return nil
}
