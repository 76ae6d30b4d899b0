// Package testbed runs whole clusters as processes of one machine, for tests and the chaos command.
//
// Invariant: it signals only processes that it has started, or that those have, and changes only
// networks inside a namespace of its own.
package testbed

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/gnista-io/gnista/internal/standalone"
)

const (
	isolatedVariable = "GNISTA_TESTBED_ISOLATED"
	// subnet is reserved for tests of networks (RFC 2544).
	subnet = "198.18.0."
	// Hub is the address of the isolated process itself, which reaches every host.
	Hub = subnet + "1"
)

// Isolated reports whether this process was started by Isolate.
func Isolated() bool { return os.Getenv(isolatedVariable) != "" && os.Getpid() == 1 }

// Isolate returns a command that runs this program again with a network, mounts and process ids of
// its own, so that all it starts ends with it. It needs Linux with util-linux and iproute2.
func Isolate(args ...string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	flags := []string{"--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"}
	if os.Getuid() != 0 {
		flags = append(flags, "--map-root-user")
	}
	cmd := exec.Command("unshare", slices.Concat(flags, []string{self}, args)...)
	cmd.Env = append(os.Environ(), isolatedVariable+"=1", "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
	cmd.SysProcAttr = standalone.ChildAttributes()
	return cmd, cmd.Err
}

// Network is a bridge with hosts on it.
type Network struct{ hosts int }

// Host is a network namespace. A nil Host is the machine itself.
type Host struct {
	IP     string
	holder *exec.Cmd // keeps the namespace while its servers are down
	stdin  io.Closer
}

// NewNetwork makes the bridge.
func NewNetwork() (*Network, error) {
	if !Isolated() {
		return nil, errors.New("a test network is made only inside Isolate")
	}
	var hub *Host
	return &Network{}, hub.ip("link set lo up", "link add hub type bridge", "addr add "+Hub+"/24 dev hub", "link set hub address 02:00:00:00:00:01 up")
}

// AddHost adds a host, which lasts as long as the isolated process.
func (n *Network) AddHost() (_ *Host, err error) {
	n.hosts++
	h := &Host{IP: subnet + strconv.Itoa(1+n.hosts), holder: exec.Command("unshare", "--net", "sh", "-c", "echo; exec cat")}
	ready, err := h.holder.StdoutPipe()
	if err == nil {
		h.stdin, err = h.holder.StdinPipe()
	}
	if err == nil {
		err = h.holder.Start()
	}
	if err == nil {
		_, err = ready.Read(make([]byte, 1))
	}
	if err != nil {
		return nil, fmt.Errorf("make a network namespace: %w", err)
	}
	var hub *Host
	link := "link" + strconv.Itoa(n.hosts)
	return h, errors.Join(
		hub.ip(fmt.Sprintf("link add %s type veth peer name eth0 netns %d", link, h.holder.Process.Pid), "link set "+link+" master hub up"),
		h.ip("link set lo up", "addr add "+h.IP+"/24 dev eth0", "link set eth0 up"))
}

// Command returns a command that runs on the host.
func (h *Host) Command(args ...string) *exec.Cmd {
	if h != nil {
		args = append([]string{"nsenter", "--target", strconv.Itoa(h.holder.Process.Pid), "--net"}, args...)
	}
	return exec.Command(args[0], args[1:]...)
}

func (h *Host) ip(commands ...string) error {
	cmd := h.Command("ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("ip %q: %w: %s", commands, err, out)
	}
	return nil
}

// Drop loses, without a word to either side, all that h sends to the others.
func (h *Host) Drop(others ...*Host) error {
	var commands []string
	for _, other := range others {
		commands = append(commands, "neigh replace "+other.IP+" lladdr 02:00:00:00:ff:ff nud permanent dev eth0")
	}
	return h.ip(commands...)
}

// Heal undoes every Drop of h.
func (h *Host) Heal() error { return h.ip("neigh flush dev eth0 nud permanent") }
