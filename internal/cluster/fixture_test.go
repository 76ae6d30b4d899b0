package cluster

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/faultnet"
)

func TestMain(m *testing.M) {
	RunExecutorIfAsked(newScriptRunner)
	if os.Getenv(idleDriverVariable) != "" {
		runIdleDriver()
	}
	os.Exit(m.Run())
}

// runnerFunc is a Runner for executors in the test's own process.
type runnerFunc func(ctx context.Context, x Executor, t *Task) ([]byte, error)

func (f runnerFunc) new(x Executor) Runner { return funcRunner{f, x} }

type funcRunner struct {
	f runnerFunc
	x Executor
}

func (r funcRunner) Run(ctx context.Context, t *Task) ([]byte, error) { return r.f(ctx, r.x, t) }
func (r funcRunner) Close()                                           {}

// A script is a stage payload that tells runScript what to do, in whichever process.
type script struct {
	IDs        int   // make this many ids, unique in the stage
	Read       []int // and add those from these parents
	Partitions int   // then write them to so many partitions, or else return them
	Random     bool  // each to a random partition
	Pause      time.Duration
	Until      string // the first task does not end before this file exists
	Print      string
}

func newScriptRunner(x Executor) Runner {
	if x.Conf["test.crash"] != "" {
		os.Exit(3)
	}
	return runnerFunc(runScript).new(x)
}

func runScript(ctx context.Context, _ Executor, t *Task) ([]byte, error) {
	var s script
	if err := json.Unmarshal(t.StagePayload, &s); err != nil {
		return nil, err
	}
	fmt.Print(s.Print)
	var ids []byte
	for i := range s.IDs {
		ids = binary.BigEndian.AppendUint32(ids, uint32(t.Index*s.IDs+i))
	}
	for _, parent := range s.Read {
		if err := t.ReadShuffle(ctx, parent, t.Index, func(b Block) error { ids = b.AppendTo(ids); return nil }); err != nil {
			return nil, err
		}
	}
	for waiting := true; waiting; {
		select {
		case <-time.After(s.Pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		_, err := os.Stat(s.Until)
		waiting = s.Until != "" && t.Index == 0 && err != nil
	}
	if s.Partitions == 0 {
		return ids, nil
	}
	parts := make([]Bytes, s.Partitions)
	for id := range slices.Chunk(ids, 4) {
		p := int(binary.BigEndian.Uint32(id)) % s.Partitions
		if s.Random {
			p = rand.IntN(s.Partitions)
		}
		parts[p] = append(parts[p], id...)
	}
	for p, part := range parts {
		if err := t.WriteShuffle(p, part); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (s script) stage(tasks int) Stage {
	payload, _ := json.Marshal(s)
	return Stage{Payload: payload, Tasks: make([][]byte, tasks), Parents: s.Read, Partitions: s.Partitions, Indeterminate: s.Random}
}

// wantIDs checks that the last stage returned each id below n exactly once.
func wantIDs(t *testing.T, r *JobResult, n int) {
	t.Helper()
	seen := make([]int, n)
	for id := range slices.Chunk(bytes.Join(r.Results[len(r.Results)-1], nil), 4) {
		seen[binary.BigEndian.Uint32(id)]++
	}
	if at := slices.IndexFunc(seen, func(times int) bool { return times != 1 }); at >= 0 {
		t.Fatalf("id %d came out %d times", at, seen[at])
	}
}

type testCluster struct {
	*Cluster
	log *faultnet.Log
	dir string // spark.local.dir
}

func start(t testing.TB, master string, c conf.Conf, run runnerFunc) testCluster {
	t.Helper()
	tc := testCluster{log: new(faultnet.Log), dir: t.TempDir()}
	var err error
	tc.Cluster, err = Start(t.Context(), Options{
		Master: master, Conf: c.With(conf.Conf{conf.LocalDir.Key: tc.dir}), Logger: tc.log.Logger(), NewRunner: run.new,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { tc.close(t) })
	return tc
}

func (c testCluster) close(t testing.TB) {
	if err := c.Close(); err != nil {
		t.Error(err)
	}
	if left, _ := os.ReadDir(c.dir); len(left) > 0 {
		t.Errorf("scratch folders are left: %v", left)
	}
	if t.Failed() {
		t.Log(c.log)
	}
}

func (c testCluster) run(t testing.TB, stages ...Stage) *JobResult {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	r, err := c.RunJob(ctx, Job{Stages: stages})
	if err != nil {
		t.Fatal(err)
	}
	return r
}
