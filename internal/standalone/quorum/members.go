package quorum

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/standalone"
	"github.com/gnista-io/gnista/internal/standalone/ledger"
	"github.com/gnista-io/gnista/rpc"
)

func (m *Master) members() []raft.Server { return m.raft.GetConfiguration().Configuration().Servers }

func (m *Master) voters() (voters []string) {
	for _, member := range m.members() {
		if member.Suffrage == raft.Voter {
			voters = append(voters, string(member.Address))
		}
	}
	return voters
}

// ChangeMember implements endpoint.Quorum. It refuses a change after which no majority would answer.
func (m *Master) ChangeMember(ctx context.Context, c endpoint.ChangeMember) (o ledger.Overview, err error) {
	address, err := standalone.ParseAddress(c.Address)
	if err != nil {
		return o, err
	}
	m.changing.Lock()
	defer m.changing.Unlock()
	if _, err := m.leading(); err != nil {
		return o, err
	}
	if c.Remove {
		err = m.remove(ctx, address.String())
	} else {
		err = m.add(ctx, address)
	}
	return m.overview(), err
}

func (m *Master) add(ctx context.Context, address rpc.Address) error {
	name := address.String()
	if slices.Contains(m.voters(), name) {
		return nil
	}
	l, err := standalone.AskOnce[endpoint.Leadership](ctx, m.env, m.env.Ref(address, endpoint.Master), peerPatience, endpoint.FindLeader{})
	switch {
	case err != nil:
		return errors.New("start the master " + name + " first, with --peers naming the present members: " + err.Error())
	case l.Self != name:
		return fmt.Errorf("the master at %s calls itself %s: add it by that address", name, l.Self)
	case len(l.Members) > 0 && !slices.Contains(l.Members, m.self):
		return fmt.Errorf("%s belongs to another quorum: empty its folder, and start it with --peers naming the present members", name)
	case len(m.members()) >= standalone.MaxMasters:
		return fmt.Errorf("a quorum has at most %d members", standalone.MaxMasters)
	}
	if err := m.await(m.raft.AddNonvoter(raft.ServerID(name), raft.ServerAddress(name), 0, commitPatience)); err != nil {
		return err
	}
	if err := m.spread(ctx, read(m, (*ledger.State).Blobs), []string{name}); err != nil {
		return errors.New(name + " has joined without a vote; add it again when it can fetch the submitted files: " + err.Error())
	}
	standalone.Sleep(ctx, 2*standalone.BeatSpacing(conf.WorkerTimeout.Get(m.conf))) // for workers to hear of it, before it may be all that is left
	return m.await(m.raft.AddVoter(raft.ServerID(name), raft.ServerAddress(name), 0, commitPatience))
}

func (m *Master) remove(ctx context.Context, name string) error {
	if !slices.ContainsFunc(m.members(), func(s raft.Server) bool { return string(s.Address) == name }) {
		return nil
	}
	rest := slices.DeleteFunc(m.voters(), func(voter string) bool { return voter == name })
	if len(rest) == 0 {
		return errors.New("the last master cannot be removed: add another first")
	}
	if err := m.spread(ctx, read(m, (*ledger.State).Blobs), rest); err != nil {
		return errors.New("without " + name + " too few masters would answer; remove those that are down first: " + err.Error())
	}
	return m.await(m.raft.RemoveServer(raft.ServerID(name), 0, commitPatience))
}
