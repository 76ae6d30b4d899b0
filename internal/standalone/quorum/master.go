// Package quorum is a master: a member of the Raft group that keeps the cluster's ledger.
//
// Invariant: what a master has acknowledged is on a majority of the members, files included. It
// renews a worker's lease only after a majority has confirmed that it still leads, and a new leader
// waits out a whole lease before it fences anyone, so no work is given away while it may still run.
package quorum

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/standalone"
	"github.com/gnista-io/gnista/internal/standalone/ledger"
	"github.com/gnista-io/gnista/internal/ui"
	"github.com/gnista-io/gnista/rpc"
)

const (
	retainedSnapshots = 2
	// commitPatience is how long a command may wait for its place in the log.
	commitPatience = 10 * time.Second
)

// The stable store records which member a folder belongs to, and whether it began without peers.
var addressKey, aloneKey = []byte("gnista.address"), []byte("gnista.alone")

// Options describes a master.
type Options struct {
	Host, Bind string
	Port       int
	// Peers are the members with which a new quorum begins; none for a master on its own. A master
	// that is not among them waits to be added.
	Peers  []rpc.Address
	Dir    string
	UIPort int
	Conf   conf.Conf
	Logger *slog.Logger
}

// Master is a running master.
type Master struct {
	conf      conf.Conf
	log       *slog.Logger
	ctx       context.Context
	cancel    context.CancelCauseFunc
	env       *rpc.Env
	self      string
	raft      *raft.Raft
	transport *transport
	blobs     *blobStore
	ui        *ui.Server
	closers   []io.Closer
	loops     sync.WaitGroup
	news      chan struct{} // the ledger has changed
	elections atomic.Int64  // leaders seen
	replayed  atomic.Bool   // it has caught up once
	changing  sync.Mutex    // one change of members at a time

	mu    sync.Mutex
	state *ledger.State
	term  *term // nil unless this master leads and has caught up
}

