package rpc

import (
	"cmp"
	"fmt"
	"runtime"
	"time"

	"github.com/gnista-io/gnista/internal/conf"
)

type settings struct {
	ask, lookup, connect, idle, handshake timeout

	maxMessageBytes int
	backlog         int

	serverThreads, clientThreads, dispatcherThreads int

	security
}

// security is what the two ends of a connection must agree on.
type security struct {
	secret  []byte // nil without authentication
	encrypt bool
	engine  byte
}

// A timeout knows the setting behind it, so that its error can name the fix.
type timeout struct {
	after  time.Duration
	key    string
	source string // the fallback that gave the value, or key
}

func readSettings(c conf.Conf) (settings, error) {
	if err := c.Check(); err != nil {
		return settings{}, err
	}
	read := func(s *conf.Setting[time.Duration]) timeout { return timeout{s.Get(c), s.Key, s.Source(c)} }
	cores := max(2, runtime.GOMAXPROCS(0))
	s := settings{
		ask:               read(conf.RPCAskTimeout),
		lookup:            read(conf.RPCLookupTimeout),
		connect:           read(conf.RPCConnectionCreationTimeout),
		idle:              read(conf.RPCConnectionTimeout),
		handshake:         read(conf.AuthTimeout),
		maxMessageBytes:   conf.RPCMessageMaxSize.Get(c) << 20,
		backlog:           conf.RPCBackLog.Get(c),
		serverThreads:     cmp.Or(conf.RPCServerThreads.Get(c), min(cores, 8)),
		clientThreads:     cmp.Or(conf.RPCClientThreads.Get(c), min(cores, 8)),
		dispatcherThreads: cmp.Or(conf.RPCDispatcherThreads.Get(c), cores),
		security:          security{encrypt: conf.NetworkCrypto.Get(c), engine: byte(conf.AuthEngineVersion.Get(c))},
	}
	if !conf.Authenticate.Get(c) {
		if s.encrypt {
			return s, fmt.Errorf("%s needs %s=true: without it anyone could sit in the middle", conf.NetworkCrypto.Key, conf.Authenticate.Key)
		}
		return s, nil
	}
	secret, err := conf.SharedSecret(c)
	if err == nil && secret == "" {
		err = fmt.Errorf("%s is on but there is no secret: set %s, %s or the variable %s",
			conf.Authenticate.Key, conf.AuthSecretFile.Key, conf.AuthSecret.Key, conf.SecretVariable)
	}
	s.secret = []byte(secret)
	return s, err
}

func (t timeout) String() string {
	if t.source != t.key {
		return fmt.Sprintf("%v; this timeout is controlled by %s, here taken from %s", t.after, t.key, t.source)
	}
	return fmt.Sprintf("%v; this timeout is controlled by %s", t.after, t.key)
}

// expired counts a timeout and returns its error, which reads "<what> within <the timeout>".
func (e *Env) expired(t timeout, what string) *Error {
	e.metrics.timeouts.WithLabelValues(t.key).Inc()
	return errorf(ErrTimeout, "%s within %s", what, t)
}
