package cluster

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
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

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/faultnet"
)

var registeredPID = regexp.MustCompile(`executor registered.* pid=(\d+)`)

func pids(log fmt.Stringer) (all []int) {
	for _, match := range registeredPID.FindAllStringSubmatch(log.String(), -1) {
		pid, _ := strconv.Atoi(match[1])
		all = append(all, pid)
	}
	return all
}

// alive takes a zombie for dead: an orphan is reaped only when the machine's init gets to it.
func alive(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return syscall.Kill(pid, 0) == nil && !bytes.Contains(stat, []byte(") Z "))
}

func TestChildrenShuffleAndEndWithClose(t *testing.T) {
	c := start(t, "local-cluster[2,2]", conf.Conf{
		"spark.authenticate": "true", "spark.network.crypto.enabled": "true", "spark.io.encryption.enabled": "true",
		"gnista.blocks.memoryFraction": "0",
	}, nil)
	wantIDs(t, c.run(t, script{IDs: 1000, Partitions: 3}.stage(5), script{Read: []int{0}}.stage(3)), 5000)
	secret := conf.AuthSecret.Get(c.driver.conf)
	for _, pid := range pids(c.log) {
		for _, file := range []string{"cmdline", "environ"} {
			if text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file)); bytes.Contains(text, []byte(secret)) {
				t.Errorf("the secret is in the child's %s", file)
			}
		}
		if group, _ := syscall.Getpgid(pid); group == syscall.Getpgrp() {
			t.Error("Ctrl-C would reach a child")
		}
	}
	c.Close()
	if all := pids(c.log); len(all) != 2 || alive(all[0]) || alive(all[1]) || c.Cores() != 4 {
		t.Errorf("executors %v with %d cores", all, c.Cores())
	}
	if log := c.log.String(); strings.Contains(log, "WARN") || strings.Contains(log, "ERROR") || strings.Contains(log, secret) {
		t.Error("a clean run logs a problem or the secret")
	}
}

func TestChildrenGetABinarySecretIntact(t *testing.T) {
	file := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(file, []byte("\xff\x00\xfe not text"), 0o600); err != nil {
		t.Fatal(err)
	}
	c := start(t, "local-cluster[1,1]", conf.Conf{"spark.authenticate": "true", "spark.authenticate.secret.file": file}, nil)
	wantIDs(t, c.run(t, script{IDs: 3}.stage(1)), 3)
}

func TestOneJobSurvivesManyKills(t *testing.T) {
	const kills = 25
	c := start(t, "local-cluster[2,1]", conf.Conf{"gnista.blocks.memoryFraction": "0", "spark.task.maxFailures": "1"}, nil)
	allKilled := filepath.Join(t.TempDir(), "all killed")
	go func() {
		defer func() { _ = os.WriteFile(allKilled, nil, 0o600) }()
		random := rand.New(rand.NewPCG(1, 2))
		for n := 0; n < kills && t.Context().Err() == nil; {
			time.Sleep(time.Duration(random.IntN(150)) * time.Millisecond)
			if all := pids(c.log); len(all) > n {
				_ = syscall.Kill(all[n], syscall.SIGKILL)
				n++
			}
		}
	}()
	const pause = 10 * time.Millisecond
	wantIDs(t, c.run(t,
		script{IDs: 100, Partitions: 6, Random: true, Pause: pause}.stage(8),
		script{Read: []int{0}, Partitions: 6, Pause: pause}.stage(6),
		script{Read: []int{1}, Pause: pause, Until: allKilled}.stage(6)), 800)
	faultnet.Eventually(t, "all are replaced", func() bool { return len(pids(c.log)) == kills+2 })
}

func TestFrozenChildIsKilledAndReplaced(t *testing.T) {
	c := start(t, "local-cluster[2,1]", conf.Conf{"spark.network.timeout": "1s"}, nil)
	frozen := pids(c.log)[0]
	if err := syscall.Kill(frozen, syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	wantIDs(t, c.run(t, script{IDs: 10, Partitions: 2}.stage(4), script{Read: []int{0}}.stage(2)), 40)
	faultnet.Eventually(t, "it is replaced", func() bool { return !alive(frozen) && len(pids(c.log)) >= 3 })
}

func TestChildrenThatNeverComeUp(t *testing.T) {
	_, err := Start(t.Context(), Options{
		Master: "local-cluster[2,1]", Conf: conf.Conf{"test.crash": "yes", "spark.deploy.maxExecutorRetries": "2"}, Logger: slog.New(slog.DiscardHandler),
	})
	if err == nil || !strings.Contains(err.Error(), "2 times in a row") || !strings.Contains(err.Error(), "exit status 3") {
		t.Fatalf("got %v", err)
	}
}

const idleDriverVariable = "GNISTA_TEST_IDLE_DRIVER"

// runIdleDriver is a driver whose job spills, prints, and then takes for ever.
func runIdleDriver() {
	c, err := Start(context.Background(), Options{Master: "local-cluster[2,1]", Conf: conf.Conf{
		conf.LocalDir.Key: os.Getenv(idleDriverVariable), "gnista.blocks.memoryFraction": "0",
	}})
	if err == nil {
		_, err = c.RunJob(context.Background(), Job{Stages: []Stage{
			script{IDs: 10, Partitions: 2}.stage(2), script{Read: []int{0}, Pause: time.Hour, Print: "from a task\n"}.stage(2),
		}})
	}
	panic(err)
}

func TestChildrenDieWithTheirDriver(t *testing.T) {
	dir := t.TempDir()
	var stdout, stderr faultnet.Log
	driver := exec.CommandContext(t.Context(), os.Args[0])
	driver.Env, driver.Stdout, driver.Stderr = append(os.Environ(), idleDriverVariable+"="+dir), &stdout, &stderr
	if err := driver.Start(); err != nil {
		t.Fatal(err)
	}
	faultnet.Eventually(t, "the tasks run", func() bool { return strings.Count(stderr.String(), "from a task") == 2 })
	folders := func() int { entries, _ := os.ReadDir(dir); return len(entries) }
	children := pids(&stderr)
	if len(children) != 2 || folders() != 2 || stdout.String() != "" {
		t.Fatalf("children %v, %d folders, stdout %q", children, folders(), stdout.String())
	}
	_ = driver.Process.Kill()
	_ = driver.Wait()
	faultnet.Eventually(t, "the children are gone with their folders", func() bool { return !alive(children[0]) && !alive(children[1]) && folders() == 0 })
}
