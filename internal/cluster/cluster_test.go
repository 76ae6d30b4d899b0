package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/faultnet"
)

func TestParseMaster(t *testing.T) {
	for url, want := range map[string]Master{
		"local":                    {Local, 1, 1, 0, 0},
		"local[3]":                 {Local, 1, 3, 0, 0},
		"local[3, 2]":              {Local, 1, 3, 2, 0},
		"local-cluster[2,1]":       {LocalCluster, 2, 1, 0, 0},
		"local-cluster[2, 4, 512]": {LocalCluster, 2, 4, 0, 512},
		"external[5]":              {External, 5, 0, 0, 0},
	} {
		if got, err := ParseMaster(url); got != want || err != nil {
			t.Errorf("%s: got %v, %v", url, got, err)
		}
	}
	for _, url := range []string{"", "yarn", "local[]", "local[0]", "local[-1]", "local[2", "local[1,2,3]", "local[99999]",
		"local-cluster", "local-cluster[2]", "local-cluster[*,1]", "external", "spark://host", "spark://a:1,,b:2"} {
		if m, err := ParseMaster(url); err == nil || !strings.Contains(err.Error(), "use ") {
			t.Errorf("%q: got %v, %v", url, m, err)
		}
	}
}

func FuzzParseMaster(f *testing.F) {
	f.Add("local[*,2]")
	f.Add("local-cluster[2,1,1024]")
	f.Fuzz(func(t *testing.T, url string) {
		if m, err := ParseMaster(url); err == nil && (m.Executors < 1 || m.Mode != External && (m.Cores < 1 || m.Cores > maxCores)) {
			t.Errorf("%q gives %v", url, m)
		}
	})
}

// value is a block that tells whether it has been encoded.
type value struct{ text string }

func (v *value) Size() int                { return len(v.text) }
func (v *value) AppendTo(b []byte) []byte { return append(b, v.text...) }

func writeAndJoin(ctx context.Context, _ Executor, t *Task) (out []byte, err error) {
	if t.Stage == 0 {
		for _, suffix := range []string{"a", "b"} {
			err = errors.Join(err, t.WriteShuffle(1, &value{fmt.Sprint(t.Index, suffix)}))
		}
		return t.Payload, err
	}
	err = t.ReadShuffle(ctx, 0, t.Index, func(b Block) error {
		out = fmt.Appendf(out, "%T:%s ", b, b.AppendTo(nil))
		return nil
	})
	return out, err
}

var writeAndJoinStages = []Stage{{Tasks: [][]byte{[]byte("x"), []byte("y")}, Partitions: 2}, {Parents: []int{0}, Tasks: make([][]byte, 2)}}

func TestLocalShuffleHandsOverValuesOrSpills(t *testing.T) {
	for fraction, kind := range map[string]string{"0.5": "*cluster.value", "0": "blockmanager.Bytes"} {
		c := start(t, "local[2]", conf.Conf{"gnista.blocks.memoryFraction": fraction}, writeAndJoin)
		got := fmt.Sprintf("%s", c.run(t, writeAndJoinStages...).Results)
		if want := strings.ReplaceAll("[[x y] [ T:0a T:0b T:1a T:1b ]]", "T", kind); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		if made, _ := os.ReadDir(c.dir); (len(made) > 0) != (fraction == "0") {
			t.Errorf("with fraction %s the disk holds %v", fraction, made)
		}
		faultnet.Eventually(t, "the shuffle is freed", func() bool {
			memory, disk := c.driver.blocks.Usage()
			return memory == 0 && disk == 0
		})
	}
}

func TestFailures(t *testing.T) {
	permanent := &TaskError{Message: "no", Detail: []byte{1, 2}, Permanent: true}
	for name, tc := range map[string]struct {
		master   string
		fail     func(try int32) error
		attempts int32
		want     string
	}{
		"retried":         {"local[1,3]", func(try int32) error { return map[bool]error{true: errors.New("flaky")}[try < 3] }, 3, ""},
		"exhausted":       {"local[1,3]", func(int32) error { return errors.New("broken") }, 3, "task 0 of stage 0 (scan) failed on executor 1: broken"},
		"once by default": {"local[1]", func(int32) error { return errors.New("broken") }, 1, "broken"},
		"a crash":         {"local[1]", func(int32) error { return &TaskError{Message: "died", Crashed: true} }, 4, "died"},
		"a crash, once":   {"local[1,1]", func(int32) error { return &TaskError{Message: "died", Crashed: true} }, 1, "died"},
		"permanent":       {"local[1,3]", func(int32) error { return fmt.Errorf("wrapped: %w", permanent) }, 1, ": no"},
		"panic":           {"local[1,2]", func(int32) error { panic("boom") }, 2, "cluster_test.go"},
	} {
		t.Run(name, func(t *testing.T) {
			var attempts atomic.Int32
			c := start(t, tc.master, nil, func(context.Context, Executor, *Task) ([]byte, error) { return nil, tc.fail(attempts.Add(1)) })
			_, err := c.RunJob(t.Context(), Job{Stages: []Stage{{Name: "scan", Tasks: make([][]byte, 1)}}})
			if attempts.Load() != tc.attempts || (err == nil) != (tc.want == "") || err != nil && !strings.Contains(err.Error(), tc.want) {
				t.Errorf("%d attempts, %v", attempts.Load(), err)
			}
			if got, _ := errors.AsType[*TaskError](err); name == "permanent" && !reflect.DeepEqual(got, permanent) {
				t.Errorf("got %#v", got)
			}
		})
	}
}

