package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/testbed"
)

const (
	jobID       = "ids"
	idsPerFile  = 50
	feedSpacing = 50 * time.Millisecond
	// keptOutput is how many files stay in the output folder once read: recovery looks for those of the last batch.
	keptOutput = 100
)

// jobScript passes each id once. Its input repeats old ids, so state that is lost shows as an id that comes twice.
const jobScript = `
CREATE TABLE events (id BIGINT) USING json OPTIONS (path '${dir}/in');
CREATE STREAMING TABLE ids USING json OPTIONS (path '${dir}/out', checkpointLocation '${dir}/checkpoint', trigger '100 milliseconds')
AS SELECT id FROM drop_duplicates(TABLE(SELECT id FROM STREAM events), id);
`

// A job feeds the application and reads its output.
type job struct {
	in, out string
	random  *rand.Rand

	mu      sync.Mutex
	seen    []int // how often each id that was fed has come out
	newest  int   // the highest id that has, plus one
	read    []string
	stopped bool
	err     error
}

func startJob(c *testbed.Cluster, settings conf.Conf) (*job, error) {
	j := &job{in: filepath.Join(c.Dir, "in"), out: filepath.Join(c.Dir, "out"), random: rand.New(rand.NewPCG(*seed, 1))}
	if err := errors.Join(os.Mkdir(j.in, 0o700), os.WriteFile(filepath.Join(c.Dir, "ids.sql"), []byte(jobScript), 0o600)); err != nil {
		return nil, err
	}
	args := []string{"submit", "ids.sql", "--id", jobID, "--supervise", "--total-executor-cores", "2", "--executor-cores", "1", "-c", "dir=" + c.Dir}
	for key, value := range settings {
		args = append(args, "-c", key+"="+value)
	}
	if _, err := c.Driver(args...); err != nil {
		return nil, err
	}
	go func() {
		for range time.Tick(feedSpacing) {
			j.feed()
		}
	}()
	return j, j.awaitNewOutput()
}

func (j *job) inputPath(firstID int) string { return filepath.Join(j.in, fmt.Sprintf("%09d", firstID)) }

func (j *job) feed() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.stopped || j.err != nil {
		return
	}
	var text bytes.Buffer
	first := len(j.seen)
	for id := first; id < first+idsPerFile; id++ {
		fmt.Fprintf(&text, "{\"id\":%d}\n{\"id\":%d}\n", id, j.random.IntN(max(j.newest, 1)))
	}
	j.seen = append(j.seen, make([]int, idsPerFile)...)
	hidden := filepath.Join(j.in, ".next")
	j.err = errors.Join(os.WriteFile(hidden, text.Bytes(), 0o600), os.Rename(hidden, j.inputPath(first)))
}

// readOutput reads the folder as a plain listing shows it. It removes what is done with, so that listings stay short.
func (j *job) readOutput() (newest int, _ error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	entries, _ := os.ReadDir(j.out)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".json") && !strings.ContainsAny(name[:1], "._") && !slices.Contains(j.read, name) {
			j.read, j.err = append(j.read, name), errors.Join(j.err, j.count(filepath.Join(j.out, name)))
		}
	}
	for ; len(j.read) > keptOutput; j.read = j.read[1:] {
		j.err = errors.Join(j.err, os.Remove(filepath.Join(j.out, j.read[0])))
	}
	return j.newest, j.err
}

func (j *job) count(path string) error {
	text, err := os.ReadFile(path)
	for line := range bytes.Lines(text) {
		var row struct{ ID *int }
		if json.Unmarshal(line, &row) != nil || row.ID == nil || *row.ID < 0 || *row.ID >= len(j.seen) {
			return fmt.Errorf("%s has a row that was never fed: %s", path, line)
		}
		id := *row.ID
		if j.seen[id]++; j.seen[id] > 1 {
			return fmt.Errorf("id %d has come out twice, the second time in %s", id, path)
		}
		if j.newest = max(j.newest, id+1); id%idsPerFile == 1 { // only its own file has a new id first
			os.Remove(j.inputPath(id - 1))
		}
	}
	return err
}

func (j *job) fed() int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.seen)
}

// awaitNewOutput returns when an id that is fed after the call has come out.
func (j *job) awaitNewOutput() error { return j.awaitID(j.fed()) }

func (j *job) awaitID(id int) error {
	for deadline := time.Now().Add(testbed.Patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if newest, err := j.readOutput(); err != nil || newest > id {
			return err
		}
	}
	return fmt.Errorf("id %d has not come out within %v", id, testbed.Patience)
}

func (j *job) check() error {
	j.mu.Lock()
	j.stopped = true
	j.mu.Unlock()
	if err := j.awaitID(j.fed() - 1); err != nil {
		return err
	}
	time.Sleep(time.Second) // the other files of the last batch, and any that should not come
	if _, err := j.readOutput(); err != nil {
		return err
	}
	if lost := slices.Index(j.seen, 0); lost >= 0 {
		return fmt.Errorf("id %d is lost", lost)
	}
	fmt.Printf("ids: each of %d came out once\n", len(j.seen))
	return nil
}
