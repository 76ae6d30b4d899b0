package cluster

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/faultnet"
)

// A wired cluster has executors that joined over TCP but run in the test's process, where the test
// can see their tasks and stand between them.
type wired struct {
	testCluster
	executors []*wiredExecutor // by ID, from 1
}

type wiredExecutor struct {
	net     *faultnet.Network
	kill    context.CancelFunc
	stopped chan struct{}
}

func startWired(t *testing.T, c conf.Conf, run runnerFunc, driverNet *faultnet.Network, nets ...*faultnet.Network) wired {
	w := wired{testCluster: testCluster{log: new(faultnet.Log), dir: t.TempDir()}}
	c = c.With(conf.Conf{conf.LocalDir.Key: w.dir})
	d, err := newDriver(Options{Conf: c, Logger: w.log.Logger(), dial: driverNet.Dial}, true)
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	w.Cluster = &Cluster{master: Master{Mode: External}, driver: d, stop: func() {}}
	t.Cleanup(func() {
		w.Close()
		running.Wait()
		w.close(t)
	})
	for i, network := range nets {
		ctx, kill := context.WithCancel(t.Context())
		x := &wiredExecutor{network, kill, make(chan struct{})}
		w.executors = append(w.executors, x)
		running.Go(func() {
			defer close(x.stopped)
			_ = join(ctx, joinOptions{DriverURL: w.URL(), Cores: 1, Conf: c, dial: network.Dial}, w.log.Logger(), run.new)
		})
		if err := d.awaitExecutors(t.Context(), i+1); err != nil {
			t.Fatal(err)
		}
	}
	return w
}

func startPair(t *testing.T, c conf.Conf, run runnerFunc) wired {
	return startWired(t, c, run, new(faultnet.Network), new(faultnet.Network), new(faultnet.Network))
}

func TestRandomShuffleLosesAnExecutorAfterSomeReducersFinished(t *testing.T) {
	var c wired
	var finished atomic.Int32
	c = startPair(t, nil, func(ctx context.Context, x Executor, task *Task) ([]byte, error) {
		if task.Stage == 1 && x.ID == "1" && finished.Load() >= 3 {
			c.executors[0].kill()
			<-ctx.Done()
		}
		out, err := runScript(ctx, x, task)
		if task.Stage == 1 && err == nil {
			finished.Add(1)
		}
		return out, err
	})
	reduce := script{Read: []int{0}}.stage(10)
	reduce.Affinity = "so that both executors reduce"
	wantIDs(t, c.run(t, script{IDs: 500, Partitions: 10, Random: true}.stage(2), reduce), 1000)
	if n := finished.Load(); n < 13 {
		t.Errorf("reducers finished %d times, so none ran again", n)
	}
}

func TestAnExecutorsTrafficIsDropped(t *testing.T) {
	var c wired
	var resume func()
	lateCommit := make(chan error, 1)
	c = startPair(t, conf.Conf{"spark.network.timeout": "1s", "spark.rpc.io.connectionTimeout": "1min", "spark.rpc.askTimeout": "1min"},
		func(ctx context.Context, x Executor, task *Task) ([]byte, error) {
			if x.ID == "2" {
				return []byte("from 2"), task.CanCommit(ctx)
			}
			if err := task.CanCommit(ctx); err != nil {
				t.Error(err)
			}
			stalled := c.executors[0].net.Stall()
			c.driver.mu.Lock()
			resume = stalled
			c.driver.mu.Unlock()
			go func() {
				<-c.executors[0].stopped
				lateCommit <- task.CanCommit(context.Background())
			}()
			return []byte("late"), nil
		})
	results := c.run(t, Stage{Tasks: make([][]byte, 2)}).Results[0]
	resume()
	if got := string(bytes.Join(results, []byte(", "))); got != "from 2, from 2" || !c.log.Has("no heartbeat within 1s") {
		t.Errorf("got %s", got)
	}
	if <-lateCommit == nil || c.Cores() != 1 {
		t.Error("the silent executor is not fenced")
	}
}

func TestShuffleDataFillsASlowLink(t *testing.T) {
	const ids = 500_000 // 2 MB a map task, half of which crosses each link: two timeouts' worth
	slow := func() *faultnet.Network { return &faultnet.Network{BytesPerSecond: 500_000} }
	c := startWired(t, conf.Conf{"spark.network.timeout": "1s"}, func(ctx context.Context, x Executor, task *Task) ([]byte, error) {
		out, err := runScript(ctx, x, task)
		return []byte(strconv.Itoa(len(out) / 4)), err
	}, slow(), slow(), slow())
	r := c.run(t, script{IDs: ids, Partitions: 2}.stage(2), script{Read: []int{0}}.stage(2))
	if got := string(bytes.Join(r.Results[1], []byte(" "))); got != "500000 500000" || c.log.Has("WARN") {
		t.Errorf("got %s, or a warning", got)
	}
}

