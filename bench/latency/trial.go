package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"time"
)

const (
	// lookInterval is how often the output is looked at, and so how much too long a latency may be.
	lookInterval = time.Millisecond
	// patience is how long after the last event its row may take.
	patience = time.Minute
)

// A trial is one engine running the query.
type trial struct {
	engine  string
	command *exec.Cmd
	dir     string
	// record names the file of the sink's log that commits its nth batch. It is written after the batch's own files show.
	record func(n int) string
}

func gnistaTrial(source, address, dir string) trial {
	self, _ := os.Executable() // without it, the start fails
	return trial{"gnista", exec.Command(self, "-master", *master, jobCommand, source, address, dir), dir, func(n int) string {
		return fmt.Sprintf("_gnista/%08d/%011d", (n+1)/1000, n+1)
	}}
}

func sparkTrial(dir string) trial {
	return trial{"spark", sparkCommand("files", dir), dir, func(n int) string {
		if n%10 == 9 {
			return fmt.Sprintf("_spark_metadata/%d.compact", n)
		}
		return fmt.Sprintf("_spark_metadata/%d", n)
	}}
}

func (t trial) run(events feed) error {
	t.command.Stderr = os.Stderr
	if _, err := startUntilLine(t.command); err != nil {
		return err
	}
	defer func() {
		_ = t.command.Process.Kill()
		_ = t.command.Wait()        // it was killed
		time.Sleep(3 * time.Second) // its executors, or its JVM, notice and leave the folder
	}()
	start, count, uncounted := time.Now(), int((*warmUp+*span)/eventGap), int(*warmUp/eventGap)
	sent := make(chan error, 1)
	go func() { sent <- events.run(start, count) }()
	commits, err := t.watch(count, createdAt(start, count).Add(patience))
	if err = errors.Join(err, <-sent); err != nil {
		return err
	}
	latencies, err := latenciesOf(commits, start, count)
	if err != nil {
		return err
	}
	counted := latencies[uncounted:]
	fmt.Printf("%-7s %d events in %d batches, each once; of the last %d: median %v, p99 %v, slowest %v\n", t.engine, count, len(commits),
		len(counted), percentile(counted, 0.5), percentile(counted, 0.99), percentile(counted, 1))
	return t.measureIdle()
}

// commit is the rows of a batch, and when they were seen to be committed.
type commit struct {
	rows []byte
	at   time.Time
}

var dataFile = regexp.MustCompile(`part-[^"/]*\.json`)

// watch follows the sink's log until so many rows have been committed.
func (t trial) watch(rows int, deadline time.Time) (commits []commit, err error) {
	seen := map[string]bool{} // Spark's compacted records repeat earlier files
	for rows > 0 {
		record, err := os.ReadFile(filepath.Join(t.dir, "out", t.record(len(commits))))
		c := commit{at: time.Now()}
		if c.at.After(deadline) {
			return nil, fmt.Errorf("%s: %d rows never came", t.engine, rows)
		} else if err != nil {
			time.Sleep(lookInterval)
			continue
		}
		for _, name := range dataFile.FindAllString(string(record), -1) {
			if !seen[name] {
				data, err := os.ReadFile(filepath.Join(t.dir, "out", name))
				if err != nil {
					return nil, err
				}
				seen[name], c.rows = true, append(c.rows, data...)
			}
		}
		commits, rows = append(commits, c), rows-bytes.Count(c.rows, []byte("\n"))
	}
	return commits, nil
}

// latenciesOf returns the latency of each id, and fails if one came twice.
func latenciesOf(commits []commit, start time.Time, count int) ([]time.Duration, error) {
	latencies := make([]time.Duration, count)
	for _, c := range commits {
		for line := range bytes.Lines(c.rows) {
			var row struct{ ID int }
			if err := json.Unmarshal(line, &row); err != nil || row.ID >= count || latencies[row.ID] != 0 {
				return nil, fmt.Errorf("a row is repeated or wrong: %s", line)
			}
			latencies[row.ID] = c.at.Sub(createdAt(start, row.ID))
		}
	}
	return latencies, nil
}
