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

	"github.com/gnista-io/gnista/internal/storage"
)

const (
	manifestFolder = "_gnista"
	// recordsPerFolder keeps the listings short that find the last record.
	recordsPerFolder = 1000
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

func (m manifest) put(ctx context.Context, number int64, r record) error {
	body, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return m.fs.PutIfAbsent(ctx, m.pathOf(number), append(body, checksumLine(body)...))
}

func (m manifest) get(ctx context.Context, number int64) (r record, err error) {
	data, err := storage.ReadFile(ctx, m.fs, m.pathOf(number))
	if err != nil {
		return r, err
	}
	body, _, _ := bytes.Cut(data, []byte("\n"))
	if !bytes.Equal(data[len(body):], checksumLine(body)) {
		return r, fmt.Errorf("the manifest record %s is damaged: its checksum does not match; restore it from a copy", m.pathOf(number))
	}
	err = decode("the manifest record "+m.pathOf(number), body, &r)
	return r, err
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
	for ; ; m.next++ {
		r, err := m.get(ctx, m.next)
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
	}
}
