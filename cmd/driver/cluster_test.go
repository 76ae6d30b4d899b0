package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/faultnet"
	"github.com/gnista-io/gnista/internal/sessiontest"
	"github.com/gnista-io/gnista/internal/standalone"
	"github.com/gnista-io/gnista/internal/standalone/ledger"
	"github.com/gnista-io/gnista/internal/testbed"
	"github.com/gnista-io/gnista/rpc"
)

func TestClusterRunsScripts(t *testing.T) {
	b := newBed(t, 1, 1, conf.Conf{conf.LogFileSize.Key: "1k", conf.LogFiles.Key: "2"})
	job := b.file("-a job.sql", "\ufeffSELECT '${word}' AS word, sum(id) AS total FROM range(100);\r\n")
	submit := []string{"submit", "--id", "sum", "--wait", "--name", "a\x1b[2Jb", "-c", "word=hello", "--format", "json", "--", job}
	b.wantOutput(`"state":"finished"`, submit...)
	b.wantOutput(`"restarts":0`, submit...)
	b.wantOutput("hello |  4950", "logs", "sum")
	b.wantOutput(`4950 |","process":"driver-1","stream":"stdout"}`, "logs", "sum", "--format", "json")
	b.wantOutput("joined the driver", "logs", "sum", "--executor", "1", "--format", "json")
	b.wantOutput("a [2Jb  finished  cluster", "list")
	b.wantOutput(`{"word":"here","total":4950}`, "submit", "--deploy-mode", "client", "--format", "json", "-c", "word=here", "--", job)

	b.wantRefusal("exit status 1: [DIVIDE_BY_ZERO]", "submit", "--wait", b.file("fails.sql", "SELECT 1 div id FROM range(2)"))
	b.wantRefusal("[PARSE_SYNTAX_ERROR]", "submit", b.file("slip.sql", "SELEC 1"))
	b.wantRefusal("too few for one executor", "submit", "fails.sql", "--executor-cores", "3", "--total-executor-cores", "2")
	b.wantRefusal("cannot be an application's id", "submit", "fails.sql", "--id", "../x")
	b.wantRefusal("would have one name", "submit", "fails.sql", "--files", filepath.Join(b.Dir, "fails.sql"))
	b.wantRefusal("knows no application", "kill", "nothing")
	b.wantRefusal("has no executor 9", "logs", "sum", "--executor", "9")
	if n := len(b.status().Applications); n != 3 {
		t.Errorf("%d applications", n)
	}

	b.driver("submit", "--id", "long", "--wait", b.file("long.sql", "SELECT id FROM range(5000) ORDER BY id"))
	if out := b.driver("logs", "long"); len(out) < 2000 || len(out) > 3<<10 || !strings.Contains(out, "4999") {
		t.Errorf("after rotation the log has %d bytes:\n%s", len(out), out)
	}
	b.driver("submit", "--id", "near", "--wait", "--supervise", b.file("near.sql", `CREATE TABLE t USING rate;
		CREATE STREAMING TABLE o USING console OPTIONS (trigger 'once', checkpointLocation 'here') AS SELECT * FROM STREAM t`))
	b.wantOutput("the checkpoint is on this worker alone", "logs", "near", "--format", "json")
	b.driver("submit", "--id", "huge", "--driver-memory", "1t", "fails.sql")
	b.wantOutput("Waits for  room for its driver", "status", "huge")
}

func TestClusterSaysHowApplicationsEnded(t *testing.T) {
	b := newBed(t, 1, 1, conf.Conf{"db.password": "hunter2", "db.secret": "hunter2b"})
	program, err := exec.LookPath("gojob")
	b.must(err)
	leaks := b.file("leaks.sql", "SELECT CAST('${db.secret}' AS INT) -- private")
	for i, c := range []struct {
		args         []string
		name, reason string // no reason if it finishes
	}{
		{[]string{"run", filepath.Join(b.Dir, b.file("fine.sql", "SELECT 1"))}, "fine.sql", ""},
		{[]string{"run", leaks}, leaks, "[CAST_INVALID_INPUT]"},
		{[]string{"run", "-e", "SELECT * FROM nothing"}, "driver run", "[TABLE_OR_VIEW_NOT_FOUND]"},
		{[]string{"submit", "--deploy-mode", "client", "--name", "mine", leaks}, "mine", "[CAST_INVALID_INPUT]"},
		{[]string{"submit", "--wait", leaks}, leaks, "[CAST_INVALID_INPUT]"},
		{[]string{"submit", "--deploy-mode", "client", program, "--", "stream", "1 div 0"}, "gojob", "[DIVIDE_BY_ZERO]"},
		{[]string{"submit", "--deploy-mode", "client", program, "--", "stream", "1 div 0", "1"}, "gojob", ""},
	} {
		_, _ = b.Driver(c.args...) // the masters' view is what is tested
		a := b.status().Applications[i]
		if a.Name != c.name || !a.State.Final() || (a.State == ledger.Finished) != (c.reason == "") || !strings.Contains(a.Error, c.reason) ||
			strings.Contains(a.Error, conf.Redacted+"b") {
			t.Errorf("driver %v is listed as %s, %s: %s", c.args, a.Name, a.State, a.Error)
		}
	}
	for _, secret := range []string{"hunter2", "private"} {
		b.wantNowhere(secret, b.Masters[0].Dir, b.Masters[0].Log, b.Workers[0].Log)
	}
}

