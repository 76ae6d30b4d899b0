// Package checkpoint keeps a streaming query's log of takeovers, batch plans and commits.
//
// Invariant: entry n is written once, by the one driver that finds n free, and a batch has
// happened exactly when its commit is in the log. A driver that has been taken over therefore
// fails at its next append, before anything of its batch shows.
//
// The folder holds:
//
//	identity       the checkpoint's id, and how keys are spread
//	imported       how far Spark had read, if the query was taken over
//	log/N          entry N
//	positions/N    the sources' positions after the commit that is entry N
//	floor/N        entries below N may be gone
//	state/ID/...   the runs of each store
package checkpoint

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/gnista-io/gnista/internal/state"
)

// Every file but the state's is one line of `gnista 1 CRC`, with the format's version and the
// CRC-32C of the rest, seeded with the version, in hexadecimal, and then one line of JSON.
const (
	formatVersion = 1
	headerFormat  = "gnista %d %08x\n"
)

var (
	// ErrDamaged means that a file is missing or is not what was written.
	ErrDamaged = errors.New("the checkpoint is damaged")
	// ErrFenced means that another driver has taken the checkpoint over.
	ErrFenced = errors.New("another driver has taken over the checkpoint")

	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// Identity is fixed when a checkpoint is made.
type Identity struct {
	ID        string  `json:"id"`
	KeyGroups int     `json:"keyGroups"`
	Hash      string  `json:"hash"`
	Origin    *Origin `json:"origin,omitempty"` // if it was imported
}

// entry has exactly one of its parts.
type entry struct {
	Takeover *takeover `json:"takeover,omitempty"`
	Plan     *Plan     `json:"plan,omitempty"`
	Commit   *Commit   `json:"commit,omitempty"`
	Rewind   *rewind   `json:"rewind,omitempty"`
}

// takeover starts an epoch, whose number is the entry's own.
type takeover struct {
	RunID string `json:"runId"`
}

// Plan says what a batch reads, so that running it again gives the same rows. Times are in microseconds.
type Plan struct {
	Batch          int64 `json:"batch"`
	Time           int64 `json:"time"`
	LateWatermark  int64 `json:"lateWatermark"`
	EvictWatermark int64 `json:"evictWatermark"`
	// Ranges has every source of the query; one with nothing new is null.
	Ranges map[string]*json.RawMessage `json:"ranges"`
}

// Commit names the state and output of a batch's winning attempts.
type Commit struct {
	Batch      int64                        `json:"batch"`
	Generation int64                        `json:"generation,omitempty"`
	Watermark  int64                        `json:"watermark"` // for the next batch
	Settings   map[string]string            `json:"settings,omitempty"`
	Stores     map[string]Store             `json:"stores,omitempty"`
	Pending    map[string][]json.RawMessage `json:"pending,omitempty"` // by output
}

// Store is an operator's state after a batch.
type Store struct {
	Operator int `json:"operator"` // counted from the top of the plan
	state.Schema
	state.Version
	Expiry *state.Expiry `json:"expiry,omitempty"`
}

// rewind undoes the batches after Keep.
type rewind struct {
	Keep       int64  `json:"keep"`
	Generation int64  `json:"generation,omitempty"`
	Replay     []Plan `json:"replay,omitempty"`
}

func checksum(version int, body []byte) uint32 {
	return crc32.Update(uint32(version), castagnoli, body)
}

func encode(value any) ([]byte, error) {
	body, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	body = append(body, '\n')
	return append(fmt.Appendf(nil, headerFormat, formatVersion, checksum(formatVersion, body)), body...), nil
}

func decode(path string, data []byte, value any) error {
	_, body, _ := bytes.Cut(data, []byte("\n"))
	var version int
	var sum uint32
	header := string(data[:len(data)-len(body)])
	if _, err := fmt.Sscanf(header, headerFormat, &version, &sum); err != nil || header != fmt.Sprintf(headerFormat, version, sum) {
		return fmt.Errorf("%w: %s is empty or has no header", ErrDamaged, path)
	}
	if sum != checksum(version, body) {
		return fmt.Errorf("%w: %s fails its checksum", ErrDamaged, path)
	}
	if version != formatVersion {
		return fmt.Errorf("%s has format version %d, and this Gnista reads version %d: use the release that wrote it", path, version, formatVersion)
	}
	if err := json.Unmarshal(body, value); err != nil {
		return fmt.Errorf("%w: %s: %w", ErrDamaged, path, err)
	}
	return nil
}
