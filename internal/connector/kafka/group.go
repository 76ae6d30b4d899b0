package kafka

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

const (
	// groupInterval spares the brokers a commit for each of many quick batches.
	groupInterval = time.Second
	// groupTimeout bounds one commit, and so what it can add to a query's end.
	groupTimeout = 3 * time.Second
)

// group tells a consumer group how far a stream has come, for lag monitors. No batch waits for it, or fails by it.
type group struct {
	config
	name          string
	newest        chan offsets
	closing, done chan struct{}
}

func (g *group) report(position offsets) {
	if g.newest == nil {
		g.newest, g.closing, g.done = make(chan offsets, 1), make(chan struct{}), make(chan struct{})
		go g.run(g.newest)
	}
	select {
	case <-g.newest:
	default:
	}
	g.newest <- position
}

func (g *group) run(newest <-chan offsets) {
	defer close(g.done)
	failing := false
	for position := range newest {
		err := g.commit(position)
		if err != nil && !failing {
			g.env.Logger.Warn("offsets were not committed to the consumer group, so lag monitors fall behind; the query is not affected", "group", g.name, "error", err)
		}
		failing = err != nil
		select {
		case <-time.After(groupInterval):
		case <-g.closing:
		}
	}
}

func (g *group) commit(position offsets) error {
	ctx, cancel := context.WithTimeout(context.Background(), groupTimeout)
	defer cancel()
	all := kadm.Offsets{}
	for p, at := range position {
		all.AddOffset(p.Topic, p.Number, at, -1)
	}
	if len(all) == 0 {
		return nil
	}
	return g.withClient(func(cl *client) error { return kadm.NewClient(cl.Client).CommitAllOffsets(ctx, g.name, all) })
}

// close waits for the last position to be sent.
func (g *group) close() {
	if g.newest != nil {
		close(g.newest)
		close(g.closing)
		<-g.done
		g.newest = nil
	}
}
