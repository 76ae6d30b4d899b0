package file

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

// fileRange is what one batch reads.
type fileRange struct {
	versioned
	Files []entry `json:"files"`
}

// position is a stream's snapshot.
type position struct {
	versioned
	Floor     int64   `json:"floor"`
	Forgotten int64   `json:"forgotten"`
	Seen      []entry `json:"seen"`
}

type stream struct {
	lister
	maxFiles, maxBytes, maxAge int64 // the age in microseconds

	cleaner *cleaner

	seen        map[storedPath]entry
	floor       int64 // files modified before this are forgotten, and so cannot be told from new ones
	forgotten   int64
	hasUnlisted bool
	kept        int // len(seen) after the last pruning

	unread  []entry // from the last listing, in the order to read them
	bounded bool
	backlog int64

	warnedOld     int64
	warnedChanged map[storedPath]bool
}

func (c files) openStream(ctx context.Context, env connector.Env, described *plan.Table) (connector.Stream, error) {
	t, err := c.open(ctx, env, described)
	if err != nil {
		return nil, err
	}
	if t.options.Has("modifiedAfter") || t.options.Has("modifiedBefore") {
		return nil, option.Invalid("The options modifiedAfter and modifiedBefore are for batch queries. Filter a stream by _metadata.file_modification_time.")
	}
	s := &stream{lister: lister{table: t}, seen: map[storedPath]entry{}, floor: math.MinInt64, warnedChanged: map[storedPath]bool{}}
	maxBytes, _ := conf.ParseBytes(t.options.String("maxBytesPerTrigger"), conf.Byte)
	maxAge, _ := conf.ParseDuration(t.options.String("maxFileAge"), time.Millisecond)
	s.maxFiles, s.maxBytes = cmp.Or(t.options.Int("maxFilesPerTrigger"), math.MaxInt64), cmp.Or(maxBytes, math.MaxInt64)
	s.maxAge = maxAge.Microseconds()
	if t.options.Bool("latestFirst") && min(s.maxFiles, s.maxBytes) < math.MaxInt64 {
		s.maxAge = math.MaxInt64 / 2 // the old files are still to come
	}
	s.cleaner, err = t.newCleaner(ctx)
	return s, err
}

func (s *stream) Identity() string { return s.format.Name + ":" + s.path }

func (s *stream) Bound(ctx context.Context) error {
	s.bounded = true
	return s.refresh(ctx)
}

// isNew gives a file that was empty a second chance, as it may have been seen just as it was created.
func (s *stream) isNew(e entry) bool {
	before, seen := s.seen[e.Path]
	return e.Modified >= s.floor && (!seen || before.Size == 0 && e.Size > 0)
}

func (s *stream) refresh(ctx context.Context) error {
	found, err := s.list(ctx)
	if err == nil {
		err = s.checkCleanable()
	}
	if err != nil {
		return err
	}
	s.listImported(found)
	s.warnOfSkipped(found)
	s.unread = slices.DeleteFunc(found, func(e entry) bool { return !s.isNew(e) })
	slices.SortStableFunc(s.unread, func(a, b entry) int { return cmp.Compare(a.Modified, b.Modified) })
	if s.options.Bool("latestFirst") {
		slices.Reverse(s.unread)
	}
	return nil
}

func (s *stream) warnOfSkipped(found []entry) {
	var old int64
	for _, e := range found {
		before, seen := s.seen[e.Path]
		if !seen && e.Modified < s.floor {
			old++
		} else if seen && before.Size > 0 && before.Size != e.Size && !s.warnedChanged[e.Path] {
			s.warnedChanged[e.Path] = true
			s.config.Warn(string(e.Path), fmt.Sprintf("it had %d bytes when a batch took it and has %d now; a stream reads a file once, up to that size, "+
				"so write each under a hidden name and then rename it", before.Size, e.Size))
		}
	}
	if old -= s.forgotten; old > s.warnedOld {
		s.warnedOld = old
		s.config.Warn(s.path, fmt.Sprintf("at least %d files were never read, as they were modified before %s; touch them, and raise maxFileAge for later ones",
			old, time.UnixMicro(s.floor).UTC().Format(time.RFC3339)))
	}
}

// Next lists the folder only when the last listing cannot fill a batch, so a backlog costs one listing.
func (s *stream) Next(ctx context.Context, all bool) (connector.Range, error) {
	files, full := s.take(all)
	if !s.bounded && (!full || s.options.Bool("latestFirst")) {
		if err := s.refresh(ctx); err != nil {
			return nil, err
		}
		files, _ = s.take(all)
	}
	if s.backlog = int64(len(s.unread) - len(files)); len(files) == 0 {
		return nil, nil
	}
	return json.Marshal(fileRange{current, files})
}

func (s *stream) take(all bool) (files []entry, full bool) {
	for len(s.unread) > 0 && !s.isNew(s.unread[0]) {
		s.unread = s.unread[1:]
	}
	var bytes int64
	for _, e := range s.unread {
		if !s.isNew(e) {
			continue
		}
		if bytes += e.Size; !all && len(files) > 0 && (int64(len(files)) == s.maxFiles || bytes > s.maxBytes) {
			return files, true
		}
		files = append(files, e)
	}
	return files, false
}

func (s *stream) filesOf(r connector.Range) ([]entry, error) {
	var decoded fileRange
	err := decode("the checkpoint's list of files from "+s.path, r, &decoded)
	return decoded.Files, err
}

func (s *stream) Advance(r connector.Range) error {
	files, err := s.filesOf(r)
	if err != nil {
		return err
	}
	for _, e := range files {
		s.seen[e.Path], s.floor = e, max(s.floor, e.Modified-s.maxAge)
	}
	if len(s.seen) > 2*s.kept {
		s.forgetOld()
	}
	return nil
}

func (s *stream) forgetOld() {
	before := len(s.seen)
	maps.DeleteFunc(s.seen, func(_ storedPath, e entry) bool { return e.Modified < s.floor && e.Size != unlisted })
	s.kept = len(s.seen)
	s.forgotten += int64(before - s.kept)
}

func (s *stream) Splits(_ context.Context, r connector.Range, scan *plan.Scan, cores int) ([]connector.Split, error) {
	files, err := s.filesOf(r)
	if err != nil {
		return nil, err
	}
	return s.split(files, scan, cores)
}

func (s *stream) Backlog() (int64, string) { return s.backlog, "files" }
func (s *stream) Close() error             { return nil }

func (s *stream) Snapshot() ([]byte, error) {
	s.forgetOld()
	seen := slices.SortedFunc(maps.Values(s.seen), func(a, b entry) int { return cmp.Compare(a.Path, b.Path) })
	return json.Marshal(position{current, s.floor, s.forgotten, seen})
}

func (s *stream) Restore(snapshot []byte) error {
	var p position
	if err := decode("the checkpoint's list of files seen in "+s.path, snapshot, &p); err != nil {
		return err
	}
	s.floor, s.forgotten, s.kept, s.seen = p.Floor, p.Forgotten, len(p.Seen), make(map[storedPath]entry, len(p.Seen))
	for _, e := range p.Seen {
		s.seen[e.Path], s.hasUnlisted = e, s.hasUnlisted || e.Size == unlisted
	}
	return nil
}
