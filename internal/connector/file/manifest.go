package file

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/gnista-io/gnista/internal/storage"
)

const (
	manifestFolder = "_gnista"
	// recordsPerFolder keeps the listings short that find the last record.
	recordsPerFolder = 1000
	// recordsAtOnce are read side by side, for an object store's sake.
	recordsAtOnce = 32
	// maxSummaryFiles bounds the memory of summarizing. Records that name more are large enough to read one by one.
	maxSummaryFiles = 100_000
	// claimBatch is the batch of record 0, which claims the folder and lists what it held before.
	claimBatch = -1
)

// manifest is a streaming sink's log of what it has published: records numbered from 0 without a gap,
// each a line of JSON and a line with its CRC-32. Numbers are not batches, as those repeat after a rewind.
type manifest struct {
	fs  storage.FS
	dir string // the output folder
}

type record struct {
	versioned
	Owner      string  `json:"owner"`
	Generation int64   `json:"generation"`
	Batch      int64   `json:"batch"`
	Files      []entry `json:"files"` // relative to the output folder
}

func (m manifest) pathOf(number int64) string {
	return storage.Join(m.dir, manifestFolder, fmt.Sprintf("%08d/%011d", number/recordsPerFolder, number))
}

func checksumLine(body []byte) []byte { return fmt.Appendf(nil, "\n%08x\n", crc32.ChecksumIEEE(body)) }

// summaryOf returns the path of the record that has all files of a full folder.
func (m manifest) summaryOf(number int64) string {
	return storage.Join(m.dir, manifestFolder, fmt.Sprintf("%08d/summary", number/recordsPerFolder))
}

func (m manifest) put(ctx context.Context, path string, r record) error {
	body, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return m.fs.PutIfAbsent(ctx, path, append(body, checksumLine(body)...))
}

func (m manifest) get(ctx context.Context, path string) (r record, err error) {
	data, err := storage.ReadFile(ctx, m.fs, path)
	if err != nil {
		return r, err
	}
	body, _, _ := bytes.Cut(data, []byte("\n"))
	if !bytes.Equal(data[len(body):], checksumLine(body)) {
		return r, fmt.Errorf("the manifest record %s is damaged: its checksum does not match; restore it from a copy", path)
	}
	err = decode("the manifest record "+path, body, &r)
	return r, err
}

// summarize follows the record that fills a folder. A crash may leave the folder without a summary, which only slows its readers.
func (m manifest) summarize(ctx context.Context, last int64) error {
	records := make([]record, recordsPerFolder)
	var files atomic.Int64
	var reading errgroup.Group
	reading.SetLimit(recordsAtOnce)
	for i := 0; i < len(records) && files.Load() <= maxSummaryFiles; i++ {
		reading.Go(func() (err error) {
			records[i], err = m.get(ctx, m.pathOf(last+1-recordsPerFolder+int64(i)))
			files.Add(int64(len(records[i].Files)))
			return err
		})
	}
	if err := reading.Wait(); err != nil || files.Load() > maxSummaryFiles {
		return err
	}
	summary := records[recordsPerFolder-1]
	summary.Files = nil
	for _, r := range records {
		summary.Files = append(summary.Files, r.Files...)
	}
	return m.put(ctx, m.summaryOf(last), summary)
}

// last returns the number of the last record, or -1, and the files beside it that are half written.
func (m manifest) last(ctx context.Context) (_ int64, halfWritten []string, _ error) {
	folders, err := m.fs.List(ctx, storage.Join(m.dir, manifestFolder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, nil, err
	}
	for _, folder := range slices.Backward(folders) {
		if !folder.IsDir {
			continue
		}
		records, err := m.fs.List(ctx, folder.Path)
		if err != nil {
			return 0, nil, err
		}
		for _, r := range records {
			if strings.HasPrefix(path.Base(r.Path), storage.TemporaryPrefix) {
				halfWritten = append(halfWritten, r.Path)
			}
		}
		for _, r := range slices.Backward(records) {
			if number, err := strconv.ParseInt(path.Base(r.Path), 10, 64); err == nil {
				return number, halfWritten, nil
			}
		}
	}
	return -1, halfWritten, nil
}

// manifestReader reads each record once, however often it is asked for the files.
type manifestReader struct {
	manifest
	next  int64
	known int64 // records up to this one must exist
	files []entry
}

// followManifest returns nil for a folder without one.
func followManifest(ctx context.Context, m manifest) (*manifestReader, error) {
	last, _, err := m.last(ctx)
	if err != nil || last < 0 {
		return nil, err
	}
	return &manifestReader{manifest: m, known: last, files: []entry{}}, nil
}

func (m *manifestReader) published(ctx context.Context) ([]entry, error) {
	for {
		r, covered, err := m.getNext(ctx)
		if errors.Is(err, fs.ErrNotExist) {
			if m.next > m.known {
				return m.files, nil
			}
			return nil, fmt.Errorf("the manifest record %s is missing; restore it, or read the files without the manifest, as %s",
				m.pathOf(m.next), storage.Join(m.dir, "*"))
		}
		if err != nil {
			return nil, err
		}
		at := "the manifest record " + m.pathOf(m.next)
		for _, e := range r.Files {
			if err := checkInside(at, e.Path); err != nil {
				return nil, err
			}
			e.Path = storedPath(storage.Join(m.dir, string(e.Path)))
			m.files = append(m.files, e)
		}
		m.next += covered
	}
}

// getNext returns the next record, or a summary if one starts there, and how many records that stands for.
func (m *manifestReader) getNext(ctx context.Context) (r record, covered int64, err error) {
	if m.next%recordsPerFolder == 0 && m.next+recordsPerFolder-1 <= m.known {
		if r, err = m.get(ctx, m.summaryOf(m.next)); !errors.Is(err, fs.ErrNotExist) {
			return r, recordsPerFolder, err
		}
	}
	r, err = m.get(ctx, m.pathOf(m.next))
	return r, 1, err
}