func TestClusterRunsGoPrograms(t *testing.T) {
	b := newBed(t, 1, 1, nil)
	program, err := exec.LookPath("gojob")
	b.must(err)
	id := b.driver("submit", "--wait", "-c", "greeting=hello", "--files", b.file("note.txt", "!"), program, "--", "-x", "y z")
	b.wantOutput("[-x y z] hello! elsewhere=true", "logs", id)
	b.wantOutput("[] hi! elsewhere=true", "submit", "--deploy-mode", "client", "-c", "greeting=hi", program)
}

func TestRealPythonJobIsSubmitted(t *testing.T) {
	interpreter := os.Getenv("GNISTA_TEST_PYSPARK")
	if interpreter == "" {
		t.Skip("GNISTA_TEST_PYSPARK does not name a Python that has PySpark")
	}
	b := newBed(t, 1, 2, conf.Conf{"spark.pyspark.python": interpreter})
	job := b.file("job.py", sessionLines+`import words, marks
print(sys.argv[1:], spark.range(1).select(F.udf(lambda _: words.WORD + marks.MARK)("id")).first()[0])
`)
	b.driver("submit", job, "--id", "a", "--wait", "--py-files", b.file("words.py", "WORD = 'hej'")+","+b.file("marks.py", "MARK = '!'"), "--", "--day", "1")
	b.wantOutput("['--day', '1'] hej!", "logs", "a")
}

func TestClusterKeepsSecrets(t *testing.T) {
	b := newBed(t, 1, 2, nil)
	b.startTicking("a", "-c", "db.password=hunter2")
	b.startTicking("b")
	_, a := b.awaitRunning("a", 1, 2)
	b.awaitRunning("b", 1, 2)
	var joined []string
	faultnet.Eventually(t, "an executor names its driver", func() bool {
		joined = regexp.MustCompile(`driver-url=(\S+?) `).FindStringSubmatch(b.driver("logs", "a", "--executor", "1", "--format", "json"))
		return joined != nil
	})
	driver := joined[1]
	master := "spark://" + endpoint.Master + "@" + b.Masters[0].Address
	for _, c := range []struct {
		holder, uri string
		opens       bool
	}{{"a", driver, true}, {"b", driver, false}, {"a", master, false}, {"a", "spark://" + endpoint.Worker + "@" + b.Workers[0].Address, false}} {
		env, err := rpc.NewEnv(rpc.Config{Settings: b.Client.Keys.ForApplication(c.holder, b.Conf), Logger: slog.New(slog.DiscardHandler)})
		b.must(err)
		if _, err := env.Lookup(t.Context(), c.uri); (err == nil) != c.opens || err != nil && !errors.Is(err, rpc.ErrRefused) {
			t.Errorf("the secret of %s at %s: %v", c.holder, c.uri, err)
		}
		env.Close()
	}
	b.wantRefusal("the masters refuse this process", "list", "-c", conf.AuthSecret.Key+"=guess")
	b.wantRefusal("the masters refuse this process", "submit", "ticking.sql", "-c", "spark.authenticate=false", "-c", "spark.network.crypto.enabled=false")

	paths := []string{b.Masters[0].Dir, b.Masters[0].Log, b.Workers[0].Log, b.Workers[1].Log}
	b.wantNowhere("rowsPerSecond", paths...)
	paths = append(paths, b.Workers[0].Dir, b.Workers[1].Dir, filepath.Join(b.Dir, b.file("status.json", b.driver("status", "--format", "json"))))
	for _, p := range slices.Concat(a.Drivers, a.Executors) {
		if runtime.GOOS == "linux" {
			paths = append(paths, fmt.Sprintf("/proc/%d/cmdline", p.PID), fmt.Sprintf("/proc/%d/environ", p.PID))
		}
	}
	b.driver("kill", "b")
	b.await("b", "has no process", func(a ledger.ApplicationView) bool { return a.Cores == 0 })
	for _, secret := range []string{"hunter2", b.Secret, b.Client.Keys.ForApplication("a", nil)[conf.AuthSecret.Key]} {
		b.wantNowhere(secret, paths...)
	}
}

