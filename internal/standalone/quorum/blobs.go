package quorum

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/standalone"
	"github.com/gnista-io/gnista/internal/standalone/ledger"
	"github.com/gnista-io/gnista/rpc"
)

const (
	// blobGrace keeps a blob that no application names: its submission may be under way.
	blobGrace = time.Hour
	// tendSpacing is how soon a member that was away fetches the blobs that it has missed.
	tendSpacing = 2 * time.Second
	// copyPatience is what a member may take to fetch all that it is asked to.
	copyPatience = 2 * time.Minute
)

// A blobStore is a folder of files that are named by their SHA-256 sums.
type blobStore struct {
	dir   string
	limit int64
	size  atomic.Int64 // as of the last sweep, and what has come since
}

func openBlobs(dir string, limit int64) (*blobStore, error) {
	b := &blobStore{dir: dir, limit: limit}
	b.sweep(func(string) bool { return true })
	return b, os.MkdirAll(dir, 0o700)
}

// claim reports whether a blob is there, and if so starts its grace anew.
func (b *blobStore) claim(sum string) bool {
	return os.Chtimes(filepath.Join(b.dir, sum), time.Now(), time.Now()) == nil
}

func (b *blobStore) put(sum string, blob []byte) error {
	if err := standalone.WriteFile(filepath.Join(b.dir, sum), blob); err != nil {
		return err
	}
	b.size.Add(int64(len(blob)))
	return nil
}

// get removes a blob that has rotted, so that it is fetched again.
func (b *blobStore) get(sum string) ([]byte, error) {
	path := filepath.Join(b.dir, sum)
	blob, err := os.ReadFile(path)
	if err == nil && standalone.Sum(blob) != sum {
		return nil, errors.Join(standalone.ErrNoBlob, os.Remove(path))
	}
	return blob, err
}

func (b *blobStore) sweep(needed func(sum string) bool) {
	entries, _ := os.ReadDir(b.dir)
	var size int64
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && (needed(entry.Name()) || time.Since(info.ModTime()) < blobGrace || os.Remove(filepath.Join(b.dir, entry.Name())) != nil) {
			size += info.Size()
		}
	}
	b.size.Store(size)
}

// PutBlob implements endpoint.Quorum.
func (m *Master) PutBlob(_ context.Context, p endpoint.PutBlob) (bool, error) {
	if err := ledger.CheckBlobs(p.Sum); err != nil {
		return false, err
	}
	switch stored := m.blobs.claim(p.Sum); {
	case stored || len(p.Data) == 0:
		return stored, nil
	case len(p.Data) > standalone.MaxBlobBytes || standalone.Sum(p.Data) != p.Sum:
		return false, errors.New("a blob is too large, or does not match its sum")
	case m.blobs.size.Load()+int64(len(p.Data)) > m.blobs.limit:
		return false, fmt.Errorf("the master's store of submitted files is full: raise %s, or kill applications; their files go within an hour", conf.BlobStoreSize.Key)
	}
	return true, m.blobs.put(p.Sum, p.Data)
}

// GetBlob implements endpoint.Quorum.
func (m *Master) GetBlob(g endpoint.GetBlob, w io.Writer) error {
	if err := ledger.CheckBlobs(g.Sum); err != nil {
		return err
	}
	blob, err := m.blobs.get(g.Sum)
	if err == nil {
		_, err = w.Write(blob)
	}
	return err
}

// CopyBlobs implements endpoint.Quorum.
func (m *Master) CopyBlobs(ctx context.Context, c endpoint.CopyBlobs) (bool, error) {
	if err := ledger.CheckBlobs(c.Sums...); err != nil {
		return false, err
	}
	l := m.FindLeader(rpc.Address{})
	var others []rpc.Address
	for _, member := range slices.Concat([]string{c.From, l.Leader}, l.Members) {
		if address, err := standalone.ParseAddress(member); err == nil && member != m.self && !slices.Contains(others, address) {
			others = append(others, address)
		}
	}
	for _, sum := range c.Sums {
		if m.blobs.claim(sum) {
			continue
		}
		blob, err := standalone.FetchBlob(ctx, m.env, others, sum)
		if err == nil {
			err = m.blobs.put(sum, blob)
		}
		if err != nil {
			return false, err
		}
	}
	return true, nil
}

// spread returns once most of some members have all the blobs. The others go on fetching.
func (m *Master) spread(ctx context.Context, sums, members []string) error {
	results := make(chan error, len(members))
	for _, member := range members {
		go func() { // ends with the master at the latest
			address, err := standalone.ParseAddress(member)
			ref := m.env.Ref(address, endpoint.Master)
			if err == nil {
				_, err = standalone.AskOnce[endpoint.Leadership](ctx, m.env, ref, peerPatience, endpoint.FindLeader{})
			}
			if err == nil {
				copying, cancel := context.WithTimeout(ctx, copyPatience)
				defer cancel()
				_, err = rpc.Ask[bool](copying, ref, endpoint.CopyBlobs{Sums: sums, From: m.self})
			}
			results <- err
		}()
	}
	var errs []error
	for done := 0; 2*done <= len(members); {
		if 2*len(errs) >= len(members) {
			return errors.Join(append(errs, errors.New("too few masters have the submitted files"))...)
		}
		if err := <-results; err != nil {
			errs = append(errs, err)
		} else {
			done++
		}
	}
	return nil
}

// tendBlobs fetches the blobs that the ledger names, and removes the others.
func (m *Master) tendBlobs() {
	for standalone.Sleep(m.ctx, tendSpacing) {
		if !m.caughtUp() {
			continue
		}
		needed := read(m, (*ledger.State).Blobs)
		for _, sum := range needed {
			if _, err := os.Stat(filepath.Join(m.blobs.dir, sum)); err != nil {
				_, _ = m.CopyBlobs(m.ctx, endpoint.CopyBlobs{Sums: []string{sum}}) // tried again next time
			}
		}
		m.blobs.sweep(func(sum string) bool {
			_, found := slices.BinarySearch(needed, sum)
			return found
		})
	}
}

// caughtUp keeps a master that has just started, and not yet replayed its log, from taking blobs for unused.
func (m *Master) caughtUp() bool {
	leader, _ := m.raft.LeaderWithID()
	last := m.raft.LastIndex()
	return leader != "" && last > 0 && m.raft.AppliedIndex() >= last && m.raft.Stats()["fsm_pending"] == "0"
}
