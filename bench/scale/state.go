package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const deduplicate = `
	CREATE TABLE events (id BIGINT) USING csv OPTIONS (path '${dir}/in', maxFilesPerTrigger '1');
	CREATE STREAMING TABLE firsts USING parquet OPTIONS (path '${dir}/out', checkpointLocation '${dir}/checkpoint', trigger 'availableNow')
	AS SELECT id FROM drop_duplicates(TABLE(SELECT id, concat('user-', id) AS key FROM STREAM events), key);`

// addFile writes count ids, which id gives.
func addFile(dir string, number, count int, id func(i int) int) error {
	var text []byte
	for i := range count {
		text = append(strconv.AppendInt(text, int64(id(i)), 10), '\n')
	}
	if err := os.MkdirAll(filepath.Join(dir, "in"), 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "in", fmt.Sprintf("%06d", number)), text, 0o644)
}

func measureState(dir string) error {
	var medians []time.Duration
	for _, keys := range []int{5_000_000 / *shrink, 50_000_000 / *shrink} {
		median, err := measureKeys(filepath.Join(dir, strconv.Itoa(keys)), keys)
		if err != nil {
			return err
		}
		medians = append(medians, median)
	}
	fmt.Printf("with ten times the state, a small batch takes %.2f times as long\n", float64(medians[1])/float64(medians[0]))
	return nil
}

// measureKeys loads keys, and after a restart runs batches of 1,000 rows, half of them new and half scattered over the old.
func measureKeys(dir string, keys int) (time.Duration, error) {
	const loadFiles, smallFiles, half = 50, 200, 500
	for f := range loadFiles {
		if err := addFile(dir, f, keys/loadFiles, func(i int) int { return f*(keys/loadFiles) + i }); err != nil {
			return 0, err
		}
	}
	load, err := run(dir, "512m", deduplicate)
	for f := 0; f < smallFiles && err == nil; f++ {
		err = addFile(dir, loadFiles+f, 2*half, func(i int) int {
			if i < half {
				return keys + f*half + i
			}
			return (f*half + i) * 1_000_003 % keys
		})
	}
	if err != nil {
		return 0, err
	}
	small, err := run(dir, "512m", deduplicate+"SELECT count(*), sum(id) FROM firsts")
	if all := keys + smallFiles*half; err != nil || small.want(all, all*(all-1)/2) != nil {
		return 0, cmp.Or(err, small.want(all, all*(all-1)/2))
	}
	fmt.Printf("%d keys: loaded in %.1f s, peak %d MiB; a small batch takes %v (median), peak %d MiB\n",
		keys, load.took.Seconds(), load.peakMiB, small.medianBatch(), small.peakMiB)
	return small.medianBatch(), nil
}

// measureBatches keeps the files that have been read, and the state, at a steady size, as a long-lived job does.
func measureBatches(dir string) error {
	const rounds = 5
	script := strings.Replace(strings.Replace(deduplicate, "concat('user-', id)", "id % 5000", 1), "maxFilesPerTrigger '1'", "maxFilesPerTrigger '1', maxFileAge '1h'", 1)
	files, start := 50_000/rounds / *shrink, time.Now().Add(-100*time.Hour)
	for round := range rounds {
		if err := os.RemoveAll(filepath.Join(dir, "in")); err != nil {
			return err
		}
		for f := round * files; f < (round+1)*files; f++ {
			modified := start.Add(time.Duration(f) * time.Second)
			err := addFile(dir, f, 10, func(i int) int { return f + i })
			if err = cmp.Or(err, os.Chtimes(filepath.Join(dir, "in", fmt.Sprintf("%06d", f)), modified, modified)); err != nil {
				return err
			}
		}
		o, err := run(dir, "1g", script+"SELECT count(*) FROM firsts")
		if err = cmp.Or(err, o.want(min((round+1)*files+9, 5000))); err != nil {
			return err
		}
		fmt.Printf("batches up to %d: started in %v, a batch takes %v (median), peak %d MiB\n",
			(round+1)*files, o.ready.Round(time.Millisecond), o.medianBatch(), o.peakMiB)
	}
	return nil
}
