package ui

import (
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gnista-io/gnista/internal/conf"
)

func start(t *testing.T, o Options) *Server {
	t.Helper()
	o.Role, o.API = "worker", map[string]func() any{"things": func() any { return []string{"<b>"} }}
	s, err := Start(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

type request struct{ method, path, token, host string }

func (r request) want(t *testing.T, s *Server, status int, text string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), r.method, s.URL()+r.path, nil)
	if err != nil {
		t.Fatal(err)
	}
	if req.Host = r.host; r.token != "" {
		req.Header.Set("Authorization", "Bearer "+r.token)
	}
	response, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	if response.StatusCode != status || !strings.Contains(string(body), text) {
		t.Errorf("%+v: got %d %.200q, want %d %q", r, response.StatusCode, body, status, text)
	}
}

func TestRoutes(t *testing.T) {
	s := start(t, Options{Ready: func() error { return errors.New("no master") }})
	if !s.address.IP.IsLoopback() {
		t.Errorf("it listens on %v", s.address)
	}
	s.Serve("runs", func() any { return 1 }, func(id string) (any, bool) { return id, id == "a" })
	request{path: "/healthz"}.want(t, s, 200, "ok")
	request{path: "/readyz"}.want(t, s, 503, "no master")
	request{path: "/metrics"}.want(t, s, 200, `gnista_build_info{program="worker"`)
	request{path: "/"}.want(t, s, 200, "<title>Gnista")
	request{path: "/api/v1/process"}.want(t, s, 200, `"api":["process","runs","things"]`)
	request{path: "/api/v1/things"}.want(t, s, 200, `["\u003cb\u003e"]`)
	request{path: "/api/v1/runs/a"}.want(t, s, 200, `"a"`)
	for _, path := range []string{"/api/v1/runs/b", "/api/v1/things/a", "/api/v1/other"} {
		request{path: path}.want(t, s, 404, "/api/v1/process lists")
	}
	request{method: "POST", path: "/api/v1/things"}.want(t, s, 405, "")
	request{path: "/api/v1/things", host: "localhost:4040"}.want(t, s, 200, "")
	request{path: "/api/v1/things", host: "rebound.example"}.want(t, s, 403, "localhost")
}

func TestDataNeedsTheToken(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(file, []byte("sesame\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	guarded := start(t, Options{Conf: conf.Conf{conf.UITokenFile.Key: file}})
	closed := start(t, Options{Conf: conf.Conf{conf.Authenticate.Key: "true"}})
	for _, path := range []string{"/metrics", "/api/v1/things", "/api/v1/process"} {
		request{path: path}.want(t, guarded, 401, "gnista.ui.token")
		request{path: path, token: "sesam"}.want(t, guarded, 401, "gnista.ui.token")
		request{path: path, token: "sesame", host: "worker-1"}.want(t, guarded, 200, "")
		request{path: path}.want(t, closed, 403, "gnista.ui.token.file")
	}
	for _, path := range []string{"/", "/healthz", "/readyz"} {
		request{path: path}.want(t, closed, 200, "")
	}
	if _, err := Start(Options{Conf: conf.Conf{conf.UITokenFile.Key: file + "-missing"}}); err == nil || !strings.Contains(err.Error(), "gnista.ui.token.file") {
		t.Errorf("a missing token file gives %v", err)
	}
}

func TestTakenPort(t *testing.T) {
	taken := start(t, Options{}).Port()
	if _, err := Start(Options{Role: "master", Port: taken}); err == nil || !strings.Contains(err.Error(), "already in use") {
		t.Errorf("without retries: %v", err)
	}
	if other := start(t, Options{Port: taken, Retries: 1}).Port(); other == taken {
		t.Errorf("both have port %d", other)
	}
}
