package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gnista-io/gnista/internal/sessiontest"
)

const (
	rowsPerFile = 60
	keys        = 7
)

// killedJob counts and sums ids by window and key, after dropping the ids that come twice. Any row that is
// lost, repeated, or counted by a state that should not have survived, changes its output.
type killedJob struct {
	*testing.T
	dir    string
	random *rand.Rand
	files  int
}

const killedScript = `
	SET spark.sql.streaming.minBatchesToRetain = 2;
	CREATE TABLE events (id BIGINT, k INT) USING json OPTIONS (path '${dir}/in', maxFilesPerTrigger '1');
	CREATE STREAMING TABLE totals USING json
	OPTIONS (path '${dir}/out', checkpointLocation '${dir}/checkpoint', trigger '${trigger}')
	AS SELECT unix_seconds(window.start) AS start, k, count(*) AS n, sum(id) AS total
	FROM drop_duplicates(TABLE(
		SELECT * FROM (SELECT id, k, timestamp_seconds(id + 1000) AS ts FROM STREAM events) WATERMARK ts DELAY OF INTERVAL 200 SECONDS), id, ts)
	GROUP BY window(ts, '100 seconds'), k`

func (j *killedJob) addFiles(count int) {
	for range count {
		var text strings.Builder
		for id := max(j.files*rowsPerFile-20, 0); id < (j.files+1)*rowsPerFile; id++ {
			fmt.Fprintf(&text, "{\"id\":%d,\"k\":%d}\n", id, id%keys)
		}
		j.files++
		sessiontest.AddFile(j, filepath.Join(j.dir, "in"), j.files, text.String())
	}
}

func (j *killedJob) wantedRows() (rows []string) {
	ids := j.files * rowsPerFile
	for start := 0; start < ids; start += 100 {
		for k := range keys {
			n, total := 0, 0
			for id := start; id < min(start+100, ids); id++ {
				if id%keys == k {
					n, total = n+1, total+id
				}
			}
			if n > 0 {
				rows = append(rows, fmt.Sprintf(`{"start":%d,"k":%d,"n":%d,"total":%d}`, start+1000, k, n, total))
			}
		}
	}
	return rows
}

// process is a running driver, whose log is followed.
type process struct {
	*exec.Cmd
	batches   chan struct{} // one for each commit, dropped if nobody waits
	executors chan int      // the pids, as they register
	ended     chan struct{}
	log       sessiontest.Buffer
}

var registered = regexp.MustCompile(`executor registered.* pid=(\d+)`)

func (j *killedJob) start(master, trigger string) *process {
	p := &process{batches: make(chan struct{}), executors: make(chan int, 1000), ended: make(chan struct{})}
	p.Cmd = exec.CommandContext(j.Context(), "driver", "run", "--master", master, "-e", killedScript,
		"-c", "dir="+j.dir, "-c", "trigger="+trigger, "-c", "spark.log.level=DEBUG", "-c", "spark.local.dir="+j.dir,
		"-c", "spark.sql.shuffle.partitions="+strconv.Itoa(1+j.random.IntN(5)))
	log, err := p.StderrPipe()
	if err == nil {
		err = p.Start()
	}
	if err != nil {
		j.Fatal(err)
	}
	go p.follow(log)
	return p
}

func (p *process) follow(log io.Reader) {
	defer close(p.ended)
	for lines := bufio.NewScanner(io.TeeReader(log, &p.log)); lines.Scan(); {
		if match := registered.FindStringSubmatch(lines.Text()); match != nil {
			pid, _ := strconv.Atoi(match[1])
			p.executors <- pid
		}
		if strings.Contains(lines.Text(), "batch committed") {
			select {
			case p.batches <- struct{}{}:
			default:
			}
		}
	}
}

func (p *process) wait() error {
	<-p.ended
	return p.Wait()
}

// awaitRandomMoment returns somewhere within the few batches after the next commit. It keeps the input coming.
func (j *killedJob) awaitRandomMoment(p *process) {
	for waiting := true; waiting; {
		j.addFiles(3)
		select {
		case <-p.batches:
			waiting = false
		case <-p.ended:
			j.Fatalf("the driver has ended by itself: %v\n%s", p.Wait(), p.log.Take())
		case <-time.After(300 * time.Millisecond):
		}
	}
	j.addFiles(2)
	time.Sleep(time.Duration(j.random.Int64N(int64(25 * time.Millisecond))))
}

func (j *killedJob) killDrivers(times int) {
	for i := range times {
		p := j.start([]string{"local[2]", "local-cluster[2,1]"}[i%2], "0 seconds")
		if i%5 == 4 { // while it starts up and recovers
			time.Sleep(time.Duration(j.random.Int64N(int64(60 * time.Millisecond))))
		} else {
			j.awaitRandomMoment(p)
		}
		if err := p.Process.Kill(); err != nil || p.wait() == nil {
			j.Fatalf("the driver was not killed: %v\n%s", err, p.log.Take())
		}
	}
}

func (j *killedJob) killExecutors(times int) {
	p := j.start("local-cluster[2,1]", "0 seconds")
	for range times {
		j.awaitRandomMoment(p)
		select {
		case pid := <-p.executors:
			if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
				j.Fatal(err)
			}
		case <-p.ended:
			j.Fatalf("the driver has ended: %v\n%s", p.Wait(), p.log.Take())
		}
	}
	j.awaitRandomMoment(p)
	if err := errors.Join(p.Process.Signal(syscall.SIGTERM), p.wait()); err != nil {
		j.Fatalf("the driver did not stop cleanly: %v\n%s", err, p.log.Take())
	}
}

func TestKilledDriversAndExecutorsLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	kills, seed := 25, uint64(1)
	if testing.Short() {
		kills = 5
	}
	if soak, err := strconv.Atoi(os.Getenv("GNISTA_KILLS")); err == nil {
		kills, seed = soak, uint64(soak)
	}
	j := &killedJob{T: t, dir: t.TempDir(), random: rand.New(rand.NewPCG(seed, 0))}
	j.addFiles(1)
	j.killDrivers(kills)
	j.killExecutors(kills)

	sessiontest.AddFile(t, filepath.Join(j.dir, "in"), j.files+1, `{"id":999999999,"k":0}`) // closes every window
	if p := j.start("local-cluster[2,1]", "availableNow"); p.wait() != nil {
		t.Fatalf("the last run failed:\n%s", p.log.Take())
	}
	sessiontest.WantRows(t, sessiontest.Output(t, filepath.Join(j.dir, "out")), j.wantedRows())
	t.Logf("%d files, %d kills of each kind", j.files, kills)
	j.wantNoDebris()
}

func (j *killedJob) wantNoDebris() {
	err := filepath.WalkDir(j.dir, func(path string, entry fs.DirEntry, err error) error {
		inside, _ := filepath.Rel(j.dir, path)
		if err == nil && !entry.IsDir() && !expectedFile.MatchString(inside) {
			j.Errorf("left behind: %s", inside)
		}
		return err
	})
	if err != nil {
		j.Fatal(err)
	}
}

var expectedFile = regexp.MustCompile(`^(in/\d+|out/part[^/]*json|out/_gnista/\d+/\d+|checkpoint/(identity|(log|floor|positions)/\d+|state/.*run))$`)
