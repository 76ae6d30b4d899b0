// Package standalone is how other processes deal with a cluster of masters and workers: finding
// the leader, packing a submission, and passing a launched process what it needs.
//
// Invariant: only masters, workers and clients hold the cluster's secret. What is submitted leaves
// the client sealed, and a launched process gets a secret that opens its own application alone.
package standalone

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/rpc"
)

const (
	// Scheme begins the URL of a standalone cluster.
	Scheme = "spark://"
	// MaxMasters is well above the three or five of a quorum.
	MaxMasters = 15
	// searchPause is the wait between rounds of asking who leads.
	searchPause = 50 * time.Millisecond
	// refreshSpacing is below the time between heartbeats, so that each is followed by a look at the members.
	refreshSpacing = 500 * time.Millisecond
	// probeTimeout is how long a master may take to say whether it leads before its connection is made anew.
	probeTimeout = 2 * time.Second
)

// ParseAddress reads HOST:PORT, or a URL of one master.
func ParseAddress(text string) (rpc.Address, error) {
	_, address, err := rpc.ParseURI(Scheme + endpoint.Master + "@" + strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(text), Scheme), "/"))
	if err != nil {
		return address, fmt.Errorf("%q is not an address; use HOST:PORT", text)
	}
	return address, nil
}

// ParseMasters reads spark://HOST:PORT[,HOST:PORT...], in which the scheme may be left out or repeated.
func ParseMasters(url string) (masters []rpc.Address, err error) {
	for part := range strings.SplitSeq(url, ",") {
		address, err := ParseAddress(part)
		if err != nil || len(masters) == MaxMasters {
			return nil, fmt.Errorf("master %q is not understood; use spark://HOST:PORT[,HOST:PORT...], with at most %d masters", url, MaxMasters)
		}
		if !slices.Contains(masters, address) {
			masters = append(masters, address)
		}
	}
	return masters, nil
}

// Reachable returns the address of a server that listens on bind, in a process that others know as host.
func Reachable(bind, host string, port int) string {
	if port == 0 {
		return ""
	}
	if ip := net.ParseIP(bind); bind == "" {
		host = "127.0.0.1"
	} else if ip == nil || !ip.IsUnspecified() {
		host = bind
	}
	return rpc.Address{Host: host, Port: port}.String()
}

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

// Sleep waits, and reports whether ctx has lasted.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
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

// Signal leaves a token in a channel with room for one.
func Signal(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}

// BeatSpacing returns the time between heartbeats under a lease, which is 0 while it is not known.
func BeatSpacing(lease time.Duration) time.Duration {
	return min(cmp.Or(lease, time.Second)/10, time.Second)
}

// BeatPatience returns how long one master is waited for: a part of the lease, so that another can be tried within it.
func BeatPatience(lease time.Duration) time.Duration {
	return min(cmp.Or(lease/4, probeTimeout), probeTimeout)
}