// Start returns once the master listens. It need not have found the others by then.
func Start(o Options) (_ *Master, err error) {
	m := &Master{conf: o.Conf, log: o.Logger, state: &ledger.State{}, news: make(chan struct{}, 1)}
	m.ctx, m.cancel = context.WithCancelCause(context.Background())
	defer func() {
		if err != nil {
			m.Close()
		}
	}()
	if err := os.MkdirAll(o.Dir, 0o700); err != nil {
		return nil, err
	}
	store, err := raftboltdb.New(raftboltdb.Options{
		Path: filepath.Join(o.Dir, "raft.db"), BoltOptions: &bbolt.Options{Timeout: time.Second}, MsgpackUseNewTimeFormat: true,
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("another master uses %s: give each its own --data-dir", o.Dir)
	} else if err != nil {
		return nil, fmt.Errorf("open the log in %s: %w", o.Dir, err)
	}
	m.closers = append(m.closers, store)
	if m.blobs, err = openBlobs(filepath.Join(o.Dir, "blobs"), conf.BlobStoreSize.Get(o.Conf)); err != nil {
		return nil, err
	}
	m.env, err = rpc.NewEnv(rpc.Config{Name: "master", Listen: true, Host: o.Host, BindAddress: o.Bind, Port: o.Port, Settings: o.Conf, Logger: o.Logger})
	if err != nil {
		return nil, err
	}
	m.closers, m.self = append(m.closers, m.env), m.env.Address().String()
	if err := m.startRaft(o, store); err != nil {
		return nil, err
	}
	if _, err := m.env.Register(endpoint.Master, endpoint.NewMaster(m.ctx, m)); err != nil {
		return nil, err
	}
	if m.ui, err = ui.Start(m.uiOptions(o.UIPort)); err != nil {
		return nil, err
	}
	m.closers = append(m.closers, m.ui)
	m.loops.Go(m.followLeadership)
	m.loops.Go(m.tendBlobs)
	m.log.Info("the master listens", "url", m.URL(), "ui", "http://"+standalone.Reachable(conf.UIHost.Get(o.Conf), m.env.Address().Host, m.ui.Port()))
	return m, nil
}

func (m *Master) startRaft(o Options, store *raftboltdb.BoltStore) error {
	config := raft.DefaultConfig()
	timeout, entries := conf.ElectionTimeout.Get(o.Conf), uint64(conf.SnapshotEntries.Get(o.Conf))
	config.HeartbeatTimeout, config.ElectionTimeout, config.LeaderLeaseTimeout = timeout, timeout, timeout
	config.SnapshotThreshold, config.TrailingLogs, config.SnapshotInterval = entries, entries, 5*timeout
	config.LocalID, config.Logger, config.ShutdownOnRemove, config.BatchApplyCh = raft.ServerID(m.self), raftLogger(m.log), false, true
	snapshots, err := raft.NewFileSnapshotStoreWithLogger(o.Dir, retainedSnapshots, config.Logger)
	if err != nil {
		return err
	}
	known, err := raft.HasExistingState(store, store, snapshots)
	if err != nil {
		return err
	}
	if owner, _ := store.Get(addressKey); known && string(owner) != m.self {
		return fmt.Errorf("%s belongs to the master %s, and this is %s: keep --host and --port, or add a new member with an empty folder", o.Dir, owner, m.self)
	}
	if err := store.Set(addressKey, []byte(m.self)); err != nil {
		return err
	}
	m.transport = newTransport(m.ctx, m.env, max(4*timeout, time.Second))
	if !known {
		err := m.found(o.Peers, func(c raft.Configuration) error {
			return errors.Join(store.Set(aloneKey, strconv.AppendBool(nil, len(c.Servers) == 1)), raft.BootstrapCluster(config, store, store, snapshots, m.transport, c))
		})
		if err != nil {
			return err
		}
	}
	if m.raft, err = raft.NewRaft(config, machine{m}, store, store, snapshots, m.transport); err != nil {
		return fmt.Errorf("read the log in %s: %w", o.Dir, err)
	}
	if alone, _ := store.Get(aloneKey); string(alone) == "true" && len(m.members()) == 1 && len(o.Peers) > 1 { // it and its peers would each have a leader
		return fmt.Errorf("%s belongs to a master on its own, which --peers cannot change: start it without them and use `driver quorum add`, or empty the folder", o.Dir)
	}
	m.raft.RegisterObserver(raft.NewObserver(nil, false, func(o *raft.Observation) bool {
		if l, ok := o.Data.(raft.LeaderObservation); ok && l.LeaderID != "" {
			m.elections.Add(1)
			m.log.Info("a leader is elected", "leader", l.LeaderID)
		}
		return false
	}))
	return m.transport.serve(m.raft)
}

// found writes the first configuration, unless this master is not in it or the quorum has a leader already.
func (m *Master) found(peers []rpc.Address, bootstrap func(raft.Configuration) error) error {
	if len(peers) == 0 {
		peers = []rpc.Address{m.env.Address()}
	}
	var led atomic.Bool
	var asks sync.WaitGroup
	var founders raft.Configuration
	for _, peer := range peers {
		founders.Servers = append(founders.Servers, raft.Server{ID: raft.ServerID(peer.String()), Address: raft.ServerAddress(peer.String())})
		asks.Go(func() {
			if l, err := standalone.AskOnce[endpoint.Leadership](m.ctx, m.env, m.env.Ref(peer, endpoint.Master), time.Second, endpoint.FindLeader{}); err == nil && l.Leader != "" {
				led.Store(true)
			}
		})
	}
	if asks.Wait(); led.Load() {
		m.log.Info("waiting to hear from the leader; a master that is no member yet needs: driver quorum add " + m.self)
		return nil
	} else if !slices.Contains(peers, m.env.Address()) {
		m.log.Warn(m.self + " is not among its --peers, and none of them leads; to begin a quorum, spell --host and --port as --peers does; to join one, use: driver quorum add " + m.self)
		return nil
	}
	slices.SortFunc(founders.Servers, func(a, b raft.Server) int { return strings.Compare(string(a.ID), string(b.ID)) })
	return bootstrap(founders)
}

// URL is the master's own address as a --master.
func (m *Master) URL() string { return standalone.Scheme + m.self }

// Wait returns nil when ctx ends, or the reason for which the master cannot go on.
func (m *Master) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-m.ctx.Done():
		return context.Cause(m.ctx)
	}
}

// Close hands the leadership on, if it can, and stops the master.
func (m *Master) Close() error {
	if m.raft != nil && m.ctx.Err() == nil && m.raft.State() == raft.Leader && len(m.members()) > 1 {
		_ = m.raft.LeadershipTransfer().Error() // else there is an election
	}
	m.cancel(nil)
	var errs []error
	if m.raft != nil {
		errs = append(errs, m.raft.Shutdown().Error())
	}
	m.loops.Wait()
	for _, closer := range slices.Backward(m.closers) {
		errs = append(errs, closer.Close())
	}
	m.closers = nil
	return errors.Join(errs...)
}

// commit logs a command, and returns the ledger's verdict once it is applied here.
func (m *Master) commit(c ledger.Command) error {
	c.Time = ledger.At(time.Now())
	future := m.raft.Apply(ledger.Encode(&c), commitPatience)
	if err := m.await(future); err != nil {
		return err
	}
	verdict, _ := future.Response().(error)
	return verdict
}

// await gives up when the master stops, since Raft then leaves some futures unanswered.
func (m *Master) await(future raft.Future) error {
	done := make(chan error, 1)
	go func() { done <- future.Error() }()
	select {
	case err := <-done:
		if err != nil {
			return fmt.Errorf("%w: %w", endpoint.ErrNotLeader, err)
		}
		return nil
	case <-m.ctx.Done():
		return endpoint.ErrNotLeader
	}
}

// read calls f with the ledger held still.
func read[R any](m *Master, f func(*ledger.State) R) R {
	m.mu.Lock()
	defer m.mu.Unlock()
	return f(m.state)
}