func TestDamagedSpillRerunsTheMapTask(t *testing.T) {
	var maps atomic.Int32
	var damage sync.Once
	c := start(t, "local[1]", conf.Conf{"gnista.blocks.memoryFraction": "0"}, func(ctx context.Context, x Executor, task *Task) ([]byte, error) {
		if task.Stage == 0 {
			maps.Add(1)
		} else {
			damage.Do(func() { os.RemoveAll(x.LocalDir); _ = os.Mkdir(x.LocalDir, 0o700) })
		}
		out, _ := runScript(ctx, x, task) // a runner that swallows the failed fetch must not get away with it
		return out, nil
	})
	wantIDs(t, c.run(t, script{IDs: 10, Partitions: 1}.stage(1), script{Read: []int{0}}.stage(1)), 10)
	if maps.Load() != 2 {
		t.Errorf("the map task ran %d times", maps.Load())
	}
}

func TestLargePayloadsResultsAndErrors(t *testing.T) {
	failure := &TaskError{Message: "no", Detail: []byte{1}, Permanent: true}
	c := startPair(t, conf.Conf{"spark.rpc.message.maxSize": "1"}, func(_ context.Context, _ Executor, task *Task) ([]byte, error) {
		switch string(task.StagePayload) {
		case "fail":
			return nil, failure
		case "fail at length":
			return nil, errors.New(strings.Repeat("long ", 1<<20))
		}
		return slices.Concat(task.StagePayload, task.Payload), nil
	})
	shared, own := bytes.Repeat([]byte("s"), 2<<20), bytes.Repeat([]byte("o"), 2<<20)
	results := c.run(t, Stage{Payload: shared, Tasks: [][]byte{own, nil}}).Results[0]
	if !bytes.Equal(results[0], slices.Concat(shared, own)) || !bytes.Equal(results[1], shared) {
		t.Error("the results differ")
	}
	if memory, _ := c.driver.blocks.Usage(); memory != 0 {
		t.Errorf("the driver still holds %d bytes", memory)
	}
	_, err := c.RunJob(t.Context(), Job{Stages: []Stage{{Payload: []byte("fail"), Tasks: make([][]byte, 1)}}})
	if got, _ := errors.AsType[*TaskError](err); !reflect.DeepEqual(got, failure) {
		t.Errorf("got %v", err)
	}
	_, err = c.RunJob(t.Context(), Job{Stages: []Stage{{Payload: []byte("fail at length"), Tasks: make([][]byte, 1)}}})
	if err == nil || !strings.Contains(err.Error(), "long long") || c.Cores() != 2 {
		t.Error("a long error was lost, or cost an executor")
	}
}

func TestBroadcastIsFetchedOnceAndFreed(t *testing.T) {
	var id atomic.Int64
	var executors sync.Map
	c := startPair(t, nil, func(ctx context.Context, x Executor, task *Task) ([]byte, error) {
		data, err := task.Broadcast(ctx, BroadcastID(id.Load()))
		if err != nil {
			return nil, err
		}
		if first, _ := executors.LoadOrStore(x.Blocks, &data[0]); first != &data[0] {
			t.Error("an executor has two copies")
		}
		return data, nil
	})
	id.Store(int64(c.Broadcast([]byte("table"))))
	if got := bytes.Join(c.run(t, Stage{Tasks: make([][]byte, 6)}).Results[0], nil); string(got) != strings.Repeat("table", 6) {
		t.Errorf("got %s", got)
	}
	c.Unbroadcast(BroadcastID(id.Load()))
	for blocks := range executors.Range {
		faultnet.Eventually(t, "it is freed", func() bool {
			memory, _ := blocks.(interface{ Usage() (int64, int64) }).Usage()
			return memory == 0
		})
	}
}

func TestStatefulTasksStayWhereTheyAre(t *testing.T) {
	c := startPair(t, conf.Conf{"spark.locality.wait": "1min"}, func(ctx context.Context, x Executor, task *Task) ([]byte, error) {
		if home, err := x.IsHome(ctx, "state", task.Index); !home || err != nil {
			t.Errorf("task %d is not at home: %v", task.Index, err)
		}
		return []byte(x.ID), nil
	})
	for range 5 {
		if got := bytes.Join(c.run(t, Stage{Tasks: make([][]byte, 4), Affinity: "state"}).Results[0], nil); string(got) != "1212" {
			t.Fatalf("the tasks ran on %s", got)
		}
	}
}

