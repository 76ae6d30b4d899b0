package quorum

import (
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/raft"

	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/internal/standalone"
	"github.com/gnista-io/gnista/internal/standalone/ledger"
)

// machine is the ledger as Raft sees it.
type machine struct{ *Master }

func (m machine) Apply(entry *raft.Log) any {
	c, err := ledger.Decode[ledger.Command](entry.Data)
	if err != nil {
		m.cancel(fmt.Errorf("entry %d: %w", entry.Index, err)) // to skip it would be to disagree with the others
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ctx.Err() != nil {
		return error(endpoint.ErrNotLeader)
	}
	standalone.Signal(m.news)
	return m.state.Apply(entry.Index, *c)
}

// StoreConfiguration lets Raft count a change of members as applied, without which no snapshot follows one.
func (machine) StoreConfiguration(uint64, raft.Configuration) {}

func (m machine) Snapshot() (raft.FSMSnapshot, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return snapshot(ledger.Encode(m.state)), m.ctx.Err() // a master that is stopping has skipped entries
}

func (m machine) Restore(r io.ReadCloser) error {
	data, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	state, err := ledger.Decode[ledger.State](data)
	if err == nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.state = state
	}
	return err
}

type snapshot []byte

func (s snapshot) Persist(sink raft.SnapshotSink) error {
	if _, err := sink.Write(s); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

func (snapshot) Release() {}
