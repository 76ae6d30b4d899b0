package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const startScript = `
CREATE TABLE events (id BIGINT) USING json OPTIONS (path '${dir}/in');
CREATE STREAMING TABLE counts USING console
OPTIONS (format 'json', outputMode 'complete', trigger 'availableNow', checkpointLocation '${dir}/checkpoint')
AS SELECT id, count(*) AS n FROM STREAM events GROUP BY id`

func measureStart() error {
	err := timeStarts("gnista", 21, func(dir string) *exec.Cmd {
		return exec.Command(*driver, "run", "--master", "local[2]", "-c", "dir="+dir, "-e", startScript)
	})
	if err != nil || *python == "" {
		return err
	}
	return timeStarts("spark", 3, func(dir string) *exec.Cmd { return sparkCommand("start", dir) })
}

// timeStarts runs a stateful query with a new checkpoint, until it prints its row.
func timeStarts(engine string, runs int, command func(dir string) *exec.Cmd) error {
	var times []time.Duration
	for range runs {
		err := inScratchFolder(func(dir string) error {
			in := filepath.Join(dir, "in")
			if err := errors.Join(os.Mkdir(in, 0o755), os.WriteFile(filepath.Join(in, "0.json"), []byte("{\"id\":7}\n{\"id\":7}\n"), 0o644)); err != nil {
				return err
			}
			job, start := command(dir), time.Now()
			line, err := startUntilLine(job)
			if times = append(times, time.Since(start)); err != nil {
				return err
			}
			if line != "{\"id\":7,\"n\":2}\n" {
				err = fmt.Errorf("%s printed the wrong row: %s", engine, line)
			}
			return errors.Join(err, job.Wait())
		})
		if err != nil {
			return err
		}
	}
	fmt.Printf("%-7s first result: median %v, slowest of %d %v\n", engine, percentile(times, 0.5), runs, percentile(times, 1))
	return nil
}
