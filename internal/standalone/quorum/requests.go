package quorum

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/raft"

	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/internal/standalone"
	"github.com/gnista-io/gnista/internal/standalone/ledger"
	"github.com/gnista-io/gnista/rpc"
)

// peerPatience is how long a worker or another master may take to answer what needs no transfer.
const peerPatience = 3 * time.Second

// FindLeader implements endpoint.Quorum.
func (m *Master) FindLeader(from rpc.Address) endpoint.Leadership {
	leader, _ := m.raft.LeaderWithID()
	l := endpoint.Leadership{Self: m.self, Leader: string(leader), Asker: from.Host}
	l.Leading = l.Leader == m.self && read(m, func(*ledger.State) bool { return m.term != nil })
	for _, member := range m.members() {
		l.Members = append(l.Members, string(member.Address))
	}
	return l
}

// Submit implements endpoint.Quorum.
func (m *Master) Submit(ctx context.Context, s endpoint.Submit) (view ledger.ApplicationView, err error) {
	if _, err = m.leading(); err == nil {
		err = s.Spec.Check()
	}
	if err == nil {
		_, err = m.CopyBlobs(ctx, endpoint.CopyBlobs{Sums: s.Spec.Blobs})
	}
	if err != nil {
		return view, err
	}
	if err := m.spread(ctx, s.Spec.Blobs, m.voters()); err != nil {
		return view, fmt.Errorf("%w: %w", endpoint.ErrNotLeader, err)
	}
	if err := m.commit(ledger.Command{Submit: &s.Spec}); err != nil {
		return view, err
	}
	m.log.Info("accepted an application", "application", s.Spec.ID, "name", s.Spec.Name)
	return m.view(s.Spec.ID)
}

// EndApplication implements endpoint.Quorum.
func (m *Master) EndApplication(_ context.Context, e endpoint.EndApplication) (ledger.ApplicationView, error) {
	if err := m.commit(ledger.Command{End: &e.End}); err != nil {
		return ledger.ApplicationView{}, err
	}
	return m.view(e.End.Application)
}

func (m *Master) view(id string) (ledger.ApplicationView, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if a := m.state.Application(id); a != nil {
		return m.state.View(a), nil
	}
	return ledger.ApplicationView{}, ledger.Unknown(id)
}

// Describe implements endpoint.Quorum.
func (m *Master) Describe(_ context.Context, d endpoint.Describe) (ledger.Overview, error) {
	if _, err := m.leading(); err != nil {
		return ledger.Overview{}, err
	}
	if d.Application == "" {
		return m.overview(), nil
	}
	view, err := m.view(d.Application)
	return ledger.Overview{Applications: []ledger.ApplicationView{view}}, err
}

// overview is this master's own knowledge, which on a standby may be a moment old.
func (m *Master) overview() ledger.Overview {
	o := read(m, (*ledger.State).Overview)
	leader, _ := m.raft.LeaderWithID()
	o.Leader, o.Self = string(leader), m.self
	for _, member := range m.members() {
		silent, _ := m.transport.silent.Load(member.Address)
		o.Members = append(o.Members, ledger.MemberView{
			Address: string(member.Address), Leader: member.Address == leader, Voter: member.Suffrage == raft.Voter, Unreachable: o.Leader == m.self && silent == true,
		})
	}
	return o
}

// ReadLog implements endpoint.Quorum.
func (m *Master) ReadLog(ctx context.Context, r endpoint.ReadLog) (part endpoint.LogPart, err error) {
	address, err := standalone.ParseAddress(read(m, func(s *ledger.State) string {
		if a := s.Application(r.Process.Application); a != nil && a.Process(r.Process) != nil {
			if w := s.Worker(a.Process(r.Process).Worker); w != nil {
				return w.Address
			}
		}
		return ""
	}))
	if err != nil {
		return part, fmt.Errorf("the cluster no longer knows where %s ran", r.Process.Name())
	}
	if part, err = standalone.AskOnce[endpoint.LogPart](ctx, m.env, m.env.Ref(address, endpoint.Worker), peerPatience, r); err != nil {
		return part, errors.New("the log of " + r.Process.Name() + " is on the worker at " + address.String() + ": " + err.Error())
	}
	return part, nil
}
