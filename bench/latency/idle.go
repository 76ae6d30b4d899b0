package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// clockTick is the unit of times in /proc.
const clockTick = 10 * time.Millisecond

func (t trial) measureIdle() error {
	time.Sleep(*quiet)
	files, before := t.listing(), usage{}
	err := before.add(strconv.Itoa(t.command.Process.Pid))
	time.Sleep(*quiet)
	var after usage
	if err := errors.Join(err, after.add(strconv.Itoa(t.command.Process.Pid))); err != nil {
		return err
	}
	wrote := "nothing"
	if !maps.Equal(files, t.listing()) {
		wrote = "to its checkpoint or output"
	}
	fmt.Printf("%-7s idle for %v: %.2f%% of a core in %d processes, and wrote %s\n", t.engine, *quiet, 100*(after.cpu-before.cpu).Seconds()/quiet.Seconds(), after.processes, wrote)
	return nil
}

// listing returns when each file and folder of the checkpoint and the output was last changed.
func (t trial) listing() map[string]time.Time {
	changed := map[string]time.Time{}
	for _, folder := range []string{"checkpoint", "out"} {
		_ = filepath.Walk(filepath.Join(t.dir, folder), func(path string, info fs.FileInfo, err error) error {
			if err == nil { // a file that goes changes its folder
				changed[path] = info.ModTime()
			}
			return nil
		})
	}
	return changed
}

type usage struct {
	cpu       time.Duration
	processes int
}

// add counts a process and all that it has started.
func (u *usage) add(pid string) error {
	stats, err := filepath.Glob("/proc/[0-9]*/stat")
	found := false
	for _, path := range stats {
		stat, _ := os.ReadFile(path) // a process that has just ended is none of ours
		id, _, _ := strings.Cut(string(stat), " ")
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		const parent, user, system = 1, 11, 12
		switch {
		case id == pid:
			for _, field := range fields[user : system+1] {
				ticks, _ := strconv.Atoi(field)
				u.cpu += time.Duration(ticks) * clockTick
			}
			u.processes, found = u.processes+1, true
		case len(fields) > parent && fields[parent] == pid:
			_ = u.add(id) // it may have ended
		}
	}
	if err == nil && !found {
		err = fmt.Errorf("/proc has no process %s", pid)
	}
	return err
}