func TestShuffleFromMoreExecutorsThanAreReadAtOnce(t *testing.T) {
	nets := slices.Repeat([]*faultnet.Network{{}}, maxFetchSources+3)
	c := startWired(t, nil, runScript, nets[0], nets...)
	maps := script{IDs: 1, Partitions: 1}.stage(2 * len(nets))
	maps.Affinity = "so that all executors map"
	r := c.run(t, maps, script{Read: []int{0}}.stage(1))
	wantIDs(t, r, 2*len(nets))
	if !slices.IsSortedFunc(slices.Collect(slices.Chunk(r.Results[1][0], 4)), bytes.Compare) {
		t.Error("the blocks are not in the order of the map tasks")
	}
}

func TestAPlantedStringIsHiddenByEncryptionOnly(t *testing.T) {
	places := []string{"payload", "result", "broadcast", "shuffle", "cached", "spill"}
	planted := func(place string) []byte { return bytes.Repeat([]byte("<planted in "+place+">"), 100) }
	for _, on := range []bool{false, true} {
		var c wired
		var id atomic.Int64
		var disk faultnet.Log
		network, flag := &faultnet.Network{Record: true}, strconv.FormatBool(on)
		c = startWired(t, conf.Conf{
			"spark.authenticate": "true", "spark.authenticate.secret": "<planted in secret>", "spark.network.crypto.enabled": flag,
			"spark.io.encryption.enabled": flag, "gnista.blocks.memoryFraction": "0", "spark.task.maxDirectResultSize": "2k",
		}, func(ctx context.Context, x Executor, task *Task) ([]byte, error) {
			if task.Stage == 0 {
				return nil, task.WriteShuffle(0, Bytes(planted("shuffle")))
			}
			spill := x.Blocks.NewSpill()
			defer spill.Close()
			errs := []error{spill.Write(Bytes(planted("spill"))), x.Blocks.Put("cached", Bytes(planted("cached")))}
			_, spillErr := spill.Next()
			_, broadcastErr := task.Broadcast(ctx, BroadcastID(id.Load()))
			errs = append(errs, spillErr, broadcastErr, task.ReadShuffle(ctx, 0, task.Index, func(Block) error { return nil }))
			return bytes.Repeat(planted("result"), 2), errors.Join(append(errs, copyFiles(c.dir, &disk))...)
		}, network, network, network)
		id.Store(int64(c.Broadcast(planted("broadcast"))))
		c.run(t, Stage{Tasks: make([][]byte, 2), Partitions: 1}, Stage{Parents: []int{0}, Tasks: [][]byte{planted("payload")}})
		for i, place := range places {
			text := "<planted in " + place + ">"
			if want := !on && i < 4; network.Carried(text) != want {
				t.Errorf("encryption %v: %s on the wire is not %v", on, place, want)
			}
			if want := !on && i >= 2; disk.Has(text) != want {
				t.Errorf("encryption %v: %s on disk is not %v", on, place, want)
			}
		}
		if network.Carried("<planted in secret>") || c.log.Has("<planted in secret>") || disk.String() == "" {
			t.Error("the secret got out, or nothing was spilled")
		}
	}
}

func copyFiles(dir string, to *faultnet.Log) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		_, _ = to.Write(data)
		return err
	})
}

func TestAnExecutorJoinsByHandBeforeItsDriver(t *testing.T) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_, port, _ := net.SplitHostPort(free.Addr().String())
	free.Close()
	status := make(chan int)
	args := []string{"--driver-url", "spark://DriverEndpoint@127.0.0.1:" + port, "--cores", "3", "--log-level", "error", "--conf", "mine=executor"}
	go func() {
		status <- ExecutorMain(args, runnerFunc(func(_ context.Context, x Executor, _ *Task) ([]byte, error) {
			return []byte(x.Conf["mine"] + " " + x.Conf["theirs"]), nil
		}).new)
	}()
	c := start(t, "external[1]", conf.Conf{"spark.driver.port": port, "mine": "driver", "theirs": "driver"}, nil)
	if got := c.run(t, Stage{Tasks: make([][]byte, 1)}).Results[0][0]; string(got) != "executor driver" || c.Cores() != 3 {
		t.Errorf("got %q with %d cores", got, c.Cores())
	}
	c.Close()
	if got := <-status; got != 0 {
		t.Errorf("exit status %d", got)
	}
}

func TestExecutorFlags(t *testing.T) {
	const url = "--driver-url spark://DriverEndpoint@127.0.0.1:1 "
	for args, want := range map[string]string{
		"": "--driver-url is missing", "--driver-url host:1": "spark://name@host:port", url + "--cores 0": "--cores must be",
		url + "job.sql": "only flags", url + "--conf spark.authenticate=maybe": "true or false", "--nothing": "not defined",
	} {
		if _, err := parseExecutorFlags(strings.Fields(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", args, err, want)
		}
	}
}
