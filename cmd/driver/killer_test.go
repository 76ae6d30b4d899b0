package main

import (
	"bufio"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/sessiontest"
)

// killer runs a script as processes, and kills them at random moments. The script may use ${dir} and must use ${trigger}.
type killer struct {
	*testing.T
	dir    string
	script string
	conf   conf.Conf
	feed   func(batches int) // adds input for about so many
	kills  int               // of drivers, and again of executors
	random *rand.Rand
}

func newKiller(t *testing.T, kills int, script string) *killer {
	seed := uint64(1)
	if testing.Short() {
		kills = 5
	}
	if soak, err := strconv.Atoi(os.Getenv("GNISTA_KILLS")); err == nil {
		kills, seed = soak, uint64(soak)
	}
	return &killer{T: t, dir: t.TempDir(), script: script, kills: kills, random: rand.New(rand.NewPCG(seed, 0))}
}

func (j *killer) killAll() {
	j.feed(1)
	j.killDrivers(j.kills)
	j.killExecutors(j.kills)
}

// finish lets the job read all that is left.
func (j *killer) finish() {
	if p := j.start("local-cluster[2,1]", "availableNow"); p.wait() != nil {
		j.Fatalf("the last run failed:\n%s", p.log.Take())
	}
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

func (j *killer) start(master, trigger string) *process {
	p := &process{batches: make(chan struct{}), executors: make(chan int, 1000), ended: make(chan struct{})}
	p.Cmd = exec.CommandContext(j.Context(), "driver", "run", "--master", master, "-e", j.script,
		"-c", "dir="+j.dir, "-c", "trigger="+trigger, "-c", "spark.log.level=DEBUG", "-c", "spark.local.dir="+j.dir,
		"-c", "spark.sql.shuffle.partitions="+strconv.Itoa(1+j.random.IntN(5)))
	for key, value := range j.conf {
		p.Args = append(p.Args, "-c", key+"="+value)
	}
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
func (j *killer) awaitRandomMoment(p *process) {
	for waiting := true; waiting; {
		j.feed(3)
		select {
		case <-p.batches:
			waiting = false
		case <-p.ended:
			j.Fatalf("the driver has ended by itself: %v\n%s", p.Wait(), p.log.Take())
		case <-time.After(300 * time.Millisecond):
		}
	}
	j.feed(2)
	time.Sleep(time.Duration(j.random.Int64N(int64(25 * time.Millisecond))))
}

func (j *killer) killDrivers(times int) {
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

func (j *killer) killExecutors(times int) {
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
