// Package sparkmeta reads the logs that Apache Spark keeps in checkpoints and output folders.
//
// Invariant: it changes nothing, and refuses what it does not understand rather than guess.
package sparkmeta

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/gnista-io/gnista/internal/storage"
)

const (
	// SinkFolder is the log of a file sink, in its output folder.
	SinkFolder    = "_spark_metadata"
	compactEnding = ".compact"
	// maxLineBytes holds the offsets of about a million Kafka partitions.
	maxLineBytes = 32 << 20
)

// Log is a folder with a file for each batch, named by its number. A compact one also repeats all batches before it.
type Log struct {
	FS  storage.FS
	Dir string
}

// Span returns the last batch and the last compact one. Each is -1 if there is none.
func (l Log) Span(ctx context.Context) (last, compact int64, err error) {
	batches, err := l.FS.List(ctx, l.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	last, compact = -1, -1
	for _, batch := range batches {
		name, isCompact := strings.CutSuffix(path.Base(batch.Path), compactEnding)
		if number, err := strconv.ParseInt(name, 10, 64); err == nil {
			if last = max(last, number); isCompact {
				compact = max(compact, number)
			}
		}
	}
	return last, compact, err
}

// Read visits the lines of a batch's file after its version.
func (l Log) Read(ctx context.Context, batch int64, compact bool, visit func(line []byte) error) error {
	at := storage.Join(l.Dir, strconv.FormatInt(batch, 10))
	if compact {
		at += compactEnding
	}
	file, err := l.FS.Open(ctx, at)
	if err == nil {
		defer file.Close()
		err = readLines(io.NewSectionReader(file, 0, file.Size()), visit)
	}
	if err != nil {
		return fmt.Errorf("read Spark's log %s: %w", at, err)
	}
	return nil
}

func readLines(text io.Reader, visit func(line []byte) error) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxLineBytes)
	if !lines.Scan() || lines.Text() != "v1" {
		return errors.Join(lines.Err(), errors.New("it does not start with the line v1"))
	}
	for number := 2; lines.Scan(); number++ {
		if err := visit(lines.Bytes()); err != nil {
			return errors.Join(lines.Err(), fmt.Errorf("line %d: %w", number, err))
		}
	}
	return lines.Err()
}

// File is a line of the log of a file source or a file sink. Times are in milliseconds.
type File struct {
	Path               string
	Timestamp, BatchID int64 // of a source

	Action                 string // of a sink
	Size, ModificationTime int64
	IsDir                  bool
}

// ParseFile also undoes the escapes in the path.
func ParseFile(line []byte) (f File, err error) {
	if err := json.Unmarshal(line, &f); err != nil {
		return f, err
	}
	f.Path, err = url.PathUnescape(f.Path)
	if name := path.Base(f.Path); err != nil || name == "." || name == ".." || name == "/" || f.Size < 0 {
		return f, errors.New("it names no file")
	}
	return f, nil
}
