package sparkmeta

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"strconv"

	"github.com/gnista-io/gnista/internal/storage"
)

// Checkpoint is a checkpoint of Spark's.
type Checkpoint struct {
	// Committed is the last batch that Spark finished. Planned is the same, or the one that it had begun.
	Committed, Planned int64
	// Operators counts the stateful ones.
	Operators int

	fs  storage.FS
	dir string
}

// Position is how far a query's sources have read. Gnista's checkpoints store it.
type Position struct {
	Files map[string]int64           `json:"files,omitempty"` // when each was modified, in milliseconds
	Kafka map[string]map[int32]int64 `json:"kafka,omitempty"` // the next offset, by topic and partition
}

// Watermarks are those of a batch and of the one after it, in milliseconds.
type Watermarks struct {
	Batch int64 `json:"batchWatermarkMs"`
	Next  int64 `json:"nextBatchWatermarkMs"`
}

func (c *Checkpoint) log(names ...string) Log { return Log{c.fs, storage.Join(c.dir, names...)} }

// OpenCheckpoint finds where Spark stopped.
func OpenCheckpoint(ctx context.Context, files storage.FS, dir string) (c *Checkpoint, err error) {
	c = &Checkpoint{fs: files, dir: dir}
	if c.Committed, _, err = c.log("commits").Span(ctx); err != nil {
		return nil, err
	}
	if c.Planned, _, err = c.log("offsets").Span(ctx); err != nil {
		return nil, err
	}
	switch {
	case c.Planned < 0:
		return nil, fmt.Errorf("[PATH_NOT_FOUND] %s holds no checkpoint of Spark's: give the checkpointLocation of its query, which has the folder offsets", dir)
	case c.Committed < 0:
		return nil, fmt.Errorf("no batch has been committed in %s: let Spark finish one first", dir)
	case c.Planned != c.Committed && c.Planned != c.Committed+1:
		return nil, fmt.Errorf("%s has batch %d planned and batch %d committed, which do not fit: let Spark run with the trigger availableNow first", dir, c.Planned, c.Committed)
	}
	state, err := files.List(ctx, storage.Join(dir, "state"))
	for _, operator := range state {
		if _, err := strconv.Atoi(path.Base(operator.Path)); err == nil {
			c.Operators++
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return c, err
}

// After returns where the sources and the watermark stand after a batch.
func (c *Checkpoint) After(ctx context.Context, batch int64) (p Position, w Watermarks, err error) {
	p = Position{Kafka: map[string]map[int32]int64{}}
	var files []map[string]int64
	source := -2
	err = c.log("offsets").Read(ctx, batch, false, func(line []byte) error {
		if source++; source < 0 {
			return json.Unmarshal(line, &w)
		}
		var offset struct{ LogOffset *int64 }
		if json.Unmarshal(line, &offset) != nil || offset.LogOffset == nil {
			return p.addKafka(line)
		}
		own, err := c.filesOf(ctx, source, *offset.LogOffset)
		files = append(files, own)
		return err
	})
	if err == nil {
		p.Files, err = join(files)
	}
	if err == nil && source < 0 {
		err = fmt.Errorf("%s names no source in batch %d", c.dir, batch)
	}
	if w.Next = w.Batch; err == nil && batch <= c.Committed {
		err = c.log("commits").Read(ctx, batch, false, func(line []byte) error { return json.Unmarshal(line, &w) })
	}
	return p, w, err
}

var errUneven = errors.New("two sources have read the same input to different points: let Spark run with the trigger availableNow first")

func (p Position) addKafka(offset []byte) error {
	var topics map[string]map[int32]int64
	switch {
	case string(offset) == "-": // a source of any kind that has had no input
		return nil
	case json.Unmarshal(offset, &topics) != nil || topics == nil:
		return fmt.Errorf("the offset %.100q is neither of files nor of Kafka, and only those can be taken over", offset)
	}
	for topic, partitions := range topics {
		if p.Kafka[topic] == nil {
			p.Kafka[topic] = map[int32]int64{}
		}
		for number, next := range partitions {
			if other, known := p.Kafka[topic][number]; known && other != next {
				return errUneven
			} else if number < 0 || next < 0 {
				return fmt.Errorf("partition %d of %s has the offset %d", number, topic, next)
			}
			p.Kafka[topic][number] = next
		}
	}
	return nil
}

// filesOf reads a source's own log up to an entry. The log may go on, with files that no batch has read.
func (c *Checkpoint) filesOf(ctx context.Context, source int, upTo int64) (map[string]int64, error) {
	log, own := c.log("sources", strconv.Itoa(source)), map[string]int64{}
	_, compact, err := log.Span(ctx)
	for entry := max(compact, 0); entry <= max(upTo, compact) && err == nil; entry++ {
		err = log.Read(ctx, entry, entry == compact, func(line []byte) error {
			f, err := ParseFile(line)
			if err == nil && f.BatchID <= upTo {
				own[storage.Absolute(f.Path)] = f.Timestamp
			}
			return err
		})
	}
	return own, err
}

// join refuses files that are partly those of another source, since they could not be told apart again.
func join(sources []map[string]int64) (map[string]int64, error) {
	all, owner := map[string]int64{}, map[string]int{}
	for i, own := range sources {
		twin := -1
		for name, modified := range own {
			if other, known := owner[name]; known && other != twin {
				if twin = other; !maps.Equal(own, sources[other]) {
					return nil, errUneven
				}
			}
			all[name], owner[name] = modified, i
		}
	}
	return all, nil
}