func TestCancelAndCloseKillTasks(t *testing.T) {
	started, denied := make(chan struct{}), make(chan error, 1)
	c := start(t, "local[1]", nil, func(ctx context.Context, _ Executor, task *Task) ([]byte, error) {
		if err := task.CanCommit(ctx); err != nil {
			t.Error(err)
		}
		started <- struct{}{}
		<-ctx.Done()
		denied <- task.CanCommit(context.Background())
		return nil, ctx.Err()
	})
	ctx, cancel := context.WithCancel(t.Context())
	for _, step := range []struct {
		ctx  context.Context
		end  func()
		want error
	}{{ctx, cancel, context.Canceled}, {t.Context(), func() { c.Close() }, ErrClosed}} {
		go func() { <-started; step.end() }()
		if _, err := c.RunJob(step.ctx, Job{Stages: []Stage{{Tasks: make([][]byte, 3)}}}); !errors.Is(err, step.want) {
			t.Errorf("got %v, want %v", err, step.want)
		}
		if len(denied) != 1 || !errors.Is(<-denied, ErrCommitDenied) {
			t.Error("RunJob did not wait for its task, or that could still commit")
		}
	}
	if _, err := c.RunJob(t.Context(), Job{Stages: []Stage{{}}}); !errors.Is(err, ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

func TestConcurrentJobs(t *testing.T) {
	c := start(t, "local[3]", nil, runScript)
	var jobs sync.WaitGroup
	results := make([]*JobResult, 20)
	for i := range results {
		jobs.Go(func() {
			stages := []Stage{script{IDs: i, Partitions: 2}.stage(4), script{Partitions: 2}.stage(0), script{Read: []int{0, 1}}.stage(2)}
			results[i], _ = c.RunJob(t.Context(), Job{Pool: fmt.Sprint(i % 3), Stages: stages})
		})
	}
	jobs.Wait()
	for i, r := range results {
		wantIDs(t, r, 4*i)
	}
}

func TestLocalBroadcast(t *testing.T) {
	var id BroadcastID
	c := start(t, "local[1]", nil, func(ctx context.Context, _ Executor, t *Task) ([]byte, error) { return t.Broadcast(ctx, id) })
	id = c.Broadcast([]byte("table"))
	stage := Stage{Tasks: make([][]byte, 1)}
	if got := c.run(t, stage).Results[0][0]; !bytes.Equal(got, []byte("table")) {
		t.Errorf("got %q", got)
	}
	c.Unbroadcast(id)
	if _, err := c.RunJob(t.Context(), Job{Stages: []Stage{stage}}); err == nil {
		t.Error("a freed broadcast could be read")
	}
}

func TestMalformedJobs(t *testing.T) {
	c := start(t, "local[1]", nil, writeAndJoin)
	one := make([][]byte, 1)
	for want, stages := range map[string][]Stage{
		"needs a stage":             nil,
		"parents must come first":   {{Parents: []int{0}}},
		"1 tasks for the 2":         {{Partitions: 2}, {Parents: []int{0}, Tasks: one}},
		"cannot write to partition": {{Tasks: one}},
		"is not a parent":           {{}, {Tasks: one}},
	} {
		if _, err := c.RunJob(t.Context(), Job{Stages: stages}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkLocalStart(b *testing.B) {
	for b.Loop() {
		c, err := Start(b.Context(), Options{Master: "local[2]", NewRunner: runnerFunc(writeAndJoin).new})
		if err != nil {
			b.Fatal(err)
		}
		c.Close()
	}
}

func BenchmarkTwoStageJob(b *testing.B) {
	for _, master := range []string{"local[2]", "local-cluster[2,1]"} {
		b.Run(master, func(b *testing.B) {
			c := start(b, master, nil, runScript)
			stages := []Stage{script{IDs: 2, Partitions: 2}.stage(2), script{Read: []int{0}}.stage(2)}
			stages[1].Affinity = "state"
			for b.Loop() {
				c.run(b, stages...)
			}
		})
	}
}
