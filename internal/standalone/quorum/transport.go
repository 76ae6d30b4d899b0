package quorum

import (
	"bytes"
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/internal/standalone"
	"github.com/gnista-io/gnista/rpc"
)

const (
	raftEndpoint = "Raft"
	// redeliverPause and redeliverFor shape the tries to bring entries to a member that is away.
	redeliverPause = 100 * time.Millisecond
	redeliverFor   = time.Minute
)

// installSnapshot carries a snapshot whole: the ledger's limits keep it within a message.
type installSnapshot struct {
	Request raft.InstallSnapshotRequest
	Data    []byte
}

// A transport carries Raft's messages as asks, so they are authenticated and encrypted as all others.
type transport struct {
	ctx       context.Context
	env       *rpc.Env
	patience  time.Duration
	inbox     chan raft.RPC
	heartbeat atomic.Pointer[func(raft.RPC)]
	raft      atomic.Pointer[raft.Raft]
	silent    sync.Map // by raft.ServerAddress, whether the last heartbeat went unanswered
}

func newTransport(ctx context.Context, env *rpc.Env, patience time.Duration) *transport {
	return &transport{ctx: ctx, env: env, patience: patience, inbox: make(chan raft.RPC)}
}

func (t *transport) serve(r *raft.Raft) error {
	t.raft.Store(r)
	_, err := t.env.Register(raftEndpoint, endpoint.NewRelay(t.ctx, t.receive,
		raft.AppendEntriesRequest{}, raft.RequestVoteRequest{}, raft.RequestPreVoteRequest{}, raft.TimeoutNowRequest{}, installSnapshot{}))
	return err
}

func (t *transport) receive(ctx context.Context, message any) (any, error) {
	answer := make(chan raft.RPCResponse, 1)
	call, inbox := raft.RPC{RespChan: answer}, t.inbox
	switch m := message.(type) {
	case raft.AppendEntriesRequest:
		call.Command = &m
		if quick := t.heartbeat.Load(); quick != nil && isHeartbeat(&m) {
			(*quick)(call) // not behind a write to the disk
			inbox = nil
		}
	case raft.RequestVoteRequest:
		call.Command = &m
	case raft.RequestPreVoteRequest:
		call.Command = &m
	case raft.TimeoutNowRequest:
		call.Command = &m
	case installSnapshot:
		call.Command, call.Reader = &m.Request, bytes.NewReader(m.Data)
	}
	for {
		select {
		case inbox <- call:
			inbox = nil
		case r := <-answer:
			return r.Response, r.Error
		case <-ctx.Done():
			return nil, rpc.ErrClosed
		}
	}
}

func isHeartbeat(m *raft.AppendEntriesRequest) bool {
	return m.PrevLogEntry == 0 && m.PrevLogTerm == 0 && len(m.Entries) == 0 && m.LeaderCommitIndex == 0
}

func ask[R any](t *transport, target raft.ServerAddress, patience time.Duration, message any, reply *R) error {
	address, err := standalone.ParseAddress(string(target))
	if err == nil {
		*reply, err = standalone.AskOnce[R](t.ctx, t.env, t.env.Ref(address, raftEndpoint), patience, message)
	}
	return err
}

// AppendEntries tries again by itself, since Raft's own backoff would leave a member that has returned without entries for ten seconds.
func (t *transport) AppendEntries(_ raft.ServerID, target raft.ServerAddress, m *raft.AppendEntriesRequest, reply *raft.AppendEntriesResponse) error {
	if isHeartbeat(m) {
		err := ask(t, target, t.patience, *m, reply)
		t.silent.Store(target, err != nil)
		return err
	}
	for start := time.Now(); ; {
		err := ask(t, target, commitPatience, *m, reply)
		r := t.raft.Load()
		if err == nil || r == nil || r.State() != raft.Leader || r.CurrentTerm() != m.Term || time.Since(start) > redeliverFor || !standalone.Sleep(t.ctx, redeliverPause) {
			return err
		}
	}
}

func (t *transport) RequestVote(_ raft.ServerID, target raft.ServerAddress, m *raft.RequestVoteRequest, reply *raft.RequestVoteResponse) error {
	return ask(t, target, t.patience, *m, reply)
}

func (t *transport) RequestPreVote(_ raft.ServerID, target raft.ServerAddress, m *raft.RequestPreVoteRequest, reply *raft.RequestPreVoteResponse) error {
	return ask(t, target, t.patience, *m, reply)
}

func (t *transport) TimeoutNow(_ raft.ServerID, target raft.ServerAddress, m *raft.TimeoutNowRequest, reply *raft.TimeoutNowResponse) error {
	return ask(t, target, t.patience, *m, reply)
}

func (t *transport) InstallSnapshot(_ raft.ServerID, target raft.ServerAddress, m *raft.InstallSnapshotRequest, reply *raft.InstallSnapshotResponse, r io.Reader) error {
	data, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	return ask(t, target, copyPatience, installSnapshot{*m, data}, reply)
}

func (t *transport) AppendEntriesPipeline(raft.ServerID, raft.ServerAddress) (raft.AppendPipeline, error) {
	return nil, raft.ErrPipelineReplicationNotSupported
}

func (t *transport) Consumer() <-chan raft.RPC { return t.inbox }

func (t *transport) LocalAddr() raft.ServerAddress {
	return raft.ServerAddress(t.env.Address().String())
}

func (t *transport) EncodePeer(_ raft.ServerID, address raft.ServerAddress) []byte {
	return []byte(address)
}

func (t *transport) DecodePeer(address []byte) raft.ServerAddress { return raft.ServerAddress(address) }

func (t *transport) SetHeartbeatHandler(handle func(raft.RPC)) {
	if handle != nil {
		t.heartbeat.Store(&handle)
	}
}
