package worker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/standalone/ledger"
)

const (
	// maxPartBytes is the most of a log in one answer.
	maxPartBytes = 256 << 10
	// maxComplaintBytes is what is kept of a line, in case it is the one that says why a process failed.
	maxComplaintBytes = 800
)

// complaint matches the lines in which Gnista, Go and Python say why they stop.
var complaint = regexp.MustCompile(`^(\[[A-Z][A-Z0-9_.]+\] |panic: |fatal error: |[\w.]+(Error|Exception): )|level=ERROR |"level":"ERROR"`)

// aside matches the lines that are routine, or only continue another.
var aside = regexp.MustCompile(`^(\s|time=|\{"time":|Run '.* --help')`)

// A rollingLog is one stream of a process, in files that are named by the offset at which they begin.
type rollingLog struct {
	dir, stream string
	fileBytes   int64
	retained    int
	log         *slog.Logger

	file          *os.File
	start, offset int64
	failed        bool
	line          []byte
	complaint     string // the last such line
	lastWords     string // the last line that is no aside, as that of log.Fatal
}

func (w *Worker) newLog(dir, stream string) *rollingLog {
	return &rollingLog{dir: dir, stream: stream, fileBytes: conf.LogFileSize.Get(w.Conf), retained: conf.LogFiles.Get(w.Conf), log: w.Logger}
}

func segmentPath(dir, stream string, start int64) string {
	return filepath.Join(dir, fmt.Sprintf("%s.%016d", stream, start))
}

// segments returns where a stream's files begin, in order.
func segments(dir, stream string) (starts []int64, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if start, err := strconv.ParseInt(strings.TrimPrefix(entry.Name(), stream+"."), 10, 64); err == nil {
			starts = append(starts, start)
		}
	}
	return starts, err
}

// Write never fails: a full disk costs lines of the log, and not the job.
func (l *rollingLog) Write(data []byte) (int, error) {
	if l.stream == "stderr" {
		l.scan(data)
	}
	if err := l.store(data); err != nil && !l.failed {
		l.failed = true
		l.log.Warn("a process's log has a gap", "error", err)
	}
	return len(data), nil
}

func (l *rollingLog) store(data []byte) error {
	for len(data) > 0 {
		if l.file == nil || l.offset-l.start >= l.fileBytes {
			if err := l.roll(); err != nil {
				return err
			}
		}
		n, err := l.file.Write(data[:min(int64(len(data)), l.fileBytes-(l.offset-l.start))])
		if data, l.offset = data[n:], l.offset+int64(n); err != nil {
			return err
		}
	}
	return nil
}

func (l *rollingLog) roll() (err error) {
	l.Close()
	starts, _ := segments(l.dir, l.stream)
	for _, start := range starts[:max(0, len(starts)-l.retained)] {
		os.Remove(segmentPath(l.dir, l.stream, start))
	}
	l.start = l.offset
	l.file, err = os.OpenFile(segmentPath(l.dir, l.stream, l.start), os.O_WRONLY|os.O_CREATE, 0o600)
	return err
}

func (l *rollingLog) scan(data []byte) {
	for part := range bytes.Lines(data) {
		l.line = append(l.line, part[:min(len(part), maxComplaintBytes-len(l.line))]...)
		if bytes.HasSuffix(part, []byte("\n")) {
			if complaint.Match(l.line) {
				l.complaint = string(bytes.TrimSpace(l.line))
			} else if !aside.Match(l.line) {
				l.lastWords = string(bytes.TrimSpace(l.line))
			}
			l.line = l.line[:0]
		}
	}
}

// cause returns the line that most likely says why the process failed.
func (l *rollingLog) cause() string {
	line := cmp.Or(l.complaint, l.lastWords)
	if _, message, found := strings.Cut(line, " level=ERROR "); found {
		return message
	}
	return line
}

func (l *rollingLog) Close() {
	if l.file != nil {
		l.file.Close()
	}
}

func (w *Worker) readLog(_ context.Context, r endpoint.ReadLog) (endpoint.LogPart, error) {
	id := r.Process
	if ledger.CheckID(id.Application) != nil || id.Kind != ledger.Driver && id.Kind != ledger.Executor || r.Stream != "stdout" && r.Stream != "stderr" {
		return endpoint.LogPart{}, errors.New("there is no such log")
	}
	return readPart(w.logDir(id), r.Stream, r.Offset)
}

// readPart gives nothing for a process that has not started, or whose logs have been cleaned away.
func readPart(dir, stream string, offset int64) (endpoint.LogPart, error) {
	starts, err := segments(dir, stream)
	for i, start := range starts {
		if i+1 < len(starts) && starts[i+1] <= offset {
			continue
		}
		var file *os.File
		if file, err = os.Open(segmentPath(dir, stream, start)); err != nil {
			continue // rotation has just removed it
		}
		defer file.Close()
		offset = max(offset, start)
		data, err := io.ReadAll(io.NewSectionReader(file, offset-start, maxPartBytes))
		return endpoint.LogPart{Offset: offset, Data: data}, err
	}
	if errors.Is(err, os.ErrNotExist) {
		err = nil
	}
	return endpoint.LogPart{Offset: offset}, err
}
