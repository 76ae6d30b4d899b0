package endpoint

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/gnista-io/gnista/blockmanager"
	"github.com/gnista-io/gnista/rpc"
	"github.com/gnista-io/gnista/scheduler"
)

// maxBlockBytes is above any block that fits a machine twice, and stops a damaged size from being allocated.
const maxBlockBytes = 16 << 30

// Requests to a block server. The answer is one run of blocks for each attempt or name: every
// block as a uvarint of its size plus one and then its bytes, and a 0 after the last.
type (
	// FetchShuffle asks for one partition of the output of each attempt.
	FetchShuffle struct {
		Job       scheduler.JobID
		Partition int
		Attempts  []scheduler.AttemptID
	}
	// FetchBlock asks for a cached block.
	FetchBlock struct{ Name string }
)

// FetchResult returns the request for an attempt's indirect result. It is stored as the shuffle
// output of the negated attempt, so that it is freed with its job even if nobody fetches it.
func FetchResult(a scheduler.Attempt) FetchShuffle {
	return FetchShuffle{Job: a.Job, Attempts: []scheduler.AttemptID{-a.ID}}
}

// NewBlockServer returns the BlockManagerSlave that streams blocks to other processes.
func NewBlockServer(blocks *blockmanager.Manager) rpc.Endpoint {
	return rpc.Endpoint{
		Messages: []any{FetchShuffle{}, FetchBlock{}},
		Stream: func(_ context.Context, call *rpc.Call, w io.Writer) error {
			out := blockWriter{w: w}
			switch m := call.Message.(type) {
			case FetchBlock:
				return out.run(func(yield func(blockmanager.Block, error) bool) { yield(blocks.Get(m.Name)) })
			case FetchShuffle:
				for _, attempt := range m.Attempts {
					if err := out.run(blocks.ReadShuffle(int64(m.Job), int64(attempt), m.Partition)); err != nil {
						return err
					}
				}
				return nil
			}
			return rpc.ErrBadMessage
		},
	}
}

type blockWriter struct {
	w             io.Writer
	size, scratch []byte
}

func (w *blockWriter) run(blocks iter.Seq2[blockmanager.Block, error]) error {
	for b, err := range blocks {
		if err != nil {
			return err
		}
		data := blockmanager.Encode(b, &w.scratch)
		w.size = binary.AppendUvarint(w.size[:0], uint64(len(data))+1)
		if _, err := w.w.Write(w.size); err != nil {
			return err
		}
		if _, err := w.w.Write(data); err != nil {
			return err
		}
	}
	_, err := w.w.Write([]byte{0})
	return err
}

// BlockReader reads a block server's answer.
type BlockReader struct {
	io.Closer
	in *bufio.Reader
}

// OpenBlocks sends a FetchShuffle or a FetchBlock. The caller must close the reader.
func OpenBlocks(ctx context.Context, server rpc.Ref, request any) (*BlockReader, error) {
	stream, err := server.Open(ctx, request)
	if err != nil {
		return nil, err
	}
	return &BlockReader{stream, bufio.NewReaderSize(stream, 16)}, nil
}

// Run yields the next run of blocks. An error is its last.
func (r *BlockReader) Run(yield func(blockmanager.Block, error) bool) {
	for {
		b, err := r.next()
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if b == nil && err == nil || !yield(b, err) || err != nil {
			return
		}
	}
}

func (r *BlockReader) next() (blockmanager.Block, error) {
	size, err := binary.ReadUvarint(r.in)
	if err != nil || size == 0 {
		return nil, err
	}
	if size-1 > maxBlockBytes {
		return nil, fmt.Errorf("a block of %d bytes is over the limit of %d GiB", size-1, maxBlockBytes>>30)
	}
	data := make(blockmanager.Bytes, size-1)
	if _, err := io.ReadFull(r.in, data); err != nil {
		return nil, err
	}
	return data, nil
}

// FetchOne returns the single block that answers a request.
func FetchOne(ctx context.Context, server rpc.Ref, request any) ([]byte, error) {
	r, err := OpenBlocks(ctx, server, request)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	for b, err := range r.Run {
		data, _ := b.(blockmanager.Bytes)
		return data, err
	}
	return nil, blockmanager.ErrNotFound
}
