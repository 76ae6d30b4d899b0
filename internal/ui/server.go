// Package ui serves a process's health checks, metrics, JSON API and web pages.
//
// Invariant: it only reads. The pages are static and hold no data, so they and the health checks
// are open; the API and the metrics need the token whenever there is one or authentication is on.
package ui

import (
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/net/netutil"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/version"
)

const (
	maxConnections = 256
	maxHeaderBytes = 32 << 10
	requestTimeout = 30 * time.Second
)

// ErrListen says that the server's address cannot be had.
var ErrListen = errors.New("cannot serve the pages and metrics")

//go:embed assets
var assets embed.FS

// Options describes a process.
type Options struct {
	Role string // master, worker, driver or executor
	Host string // where to listen; loopback if empty
	Port int    // 0 takes a free one
	// Retries, if above 0, is how many of the following ports are tried if Port is taken, before a free one is.
	Retries int
	Conf    conf.Conf
	Logger  *slog.Logger
	Metrics []prometheus.Collector
	Ready   func() error          // for /readyz; always ready if nil
	API     map[string]func() any // each is served as JSON at /api/v1/NAME
}

// Server is safe for concurrent use.
type Server struct {
	options  Options
	address  *net.TCPAddr
	http     *http.Server
	registry *prometheus.Registry
	started  time.Time

	mu    sync.Mutex
	lists map[string]func() any
	items map[string]func(id string) (any, bool)
}

// Start listens, and serves in the background until Close.
func Start(o Options) (*Server, error) {
	o.Host, o.Logger = cmp.Or(o.Host, "127.0.0.1"), cmp.Or(o.Logger, slog.Default())
	token, err := conf.SecretFrom(o.Conf, conf.UIToken, conf.UITokenFile)
	if err != nil {
		return nil, err
	}
	listener, err := listen(o.Host, o.Port, o.Retries)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrListen, err)
	}
	s := &Server{
		options: o, address: listener.Addr().(*net.TCPAddr), registry: prometheus.NewRegistry(), started: time.Now(),
		lists: map[string]func() any{}, items: map[string]func(string) (any, bool){},
	}
	maps.Copy(s.lists, o.API)
	s.lists["process"] = s.describe
	s.Register(o.Metrics...)
	s.Register(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), buildInfo(o.Role))
	s.http = &http.Server{
		Handler:     s.routes(guard{token: token, required: conf.Authenticate.Get(o.Conf), loopback: s.address.IP.IsLoopback()}),
		ReadTimeout: requestTimeout, WriteTimeout: requestTimeout, IdleTimeout: 2 * requestTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(o.Logger.Handler(), slog.LevelDebug),
	}
	go func() { _ = s.http.Serve(netutil.LimitListener(listener, maxConnections)) }() // it returns when closed
	return s, nil
}

func listen(host string, port, retries int) (net.Listener, error) {
	for try := 0; ; try++ {
		if try > retries || port > 65535 {
			port = 0
		}
		listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
		if !errors.Is(err, syscall.EADDRINUSE) || retries == 0 || port == 0 {
			return listener, err
		}
		port++
	}
}

func buildInfo(role string) prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "gnista_build_info", Help: "Always 1; its labels give the program and its version.",
		ConstLabels: prometheus.Labels{"program": role, "version": version.String()},
	}, func() float64 { return 1 })
}

// Port returns the port on which the server listens.
func (s *Server) Port() int { return s.address.Port }

// URL returns the address of the pages, for a browser on this machine.
func (s *Server) URL() string {
	host := s.options.Host
	if s.address.IP.IsUnspecified() {
		host = "localhost"
	}
	return "http://" + net.JoinHostPort(host, strconv.Itoa(s.Port()))
}

// Close stops serving at once.
func (s *Server) Close() error { return s.http.Close() }

// Register adds metrics. Two of one name are a fault of the program.
func (s *Server) Register(metrics ...prometheus.Collector) { s.registry.MustRegister(metrics...) }

// Serve adds /api/v1/NAME and /api/v1/NAME/ID.
func (s *Server) Serve(name string, list func() any, item func(id string) (any, bool)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lists[name], s.items[name] = list, item
}

func (s *Server) routes(g guard) http.Handler {
	pages, _ := fs.Sub(assets, "assets") // the name is valid
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", s.ready)
	mux.Handle("GET /metrics", g.protect(promhttp.HandlerFor(s.registry, promhttp.HandlerOpts{})))
	mux.Handle("GET /api/v1/{name}", g.protect(http.HandlerFunc(s.answer)))
	mux.Handle("GET /api/v1/{name}/{id}", g.protect(http.HandlerFunc(s.answer)))
	mux.Handle("GET /", http.FileServerFS(pages))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

func (s *Server) ready(w http.ResponseWriter, _ *http.Request) {
	if s.options.Ready != nil {
		if err := s.options.Ready(); err != nil {
			http.Error(w, "not ready: "+err.Error(), http.StatusServiceUnavailable)
			return
		}
	}
	fmt.Fprintln(w, "ok")
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	list, item := s.lists[r.PathValue("name")], s.items[r.PathValue("name")]
	s.mu.Unlock()
	var value any
	found := false
	if id := r.PathValue("id"); id == "" && list != nil {
		value, found = list(), true
	} else if item != nil {
		value, found = item(id)
	}
	if !found {
		http.Error(w, "there is no such thing here; /api/v1/process lists what there is", http.StatusNotFound)
		return
	}
	body, err := json.Marshal(value)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(append(body, '\n')) // the client has gone
}

func (s *Server) describe() any {
	s.mu.Lock()
	defer s.mu.Unlock()
	return struct {
		Role    string    `json:"role"`
		Name    string    `json:"name"`
		Version string    `json:"version"`
		Started time.Time `json:"started"`
		API     []string  `json:"api"`
	}{s.options.Role, conf.AppName.Get(s.options.Conf), version.String(), s.started, slices.Sorted(maps.Keys(s.lists))}
}
