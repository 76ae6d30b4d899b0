package deploy

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/standalone"
	"github.com/gnista-io/gnista/internal/standalone/worker"
)

const (
	// spareMemory is left to the system, as Spark leaves it, and leastMemory is enough for a driver and an executor.
	spareMemory = 1024 * conf.MiB
	leastMemory = 2048 * conf.MiB
)

func workerCommand() *cobra.Command {
	var d daemon
	var o worker.Options
	var memory string
	command := &cobra.Command{
		Use:     "worker [flags] spark://HOST:PORT[,HOST:PORT...]",
		Short:   "Run the drivers and executors that the masters place here; SIGTERM drains",
		Example: "  worker --work-dir /var/lib/gnista/worker --host w1 --cores 8 --memory 24g spark://m1:7077,m2:7077,m3:7077",
		Args:    cobra.MaximumNArgs(1),
	}
	flags := command.Flags()
	flags.IntVar(&o.Offer.Cores, "cores", 0, "the cores to offer (default: those of the machine or container)")
	flags.StringVar(&memory, "memory", "", "the `SIZE` of the memory to offer, such as 16g (default: that of the machine or container less 1g)")
	flags.StringVar(&o.Dir, "work-dir", "gnista-worker", "the `FOLDER` for applications' files and logs")
	flags.StringVar(&o.Program, "driver", "", "the `PATH` of the driver command, which runs scripts (default: beside this program, or on the PATH)")
	return d.declare(command, 0, 8081, func(ctx context.Context, args []string) (err error) {
		o.Host, o.Bind, o.Port, o.UIPort, o.Conf, o.Logger = d.host, d.bind, d.port, d.uiPort, d.conf, d.log
		if o.Masters = d.conf[conf.Master.Key]; len(args) == 1 {
			o.Masters = args[0]
		}
		if !flags.Changed("cores") {
			o.Offer.Cores = runtime.GOMAXPROCS(0)
		}
		if err := complete(&o, memory); err != nil {
			return err
		}
		if need := conf.ExecutorMemory.Get(d.conf) / conf.MiB; int64(o.Offer.MemoryMiB) < need {
			d.log.Warn("--memory is too little for an executor of the default size; a bare number is MiB", "memoryMiB", o.Offer.MemoryMiB, "executorMiB", need)
		}
		w, err := worker.Start(o)
		if err != nil {
			return failed(err)
		}
		return failed(errors.Join(w.Run(ctx), w.Close()))
	})
}

// complete checks the options, and fills in what the machine decides.
func complete(o *worker.Options, memory string) (err error) {
	if o.Masters == "" {
		return fmt.Errorf("name the masters: use spark://HOST:PORT[,HOST:PORT...] as the argument, or as the setting %s", conf.Master.Key)
	} else if _, err := standalone.ParseMasters(o.Masters); err != nil {
		return err
	}
	bytes := max(machineMemory()-spareMemory, leastMemory)
	if memory != "" {
		if bytes, err = conf.ParseBytes(memory, conf.MiB); err != nil {
			return fmt.Errorf("--memory: %w", err)
		}
	}
	if o.Offer.MemoryMiB = int(bytes / conf.MiB); o.Offer.Cores < 1 || o.Offer.Cores > 1<<16 || o.Offer.MemoryMiB < 1 {
		return errors.New("offer from 1 to 65536 --cores, and a --memory of at least 1m")
	}
	if o.Program, err = findDriver(o.Program); err != nil {
		return fmt.Errorf("a worker needs the driver command; put it beside this program, or name it with --driver: %w", err)
	}
	o.Dir, err = filepath.Abs(o.Dir)
	return err
}

func findDriver(path string) (_ string, err error) {
	if path == "" {
		self, _ := os.Executable()
		if path, err = exec.LookPath(filepath.Join(filepath.Dir(self), "driver")); err != nil {
			path = "driver"
		}
	}
	if path, err = exec.LookPath(path); err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// machineMemory returns the least of what Linux and a container's limit say, or 0.
func machineMemory() (bytes int64) {
	info, _ := os.ReadFile("/proc/meminfo")
	if _, err := fmt.Sscanf(string(info), "MemTotal: %d kB", &bytes); err != nil {
		return 0
	}
	text, _ := os.ReadFile("/sys/fs/cgroup/memory.max")
	if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
		return min(limit, bytes<<10)
	}
	return bytes << 10
}
