// Package standalone is how other processes deal with a cluster of masters and workers: finding
// the leader, packing a submission, and passing a launched process what it needs.
//
// Invariant: only masters, workers and clients hold the cluster's secret. What is submitted leaves
// the client sealed, and a launched process gets a secret that opens its own application alone.
package standalone

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/rpc"
)

const (
	// searchPause is the wait between rounds of asking who leads.
	searchPause = 50 * time.Millisecond
	// refreshSpacing is below the time between heartbeats, so that each is followed by a look at the members.
	refreshSpacing = 500 * time.Millisecond
	// probeTimeout is how long a master may take to say whether it leads before its connection is made anew.
	probeTimeout = 2 * time.Second
)

// Client talks to whichever master leads. It is safe for concurrent use.
type Client struct {
	Env   *rpc.Env
	Keys  Keys
	seeds []rpc.Address
	wait  time.Duration

	mu      sync.Mutex
	leader  rpc.Address // zero while unknown
	members []rpc.Address
	learned time.Time // when members was last set
	seenAs  string
	probing map[rpc.Address]bool
	failure map[rpc.Address]error // of each master's last probe
	found   chan struct{}         // closed and replaced when a leader has answered
}

// Dial returns a client with an Env of its own, which does not listen. It connects when it is first used.
func Dial(url string, c conf.Conf, log *slog.Logger) (*Client, error) {
	return NewClient(url, rpc.Config{Name: "client", Settings: c, Logger: log})
}

// NewClient starts an Env, and returns a client that uses it.
func NewClient(url string, config rpc.Config) (*Client, error) {
	seeds, err := ParseMasters(url)
	if err != nil {
		return nil, err
	}
	keys, err := NewKeys(config.Settings)
	if err != nil {
		return nil, err
	}
	env, err := rpc.NewEnv(config)
	if err != nil {
		return nil, err
	}
	return &Client{
		Env: env, Keys: keys, seeds: seeds, wait: conf.LeaderWait.Get(config.Settings),
		probing: map[rpc.Address]bool{}, failure: map[rpc.Address]error{}, found: make(chan struct{}),
	}, nil
}

// Close closes the client's Env.
func (c *Client) Close() error { return c.Env.Close() }

// Ask sends a message to the leader until it is answered or ctx ends, giving each try at most patience.
func Ask[R any](ctx context.Context, c *Client, patience time.Duration, message any) (R, error) {
	return ask[R](ctx, ctx, c, patience, message)
}

// Call is Ask that begins no further try once gnista.deploy.leaderWait has passed.
func Call[R any](ctx context.Context, c *Client, patience time.Duration, message any) (R, error) {
	search, cancel := context.WithTimeout(ctx, c.wait)
	defer cancel()
	return ask[R](ctx, search, c, patience, message)
}

func ask[R any](ctx, search context.Context, c *Client, patience time.Duration, message any) (reply R, err error) {
	var last error
	for {
		leader, err := c.findLeader(search)
		if err != nil && errors.Is(ctx.Err(), context.Canceled) { // the masters are not to blame
			return reply, fmt.Errorf("interrupted: %w", ctx.Err())
		} else if err != nil {
			return reply, errors.Join(err, last)
		}
		reply, err = AskOnce[R](ctx, c.Env, c.Env.Ref(leader, endpoint.Master), patience, message)
		if !Transient(err) {
			c.refresh(leader)
			return reply, err
		}
		last = err
		c.mu.Lock()
		if c.leader == leader {
			c.leader = rpc.Address{}
		}
		c.mu.Unlock()
		Sleep(ctx, searchPause)
	}
}

// AskOnce drops the connection if no answer comes within patience: after a partition, a new one
// works at once, while the old one waits out TCP's backoff.
func AskOnce[R any](ctx context.Context, env *rpc.Env, to rpc.Ref, patience time.Duration, message any) (R, error) {
	try, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	reply, err := rpc.Ask[R](try, to, message)
	if err != nil && try.Err() != nil && ctx.Err() == nil {
		env.Disconnect(to.Address())
		err = fmt.Errorf("%s did not answer within %v: %w", to.Address(), patience, rpc.ErrTimeout)
	}
	return reply, err
}

// Transient reports whether asking again, or another master, could help.
func Transient(err error) bool {
	return slices.ContainsFunc([]error{
		endpoint.ErrNotLeader, rpc.ErrDisconnected, rpc.ErrTimeout, rpc.ErrNoEndpoint, rpc.ErrRefused, rpc.ErrClosed, context.DeadlineExceeded, context.Canceled,
	}, func(class error) bool { return errors.Is(err, class) })
}

// Masters returns the masters that were named and those that they have told of, the leader first.
func (c *Client) Masters() []rpc.Address {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.masters()
}

func (c *Client) masters() (all []rpc.Address) {
	for _, address := range slices.Concat([]rpc.Address{c.leader}, c.seeds, c.members) {
		if address.Port != 0 && !slices.Contains(all, address) {
			all = append(all, address)
		}
	}
	return all
}

// SeenAs returns this process's host as the leader sees it.
func (c *Client) SeenAs() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.seenAs
}

// findLeader asks all masters at once, so that a silent one delays nothing.
func (c *Client) findLeader(ctx context.Context) (rpc.Address, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.leader.Port == 0 || ctx.Err() != nil {
		refused := !slices.ContainsFunc(c.masters(), func(at rpc.Address) bool { return !errors.Is(c.failure[at], rpc.ErrRefused) })
		if refused || ctx.Err() != nil {
			return rpc.Address{}, c.noLeader(refused)
		}
		for _, address := range c.masters() {
			c.startProbe(address)
		}
		found := c.found
		c.mu.Unlock()
		select {
		case <-found:
		case <-ctx.Done():
		case <-time.After(searchPause):
		}
		c.mu.Lock()
	}
	return c.leader, nil
}

// ErrRefused says that every master has refused the handshake.
var ErrRefused = errors.New("the masters refuse this process: give it their spark.authenticate, spark.network.crypto.enabled and secret")

func (c *Client) noLeader(refused bool) error {
	errs := []error{errors.New("no master leads: see that more than half of them run, and can reach each other")}
	if refused {
		errs[0] = ErrRefused
	}
	for _, address := range c.masters() {
		errs = append(errs, c.failure[address])
	}
	clear(c.failure)
	return errors.Join(errs...)
}

// refresh keeps up with the members, so that the client outlasts all those that it was told of.
func (c *Client) refresh(leader rpc.Address) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.learned) > refreshSpacing {
		c.startProbe(leader)
	}
}

// startProbe is called with c.mu held. The probe ends within probeTimeout, or with the Env.
func (c *Client) startProbe(address rpc.Address) {
	if !c.probing[address] {
		c.probing[address] = true
		go c.probe(address)
	}
}

func (c *Client) probe(address rpc.Address) {
	l, err := AskOnce[endpoint.Leadership](context.Background(), c.Env, c.Env.Ref(address, endpoint.Master), probeTimeout, endpoint.FindLeader{})
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.probing, address)
	if err == nil && !l.Leading {
		err = fmt.Errorf("%s does not lead", address)
	}
	if members, bad := ParseMasters(strings.Join(l.Members, ",")); bad == nil && (l.Leading || l.Leader != "") {
		c.members, c.learned = members, time.Now()
	}
	if c.failure[address] = err; err == nil {
		c.leader, c.seenAs = address, l.Asker
		close(c.found)
		c.found = make(chan struct{})
	}
}
