package rpc

import (
	"cmp"
	"container/list"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/gnista-io/gnista/internal/conf"
)

const (
	// maxStrangers bounds the connections that are still in their handshake. Past it the oldest is
	// dropped, so that silent ones cannot lock out a peer that means to speak.
	maxStrangers = 2048
	// acceptPause is the wait after a failed accept, which mostly means that descriptors ran out.
	acceptPause = 50 * time.Millisecond
)

type listener struct {
	env    *Env
	socket *net.TCPListener

	mu        sync.Mutex
	strangers list.List // of net.Conn, the oldest first
	closed    bool
}

func (e *Env) listen(cfg Config) error {
	host := cmp.Or(cfg.Host, "127.0.0.1")
	bind := Address{cmp.Or(cfg.BindAddress, host), cfg.Port}
	if !validHost.MatchString(host) {
		return fmt.Errorf("%q is not a host name or an IP address", host)
	}
	socket, err := net.Listen("tcp", bind.String())
	if err != nil {
		return fmt.Errorf("%w; choose another address or port", err)
	}
	e.listener = &listener{env: e, socket: socket.(*net.TCPListener)}
	if err := setBacklog(e.listener.socket, e.backlog); err != nil {
		return fmt.Errorf("apply %s: %w", conf.RPCBackLog.Key, err)
	}
	bound := socket.Addr().(*net.TCPAddr)
	e.address = Address{host, bound.Port}
	e.warnIfOpen(bound)
	e.goroutines.Go(e.listener.run)
	return nil
}

func (e *Env) warnIfOpen(bound *net.TCPAddr) {
	if !bound.IP.IsLoopback() && e.secret == nil {
		e.log.Warn("listening beyond loopback without authentication: anyone who can reach this port can send it messages; set "+
			conf.Authenticate.Key+"=true", "address", bound)
	}
}

// setBacklog listens a second time, which changes the queue's length: package net has no option for it.
func setBacklog(socket *net.TCPListener, backlog int) error {
	raw, err := socket.SyscallConn()
	if err != nil || backlog <= 0 {
		return err
	}
	failed := raw.Control(func(fd uintptr) { err = syscall.Listen(int(fd), backlog) })
	return errors.Join(failed, err)
}

func (l *listener) run() {
	for {
		socket, err := l.socket.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			l.env.warn("cannot accept a connection", "error", err)
			time.Sleep(acceptPause)
			continue
		}
		place := l.admit(socket)
		l.env.goroutines.Go(func() { l.welcome(socket, place) })
	}
}

func (l *listener) admit(socket net.Conn) *list.Element {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		socket.Close()
	}
	if l.strangers.Len() == maxStrangers {
		l.strangers.Remove(l.strangers.Front()).(net.Conn).Close()
	}
	return l.strangers.PushBack(socket)
}

// welcome takes a stranger through the handshake and then serves it.
func (l *listener) welcome(socket net.Conn, place *list.Element) {
	e := l.env
	defer socket.Close()
	from := socket.RemoteAddr().(*net.TCPAddr)
	link := &link{env: e, socket: socket, peer: Address{from.IP.String(), from.Port}, io: e.serverIO}
	_ = socket.SetDeadline(time.Now().Add(e.handshake.after))
	bulk, err := link.answer()
	l.mu.Lock()
	l.strangers.Remove(place)
	closed := l.closed
	l.mu.Unlock()
	var c *conn
	if err == nil {
		_ = socket.SetDeadline(time.Time{})
		c, err = e.addConn(link, bulk, false)
	}
	switch left := errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET); {
	case err == nil:
		c.run()
	case closed, errors.Is(err, ErrClosed):
	case left && !link.heard.Load(): // a health check, which connects and says nothing
	default:
		e.refuseHandshake(link.peer, l.explain(err))
	}
}

func (l *listener) explain(err error) *refusal {
	if why, ok := errors.AsType[*refusal](err); ok {
		return why
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return refuse("timeout", "%v", l.env.expired(l.env.handshake, "no handshake"))
	case errors.Is(err, net.ErrClosed):
		return refuse("overload", "%d newer connections are in their handshake", maxStrangers)
	}
	return refuse("protocol", "the handshake broke off: %v", err)
}

func (l *listener) close() {
	l.socket.Close()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	for at := l.strangers.Front(); at != nil; at = at.Next() {
		at.Value.(net.Conn).Close()
	}
}
