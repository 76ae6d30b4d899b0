package standalone

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/standalone/ledger"
	"github.com/gnista-io/gnista/rpc"
)

const (
	launchVersion = 1
	// launchVariable marks a process that finds its Launch on descriptor 3, where no other user can see it.
	launchVariable = "GNISTA_LAUNCHED"
	// ExecutorFlag is the first argument of an executor that is not started by hand.
	ExecutorFlag = "--gnista-executor"
)

// Launch is what a launched process is told.
type Launch struct {
	Version int
	Process ledger.ProcessID
	Worker  rpc.Address // the application's Worker endpoint; zero for a driver in client mode
	Host    string      // under which others reach the process
	Cores   int
	Driver  ledger.Demand // for an executor
	Conf    conf.Conf
}

// Start starts cmd and passes it l.
func (l Launch) Start(cmd *exec.Cmd) error {
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	defer r.Close()
	cmd.ExtraFiles, cmd.Env = []*os.File{r}, append(cmd.Environ(), launchVariable+"=3")
	l.Version = launchVersion
	go func() { // ends at the latest with the process
		defer w.Close()
		_ = json.NewEncoder(w).Encode(l)
	}()
	return cmd.Start()
}

// TakeLaunch returns this process's Launch, or nil. Its own children do not inherit it.
func TakeLaunch() (*Launch, error) {
	if os.Getenv(launchVariable) == "" {
		return nil, nil
	}
	os.Unsetenv(launchVariable)
	pipe := os.NewFile(3, "launch")
	defer pipe.Close()
	var l Launch
	if err := json.NewDecoder(pipe).Decode(&l); err != nil {
		return nil, fmt.Errorf("%s is for a worker's own use: %w", launchVariable, err)
	}
	if l.Version != launchVersion {
		return nil, fmt.Errorf("the worker launches in format %d and this program reads %d: build it with the worker's release of Gnista", l.Version, launchVersion)
	}
	return &l, nil
}

// ExecutorSettings returns those of c that an executor needs before its driver has told it the rest.
func ExecutorSettings(c conf.Conf) conf.Conf {
	c = c.With(nil)
	maps.DeleteFunc(c, func(key, _ string) bool {
		return !slices.ContainsFunc([]string{"spark.rpc.", "spark.network.", conf.LogLevel.Key, conf.LogFormat.Key, conf.RegistrationTimeout.Key},
			func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	})
	return c
}
