package cluster

import (
	"fmt"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/gnista-io/gnista/internal/standalone"
)

const (
	// maxCores keeps the fetches of an executor's tasks within what one connection carries.
	maxCores = 1000
	// maxChildren is more processes than one machine runs usefully.
	maxChildren = 256
)

// Mode says where executors come from.
type Mode int

const (
	// Local has one executor inside the driver.
	Local Mode = iota
	// LocalCluster has child processes, which the driver replaces when they die.
	LocalCluster
	// External waits for executors that are started by hand.
	External
	// Standalone asks the masters of a cluster for executors.
	Standalone
)

// Master is a parsed master URL.
type Master struct {
	Mode        Mode
	Executors   int
	Cores       int // of each executor; 0 if External or Standalone
	MaxFailures int // 0 unless the URL gives it
	MemoryMiB   int // 0 unless the URL gives it
}

var masterURL = regexp.MustCompile(`^([a-z-]+)(?:\[([^\]]*)\])?$`)

// ParseMaster reads local, local[N], local[*], local[N,FAILURES], local-cluster[EXECUTORS,CORES],
// local-cluster[EXECUTORS,CORES,MiB], external[EXECUTORS] or spark://HOST:PORT[,HOST:PORT...].
func ParseMaster(url string) (Master, error) {
	if strings.HasPrefix(strings.TrimSpace(url), standalone.Scheme) {
		_, err := standalone.ParseMasters(url)
		return Master{Mode: Standalone}, err
	}
	kind, n := splitMaster(strings.TrimSpace(url))
	var m Master
	switch count := len(n); {
	case kind == "local" && count <= 2:
		n = append(n, 0, 0)
		m = Master{Mode: Local, Executors: 1, Cores: max(n[0], 1), MaxFailures: n[1]}
	case kind == "local-cluster" && (count == 2 || count == 3):
		n = append(n, 0)
		m = Master{Mode: LocalCluster, Executors: n[0], Cores: n[1], MemoryMiB: n[2]}
	case kind == "external" && count == 1:
		return Master{Mode: External, Executors: n[0]}, nil
	default:
		return m, fmt.Errorf("master %q is not understood; use local[N], local[*], local[N,FAILURES], "+
			"local-cluster[EXECUTORS,CORES], external[EXECUTORS] or spark://HOST:PORT, with numbers from 1", url)
	}
	if m.Cores > maxCores || m.Executors > maxChildren {
		return Master{}, fmt.Errorf("master %q is too large; use at most %d executors of %d cores", url, maxChildren, maxCores)
	}
	return m, nil
}

// splitMaster returns the word before the brackets and the positive numbers within, or nothing.
func splitMaster(url string) (kind string, numbers []int) {
	match := masterURL.FindStringSubmatch(url)
	if match == nil || match[1] == url {
		return url, nil
	}
	for i, text := range strings.Split(match[2], ",") {
		text = strings.TrimSpace(text)
		if i == 0 && text == "*" && match[1] == "local" {
			text = strconv.Itoa(min(runtime.GOMAXPROCS(0), maxCores))
		}
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil || n < 1 {
			return "", nil
		}
		numbers = append(numbers, int(n))
	}
	return match[1], numbers
}
