package quorum

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/faultnet"
	"github.com/gnista-io/gnista/internal/standalone"
	"github.com/gnista-io/gnista/internal/standalone/ledger"
	"github.com/gnista-io/gnista/rpc"
)

func startAlone(t *testing.T, c conf.Conf) (*Master, Options) {
	o := Options{Dir: t.TempDir(), Conf: c, Logger: slog.New(slog.DiscardHandler)}
	m, err := Start(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { m.Close() })
	faultnet.Eventually(t, "the master leads", func() bool {
		_, err := m.leading()
		return err == nil
	})
	return m, o
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestBlobsAreCheckedBoundedAndSwept(t *testing.T) {
	t.Parallel()
	m, _ := startAlone(t, conf.Conf{conf.BlobStoreSize.Key: "20"})
	put := func(name, content string) error {
		_, err := m.PutBlob(t.Context(), endpoint.PutBlob{Sum: standalone.Sum([]byte(name)), Data: []byte(content)})
		return err
	}
	submit := func(content string) error {
		_, err := m.Submit(t.Context(), endpoint.Submit{Spec: ledger.Spec{
			ID: content, Client: true, Executor: ledger.Resources{MemoryMiB: 1}, Blobs: []string{standalone.Sum([]byte(content))},
		}})
		return err
	}
	path := func(content string) string { return filepath.Join(m.blobs.dir, standalone.Sum([]byte(content))) }
	if err := errors.Join(put("used", "used"), put("old", "old"), put("new", "new"), put("rots", "rots"), submit("used")); err != nil {
		t.Fatal(err)
	}
	wantError(t, put("one", "another"), "does not match")
	wantError(t, put("one too many", "one too many"), "is full")
	wantError(t, submit("absent"), "on no master")
	wantError(t, m.GetBlob(endpoint.GetBlob{Sum: "../raft.db"}, io.Discard), "SHA-256")

	past := time.Now().Add(-2 * blobGrace)
	if err := errors.Join(os.WriteFile(path("rots"), []byte("rats"), 0o600), os.Chtimes(path("used"), past, past), os.Chtimes(path("old"), past, past)); err != nil {
		t.Fatal(err)
	}
	wantError(t, m.GetBlob(endpoint.GetBlob{Sum: standalone.Sum([]byte("rots"))}, io.Discard), "on no master")
	faultnet.Eventually(t, "the sweep", func() bool { return m.blobs.size.Load() == int64(len("used"+"new")) })
	if files, _ := os.ReadDir(m.blobs.dir); len(files) != 2 {
		t.Errorf("left: %v", files)
	}
}

func TestPeersDoNotChangeAMasterOnItsOwn(t *testing.T) {
	t.Parallel()
	m, o := startAlone(t, nil)
	m.Close()
	o.Port, o.Peers = m.env.Address().Port, []rpc.Address{m.env.Address(), absentPeer(t)}
	_, err := Start(o)
	wantError(t, err, "belongs to a master on its own")
}

// absentPeer returns the address of a process that is no master.
func absentPeer(t *testing.T) rpc.Address {
	env, err := rpc.NewEnv(rpc.Config{Listen: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { env.Close() })
	return env.Address()
}

func TestTheLedgerIsReportedOnlyOnceItIsKnown(t *testing.T) {
	t.Parallel()
	waiting, err := Start(Options{Dir: t.TempDir(), Peers: []rpc.Address{absentPeer(t)}, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer waiting.Close()
	count := func(m *Master) int {
		out := make(chan prometheus.Metric, 100)
		m.collect(out)
		return len(out)
	}
	if n := count(waiting); n != 4 {
		t.Errorf("%d metrics, of which only 4 are the master's own", n)
	}
	leading, _ := startAlone(t, nil)
	faultnet.Eventually(t, "the ledger's metrics", func() bool { return count(leading) > 4 })
}

func TestAMasterRefusesWhatIsNotItsOwn(t *testing.T) {
	t.Parallel()
	m, o := startAlone(t, nil)
	_, err := Start(o)
	wantError(t, err, "give each its own --data-dir")

	m.raft.Apply([]byte(`{"Version":2,"Body":{}}`), 0)
	ctx, cancel := context.WithTimeout(t.Context(), faultnet.Patience)
	defer cancel()
	wantError(t, m.Wait(ctx), "upgrade this master")

	m.Close()
	o.Host, o.Bind = "another", "127.0.0.1"
	_, err = Start(o)
	wantError(t, err, "belongs to the master "+m.self)
}
