// Package rpc connects named endpoints within and between processes, on the model of Spark's RpcEnv.
//
// An [Env] holds endpoints. A [Ref] names one, wherever it is, and is the way to [Ref.Send] it a
// message, to [Ask] it for a reply or to [Ref.Open] a stream of bytes from it. Within an Env a
// message is handed over as it is; between Envs it travels as MessagePack over yamux, authenticated
// and encrypted if the settings say so.
//
// Invariants: an endpoint receives each sender's messages at most once and in the order in which
// they were sent. Nothing is dispatched before the handshake has succeeded. Every queue is bounded,
// and a full one delays only those who write to it.
package rpc

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"time"
)

// closeLinger is how long Close waits for queued messages to reach peers that may be dead.
const closeLinger = time.Second

// Config describes an Env. The zero value is a client with Spark's default settings.
type Config struct {
	// Name labels the Env's log lines and metrics.
	Name string
	// Listen makes the Env accept connections. Without it, the Env's endpoints are reached only
	// through refs that it sends to its peers, over the connections that it opened.
	Listen bool
	// Host is the name under which peers reach the Env; 127.0.0.1 if empty.
	Host string
	// BindAddress is the address to listen on; Host if empty.
	BindAddress string
	// Port is the port to listen on; 0 takes a free one.
	Port int
	// Settings holds spark.rpc.*, spark.network.* and spark.authenticate* by key. Others are ignored.
	Settings map[string]string
	// Logger receives refusals and the errors of one-way messages; slog.Default() if nil.
	Logger *slog.Logger
	// Dial opens connections; plain TCP if nil.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Env hosts endpoints and connects them to those of other Envs. It is safe for concurrent use.
type Env struct {
	settings
	address  Address // zero unless the Env listens
	log      *slog.Logger
	dialer   func(ctx context.Context, network, address string) (net.Conn, error)
	metrics  *metrics
	listener *listener

	handlers, serverIO, clientIO gate

	ctx        context.Context // ends with Close
	cancel     context.CancelFunc
	goroutines sync.WaitGroup
	closeOnce  sync.Once

	mu      sync.RWMutex
	closing bool
	inboxes map[string]*inbox
	conns   map[*conn]struct{}
	dials   map[route]*dial
}

// NewEnv starts an Env. Unless it listens, it opens no socket until it has something to send.
func NewEnv(cfg Config) (*Env, error) {
	s, err := readSettings(cfg.Settings)
	if err != nil {
		return nil, err
	}
	name := cmp.Or(cfg.Name, "rpc")
	e := &Env{
		settings: s,
		log:      cmp.Or(cfg.Logger, slog.Default()).With("env", name),
		dialer:   cfg.Dial,
		handlers: make(gate, s.dispatcherThreads),
		serverIO: make(gate, s.serverThreads),
		clientIO: make(gate, s.clientThreads),
		inboxes:  map[string]*inbox{},
		conns:    map[*conn]struct{}{},
		dials:    map[route]*dial{},
	}
	if e.dialer == nil {
		e.dialer = new(net.Dialer).DialContext
	}
	e.metrics = newMetrics(e, name)
	e.ctx, e.cancel = context.WithCancel(context.Background())
	if _, err = e.Register(verifierName, e.verifier()); err == nil && cfg.Listen {
		err = e.listen(cfg)
	}
	if err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

// Address returns where the Env listens, or the zero Address if it does not.
func (e *Env) Address() Address { return e.address }

// Register starts an endpoint under a name that no other endpoint of the Env has.
func (e *Env) Register(name string, endpoint Endpoint) (Ref, error) {
	if err := checkName(name); err != nil {
		return Ref{}, err
	}
	in, err := newInbox(e, name, endpoint)
	if err != nil {
		return Ref{}, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closing {
		return Ref{}, ErrClosed
	}
	if e.inboxes[name] != nil {
		return Ref{}, fmt.Errorf("an endpoint named %s is already registered; stop it or choose another name", name)
	}
	e.inboxes[name] = in
	e.goroutines.Go(in.run)
	return e.Ref(e.address, name), nil
}

// Stop unregisters an endpoint, which handles what is in its inbox and then gets OnStop.
// Stop does not wait for that, so a handler may call it.
func (e *Env) Stop(name string) {
	e.mu.Lock()
	in := e.inboxes[name]
	delete(e.inboxes, name)
	e.mu.Unlock()
	if in != nil {
		in.stop()
	}
}

// Disconnect closes the connections to and from a peer, failing the asks and streams on them.
func (e *Env) Disconnect(peer Address) {
	e.mu.RLock()
	for r, d := range e.dials {
		if r.to == peer {
			d.cancel()
		}
	}
	e.mu.RUnlock()
	for _, c := range e.connections() {
		if c.peer == peer {
			c.close(errorf(ErrDisconnected, "the connection with %s was closed on purpose", peer))
		}
	}
}

// Close stops every endpoint, gives queued messages a second to leave, closes all connections and
// waits for the Env's goroutines. The context of running handlers ends. No handler may call Close.
func (e *Env) Close() error {
	e.closeOnce.Do(func() {
		e.mu.Lock()
		e.closing = true
		e.mu.Unlock()
		if e.listener != nil {
			e.listener.close()
		}
		linger, stop := context.WithTimeout(context.Background(), closeLinger)
		defer stop()
		inboxes := e.allInboxes()
		for _, in := range inboxes {
			e.Stop(in.name)
		}
		e.cancel()
		for _, in := range inboxes {
			select {
			case <-in.finished:
			case <-linger.Done():
			}
		}
		var flushes sync.WaitGroup
		for _, c := range e.connections() {
			flushes.Go(func() {
				c.flush(linger)
				c.close(ErrClosed)
			})
		}
		flushes.Wait()
		e.goroutines.Wait()
	})
	return nil
}

// spawn runs f on a goroutine that Close waits for, unless the Env is closing.
func (e *Env) spawn(f func()) bool {
	e.mu.RLock()
	defer e.mu.RUnlock()
	if !e.closing {
		e.goroutines.Go(f)
	}
	return !e.closing
}

func (e *Env) inbox(name string) (*inbox, error) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	if in := e.inboxes[name]; in != nil {
		return in, nil
	}
	return nil, errorf(ErrNoEndpoint, "there is no endpoint named %q", name)
}

func (e *Env) allInboxes() []*inbox {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return slices.Collect(maps.Values(e.inboxes))
}

func (e *Env) connections() []*conn {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return slices.Collect(maps.Keys(e.conns))
}
