package standalone

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/rpc"
)

const (
	// chunkBytes is the most of a file that one blob holds, so that a blob fits a message.
	chunkBytes = 4 << 20
	// MaxBlobBytes leaves room for the seal.
	MaxBlobBytes = chunkBytes + 64
	// transferPatience is what one blob may take to move.
	transferPatience = 10 * time.Second
)

func (c *Client) put(ctx context.Context, blob []byte) (string, error) {
	m := endpoint.PutBlob{Sum: Sum(blob)}
	stored, err := Call[bool](ctx, c, probeTimeout, m)
	if m.Data = blob; err == nil && !stored {
		_, err = Call[bool](ctx, c, transferPatience, m)
	}
	return m.Sum, err
}

// ErrNoBlob says that none of the masters that were asked has a blob.
var ErrNoBlob = &rpc.Error{Class: "BLOB_NOT_FOUND", Message: "a submitted file is on no master that answers"}

// FetchBlob returns a blob from the first master that has it whole. The next is asked as soon as
// one has failed or been slow for a moment.
func FetchBlob(ctx context.Context, env *rpc.Env, masters []rpc.Address, sum string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, transferPatience)
	defer cancel()
	results := make(chan []byte, len(masters))
	for asked, failed := 0, 0; failed < len(masters); {
		var slow <-chan time.Time
		if asked < len(masters) {
			go func(from rpc.Address) { results <- fetchFrom(ctx, env, from, sum) }(masters[asked])
			asked, slow = asked+1, time.After(probeTimeout/4)
		}
		select {
		case blob := <-results:
			if failed++; blob != nil {
				return blob, nil
			}
		case <-slow:
		}
	}
	return nil, fmt.Errorf("blob %s: %w", sum, ErrNoBlob)
}

func fetchFrom(ctx context.Context, env *rpc.Env, master rpc.Address, sum string) []byte {
	r, err := env.Ref(master, endpoint.Master).Open(ctx, endpoint.GetBlob{Sum: sum})
	if err != nil {
		return nil
	}
	defer r.Close()
	if blob, err := io.ReadAll(io.LimitReader(r, MaxBlobBytes)); err == nil && Sum(blob) == sum {
		return blob
	}
	return nil
}

// Fetch returns the content of a blob, and tries until ctx ends.
func (c *Client) Fetch(ctx context.Context, sum string) ([]byte, error) {
	for {
		blob, err := FetchBlob(ctx, c.Env, c.Masters(), sum)
		if err == nil {
			return c.Keys.Open(blob)
		}
		if !Sleep(ctx, 4*searchPause) {
			return nil, err
		}
	}
}
