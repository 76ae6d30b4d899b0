package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gnista-io/gnista"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/faultnet"
	"github.com/gnista-io/gnista/internal/standalone/ledger"
	"github.com/gnista-io/gnista/internal/testbed"
)

// ticking prints how many rows it has seen, and never ends.
const ticking = `
	CREATE TABLE ticks USING rate OPTIONS (rowsPerSecond '20');
	CREATE STREAMING TABLE total USING console OPTIONS (format 'json', outputMode 'complete', checkpointLocation '${checkpoint}', trigger '100 milliseconds')
	AS SELECT count(*) AS n FROM STREAM ticks;`

var processID = gnista.UDF1("process_id", func(int64) (int, error) { return os.Getpid(), nil })

// goJob prints its arguments, a setting, and whether its function ran in another process.
// After the argument "stream", it runs one stream for each further expression instead, and ignores how they end.
func goJob() {
	ctx := context.Background()
	session, err := gnista.NewSession(ctx, gnista.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()
	if len(os.Args) > 1 && os.Args[1] == "stream" {
		_ = session.Exec(ctx, "CREATE TABLE ticks USING `rate-micro-batch` OPTIONS (rowsPerBatch '1')")
		for _, expression := range os.Args[2:] {
			_ = session.Exec(ctx, "CREATE STREAMING TABLE o USING console OPTIONS (trigger 'once') AS SELECT value + "+expression+" FROM STREAM ticks")
		}
		return
	}
	rows, err := gnista.Collect[struct{ PID int }](ctx, session.SQL("SELECT * FROM range(1)").Select(processID.Call(gnista.Col("id")).As("pid")))
	if err != nil {
		log.Fatal(err)
	}
	greeting, _ := session.Setting("greeting")
	note, _ := os.ReadFile("note.txt")
	fmt.Printf("%v %s%s elsewhere=%v\n", os.Args[1:], greeting, note, rows[0].PID != os.Getpid())
}

// bed is a cluster of processes that fails its test on any surprise.
type bed struct {
	*testing.T
	*testbed.Cluster
}

func newBed(t *testing.T, masters, workers int, settings conf.Conf) bed {
	t.Parallel()
	c, err := testbed.Start(testbed.Options{Dir: t.TempDir(), Masters: masters, Workers: workers, Cores: 4, Conf: settings})
	t.Cleanup(func() {
		c.Close()
		logs, _ := filepath.Glob(filepath.Join(c.Dir, "*.log"))
		for _, path := range logs {
			if text, _ := os.ReadFile(path); t.Failed() || bytes.Contains(text, []byte("DATA RACE")) {
				t.Errorf("%s:\n%s", path, text)
			}
		}
	})
	b := bed{t, c}
	b.must(err)
	return b
}

func (b bed) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b bed) file(name, text string) string {
	b.must(os.WriteFile(filepath.Join(b.Dir, name), []byte(text), 0o600))
	return name
}

func (b bed) driver(args ...string) string {
	b.Helper()
	out, err := b.Driver(args...)
	b.must(err)
	return out
}

func (b bed) wantOutput(want string, args ...string) {
	b.Helper()
	if got := b.driver(args...); !strings.Contains(got, want) {
		b.Errorf("driver %v printed no %q:\n%s", args, want, got)
	}
}

func (b bed) wantRefusal(want string, args ...string) {
	b.Helper()
	if _, err := b.Driver(args...); err == nil || !strings.Contains(err.Error(), want) {
		b.Errorf("driver %v: got %v, want %q", args, err, want)
	}
}

func (b bed) status() (o ledger.Overview) {
	b.Helper()
	b.must(json.Unmarshal([]byte(b.driver("status", "--format", "json")), &o))
	return o
}

func (b bed) await(id, what string, wanted func(ledger.ApplicationView) bool) (ledger.Overview, ledger.ApplicationView) {
	b.Helper()
	o, err := b.Await(id+" "+what, func(o ledger.Overview) bool { return wanted(testbed.Application(o, id)) })
	b.must(err)
	return o, testbed.Application(o, id)
}

// awaitRunning waits until an application has so many executors, under its driver of that number.
func (b bed) awaitRunning(id string, driver, executors int) (ledger.Overview, ledger.ApplicationView) {
	b.Helper()
	return b.await(id, fmt.Sprint("has driver ", driver, " and ", executors, " executors"), func(a ledger.ApplicationView) bool {
		drivers := testbed.Running(a.Drivers)
		return (driver == 0 || len(drivers) == 1 && drivers[0].ID == driver) && len(testbed.Running(a.Executors)) == executors && a.Cores == executors
	})
}

func (b bed) startTicking(id string, flags ...string) {
	b.Helper()
	b.driver(append([]string{"submit", b.file("ticking.sql", ticking), "--id", id, "--executor-cores", "1", "--total-executor-cores", "2",
		"-c", "checkpoint=" + filepath.Join(b.Dir, "checkpoint-"+id)}, flags...)...)
}

// awaitOutput waits until the application prints more.
func (b bed) awaitOutput(id string) {
	b.Helper()
	before := b.driver("logs", id)
	faultnet.Eventually(b, id+" prints more", func() bool { return len(b.driver("logs", id)) > len(before) })
}

func (b bed) awaitGone(processes ...ledger.ProcessView) {
	b.Helper()
	for _, p := range processes {
		faultnet.Eventually(b, fmt.Sprint("process ", p.PID, " ends"), func() bool {
			stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.PID))
			return syscall.Kill(p.PID, 0) != nil || bytes.Contains(stat, []byte(") Z ")) // a frozen worker reaps nothing
		})
	}
}

// wantNowhere looks through files and folders.
func (b bed) wantNowhere(secret string, paths ...string) {
	for _, root := range paths {
		b.must(filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			if text, _ := os.ReadFile(path); bytes.Contains(text, []byte(secret)) {
				b.Errorf("%s holds %s", path, secret)
			}
			if path != root && errors.Is(err, fs.ErrNotExist) { // the cluster goes on, and removes scratch folders
				return nil
			}
			return err
		}))
	}
}