func TestClusterOutlivesItsMasters(t *testing.T) {
	b := newBed(t, 3, 0, conf.Conf{conf.SnapshotEntries.Key: "2"})
	b.startTicking("a")
	o := b.status()
	lost := b.Node(o, o.Leader)
	lost.Kill()
	b.must(os.RemoveAll(lost.Dir))
	_, err := b.AddWorker()
	b.must(err)
	b.awaitRunning("a", 1, 2)

	faultnet.Eventually(t, "the lost master shows", func() bool { return strings.Contains(b.driver("status"), lost.Address+"  unreachable") })
	b.wantRefusal("start the master "+lost.Address+" first", "quorum", "add", standalone.Scheme+removed(b, lost))
	b.wantRefusal("is not a member", "quorum", "remove", lost.Address)
	faultnet.Eventually(t, "the start of the log is only in snapshots", func() bool {
		snapshots, _ := filepath.Glob(filepath.Join(b.Dir, "master?", "snapshots", "*[0-9]"))
		return slices.ContainsFunc(snapshots, func(path string) bool { return filepath.Dir(path) != filepath.Dir(snapshots[0]) })
	})
	fresh, err := b.AddMaster()
	b.must(err)
	faultnet.Eventually(t, "the new master can be added", func() bool {
		_, err := b.Driver("quorum", "add", fresh.Address)
		return err == nil
	})
	survivors := slices.DeleteFunc(slices.Clone(b.Masters), func(n *testbed.Node) bool { return n == lost || n == fresh })
	if survivors[0].Signal(syscall.SIGTERM); survivors[0].Wait() != 0 {
		t.Error("a master has not stopped cleanly")
	}
	b.wantRefusal("too few masters would answer", "quorum", "remove", survivors[1].Address)
	removed(b, survivors[0])
	b.wantOutput(fresh.Address, "quorum", "remove", survivors[1].Address)
	survivors[1].Kill()
	fresh.Kill()
	b.must(fresh.Start())
	b.wantOutput(fresh.Address+"  leader", "status", "--master", standalone.Scheme+fresh.Address)
	b.wantRefusal("the last master", "quorum", "remove", fresh.Address, "--master", standalone.Scheme+fresh.Address)

	// The worker was never told of the one master that is left, and the job never noticed.
	b.must(os.WriteFile(filepath.Join(b.Dir, "spark-defaults.conf"), append(b.properties(), "spark.master spark://"+fresh.Address...), 0o600))
	b.Client.Close()
	b.Client, err = standalone.Dial(fresh.Address, b.Conf, nil)
	b.must(err)
	_, a := b.awaitRunning("a", 1, 2)
	b.must(syscall.Kill(a.Executors[0].PID, syscall.SIGKILL))
	b.await("a", "has a new executor", func(a ledger.ApplicationView) bool {
		return len(a.Executors) == 3 && len(testbed.Running(a.Executors)) == 2
	})
	b.awaitOutput("a")
}

func removed(b bed, master *testbed.Node) string {
	if out := b.driver("quorum", "remove", master.Address); strings.Contains(out, master.Address) {
		b.Errorf("%s is still a member:\n%s", master.Address, out)
	}
	return master.Address
}

func (b bed) properties() []byte {
	text, err := os.ReadFile(filepath.Join(b.Dir, "spark-defaults.conf"))
	b.must(err)
	return text
}

func TestClusterSupervisesAndDrains(t *testing.T) {
	b := newBed(t, 1, 3, conf.Conf{conf.AppDataTTL.Key: "1h", conf.CleanupInterval.Key: "50ms"})
	b.startTicking("a", "--supervise")
	var followed sessiontest.Buffer
	follow := b.Command(t.Context(), "logs", "-f", "a")
	follow.Stderr = &followed
	b.must(follow.Start())
	var log string
	awaitLogged := func(text string, times int) { // a log goes with its worker, so it must be read before that drains
		faultnet.Eventually(t, fmt.Sprint(text, " is logged ", times, " times"), func() bool {
			log += followed.Take()
			return strings.Count(log, text) >= times
		})
	}
	_, a := b.awaitRunning("a", 1, 2)
	b.awaitOutput("a")
	b.must(syscall.Kill(a.Drivers[0].PID, syscall.SIGKILL))
	b.awaitGone(a.Executors...)
	o, a := b.awaitRunning("a", 2, 2)
	b.awaitOutput("a")
	awaitLogged("query started", 2)

	drain := func(p ledger.ProcessView) {
		worker := b.Node(o, p.Worker)
		if worker.Signal(syscall.SIGTERM); worker.Wait() != 0 {
			t.Errorf("%s has not drained cleanly", worker.Name)
		}
	}
	drain(a.Executors[slices.IndexFunc(a.Executors, func(p ledger.ProcessView) bool { return p.State == ledger.Running && p.Worker != a.Drivers[1].Worker })])
	b.awaitRunning("a", 2, 2)
	awaitLogged("executor released", 1)
	drain(a.Drivers[1])
	o, a = b.awaitRunning("a", 3, 2)
	b.awaitOutput("a")
	b.wantOutput("killed", "kill", "a")
	b.must(follow.Wait())
	if log += followed.Take(); strings.Count(log, "query started") != 3 || strings.Count(log, " batch=0 ") != 1 || strings.Contains(log, "executor lost") {
		t.Errorf("the drivers have logged:\n%s", log)
	}

	b.awaitGone(testbed.Running(a.Executors)...)
	folder := filepath.Join(b.Node(o, a.Drivers[2].Worker).Dir, "applications", "a")
	faultnet.Eventually(t, "an old folder is removed", func() bool { return os.Chtimes(folder, time.Time{}, time.Now().Add(-2*time.Hour)) != nil })
}

