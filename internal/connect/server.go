// Package connect serves Spark Connect, so that PySpark programs run on Gnista's engine.
//
// Invariant: nothing of a request is ignored. What the server does not know or cannot do is an error
// that names it. Work belongs to a session and not to a connection, so it survives a break.
package connect

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/engine"
	"github.com/gnista-io/gnista/internal/session"
)

const (
	// maxCallsPerConnection leaves room for a client's threads, and for the releases that it sends in the background.
	maxCallsPerConnection = 1000
	// pingInterval is how long a silent connection goes unchecked. Its operations count as attached until it is found dead.
	pingInterval = time.Minute
)

// Options is what a server starts with.
type Options struct {
	Engine *engine.Engine
	Conf   conf.Conf // the server's settings, and those that each session starts with
	Logger *slog.Logger
}

// Server is a listening server.
type Server struct {
	engine *engine.Engine
	conf   conf.Conf // without the token
	logger *slog.Logger
	token  string
	global *session.Session // keeps the global temporary views

	address, localPort string
	endpoints          []*grpc.Server
	ctx                context.Context // ends at Close
	stop               context.CancelFunc
	running            sync.WaitGroup

	mu      sync.Mutex
	clients map[clientKey]*client
}

// Start listens, and serves in the background until Close.
func Start(options Options) (*Server, error) {
	s := &Server{engine: options.Engine, conf: maps.Clone(options.Conf), logger: options.Logger, clients: map[clientKey]*client{}}
	var err error
	if s.token, err = conf.SecretFrom(s.conf, conf.ConnectToken, conf.ConnectTokenFile); err != nil {
		return nil, err
	}
	s.token = cmp.Or(s.token, strings.TrimSpace(os.Getenv(conf.ConnectTokenVariable)))
	delete(s.conf, conf.ConnectToken.Key)
	s.global = session.New(s.engine, s.conf)
	s.ctx, s.stop = context.WithCancel(context.Background())
	if err := s.listen(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.running.Go(s.expire)
	return s, nil
}

func (s *Server) listen() error {
	secure, err := s.transportSecurity()
	if err != nil {
		return err
	}
	host := conf.ConnectAddress.Get(s.conf)
	at, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(host, strconv.Itoa(conf.ConnectPort.Get(s.conf))))
	if err != nil {
		return fmt.Errorf("%s: %w", conf.ConnectAddress.Key, err)
	}
	if !at.IP.IsLoopback() && s.token == "" {
		return fmt.Errorf("whoever reaches the server can run code, so listening on %q needs a token: set %s or %s",
			host, conf.ConnectTokenFile.Key, conf.ConnectToken.Key)
	}
	if !at.IP.IsLoopback() && secure == nil {
		s.logger.Warn("the token and all data cross the network in plain text", "set", conf.ConnectCertificate.Key)
	}
	if at, err = s.serve(at, secure...); err != nil {
		return fmt.Errorf("%w; choose another with %s", err, conf.ConnectPort.Key)
	}
	s.address = at.String()
	if loopback := net.IPv4(127, 0, 0, 1); secure != nil || !at.IP.Equal(loopback) && !at.IP.IsUnspecified() {
		if at, err = s.serve(&net.TCPAddr{IP: loopback}); err != nil { // for URL
			return err
		}
	}
	s.localPort = strconv.Itoa(at.Port)
	return nil
}

func (s *Server) transportSecurity() ([]grpc.ServerOption, error) {
	certificate, key := conf.ConnectCertificate.Get(s.conf), conf.ConnectKey.Get(s.conf)
	if certificate == "" && key == "" {
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(certificate, key)
	if err != nil {
		return nil, fmt.Errorf("TLS needs PEM files in both %s and %s: %w", conf.ConnectCertificate.Key, conf.ConnectKey.Key, err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	return []grpc.ServerOption{grpc.Creds(credentials.NewTLS(config))}, nil
}

func (s *Server) serve(at *net.TCPAddr, options ...grpc.ServerOption) (*net.TCPAddr, error) {
	listener, err := net.ListenTCP("tcp", at)
	if err != nil {
		return nil, err
	}
	endpoint := grpc.NewServer(append(options,
		grpc.MaxRecvMsgSize(int(conf.ConnectMessageSize.Get(s.conf))), grpc.MaxConcurrentStreams(maxCallsPerConnection), grpc.WaitForHandlers(true),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingInterval, Timeout: pingInterval}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
	)...)
	endpoint.RegisterService(s.service(), nil)
	s.endpoints = append(s.endpoints, endpoint)
	s.running.Go(func() {
		if err := endpoint.Serve(listener); err != nil && s.ctx.Err() == nil {
			s.logger.Error("the Spark Connect server has stopped listening", "error", err)
		}
	})
	return listener.Addr().(*net.TCPAddr), nil
}

// Address returns the host and port that the server listens on.
func (s *Server) Address() string { return s.address }

// URL returns what a client on this machine gives to remote(). It holds the token, and needs no TLS.
func (s *Server) URL() string {
	if s.token == "" {
		return "sc://127.0.0.1:" + s.localPort + "/"
	}
	return "sc://localhost:" + s.localPort + "/;token=" + url.PathEscape(s.token) // for any other host, a token makes the client use TLS
}

// Close ends every session, with its queries. The engine goes on.
func (s *Server) Close() error {
	s.mu.Lock()
	s.stop()
	clients := maps.Clone(s.clients)
	s.mu.Unlock()
	var errs []error
	for _, c := range clients {
		errs = append(errs, c.close())
	}
	for _, endpoint := range s.endpoints {
		endpoint.Stop()
	}
	s.running.Wait()
	return errors.Join(append(errs, s.global.Close())...)
}

func (s *Server) authenticate(ctx context.Context) error {
	if s.token == "" {
		return nil
	}
	for _, header := range metadata.ValueFromIncomingContext(ctx, "authorization") {
		if conf.SameSecret(header, "Bearer "+s.token) {
			return nil
		}
	}
	return status.Error(codes.Unauthenticated, "The token is missing or wrong. Give it in the URL, as in sc://HOST:PORT/;token=TOKEN.")
}