func TestClusterFencesAFrozenWorker(t *testing.T) {
	b := newBed(t, 1, 1, conf.Conf{conf.WorkerTimeout.Key: "5s"})
	b.startTicking("a", "--supervise")
	_, a := b.awaitRunning("a", 1, 2)
	b.Workers[0].Signal(syscall.SIGSTOP)
	b.await("a", "has lost its driver", func(a ledger.ApplicationView) bool { return a.State == ledger.Restarting })
	b.awaitGone(slices.Concat(a.Drivers, a.Executors)...)
	b.wantOutput("fenced", "status")
	b.Workers[0].Signal(syscall.SIGCONT)
	_, a = b.awaitRunning("a", 2, 2)
	b.Workers[0].Kill()
	b.awaitGone(testbed.Running(slices.Concat(a.Drivers, a.Executors))...)
}

func TestClusterEndsAClient(t *testing.T) {
	b := newBed(t, 1, 1, conf.Conf{conf.WorkerTimeout.Key: "5s"})
	start := func() (*exec.Cmd, *sessiontest.Buffer, string) {
		var log sessiontest.Buffer
		client := b.Command(t.Context(), "run", "-e", ticking, "-c", "checkpoint="+t.TempDir(), "-c", "spark.cores.max=1")
		client.Stderr = &log
		known := len(b.status().Applications)
		b.must(client.Start())
		o, err := b.Await("the client registers", func(o ledger.Overview) bool { return len(o.Applications) > known })
		b.must(err)
		b.awaitRunning(o.Applications[known].ID, 0, 1)
		return client, &log, o.Applications[known].ID
	}
	client, log, id := start()
	b.driver("kill", id)
	if err := client.Wait(); err == nil || !strings.Contains(log.Take(), "the cluster has ended the application: killed") {
		t.Errorf("a killed client ends with %v", err)
	}
	client, _, id = start()
	_ = errors.Join(client.Process.Kill(), client.Wait()) // it is meant to fail
	b.await(id, "is given up", func(a ledger.ApplicationView) bool { return a.State == ledger.Failed && a.Cores == 0 })
}

func TestClusterFollowsTheBacklog(t *testing.T) {
	b := newBed(t, 1, 1, nil)
	in := filepath.Join(b.Dir, "in")
	b.must(os.Mkdir(in, 0o700))
	b.driver("submit", "--id", "a", "-c", "in="+in, "-c", "spark.dynamicAllocation.enabled=true", "-c", "spark.dynamicAllocation.maxExecutors=2",
		"-c", conf.BacklogTimeout.Key+"=100ms", "-c", conf.ExecutorIdleTimeout.Key+"=500ms", "-c", "spark.sql.files.maxPartitionBytes=1",
		b.file("slow.sql", `CREATE TABLE t (n INT) USING json OPTIONS (path '${in}');
			CREATE STREAMING TABLE o USING console OPTIONS (outputMode 'complete')
			AS SELECT max(hash(a + b)) FROM (SELECT a, explode(sequence(1, n)) AS b FROM (SELECT n, explode(sequence(1, n)) AS a FROM STREAM t))`))
	b.awaitRunning("a", 1, 0)
	files := 0
	b.await("a", "grows", func(a ledger.ApplicationView) bool {
		if files++; a.Cores < 2 {
			sessiontest.AddFile(t, in, files, `{"n":800}`)
		}
		return len(testbed.Running(a.Executors)) == 2
	})
	_, idle := b.awaitRunning("a", 1, 0)
	faultnet.Eventually(t, "a driver that wants no executor is ready", func() bool {
		response, err := http.Get(idle.UI + "/readyz")
		b.must(err)
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	})
	before := b.driver("logs", "a")
	sessiontest.AddFile(t, in, files+1, `{"n":1}`)
	faultnet.Eventually(t, "work brings an executor back", func() bool { return len(b.driver("logs", "a")) > len(before) })
}
