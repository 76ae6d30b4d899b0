package testbed

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	mathrand "math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/standalone"
	"github.com/gnista-io/gnista/internal/standalone/ledger"
)

// Patience is how long anything is waited for. It is for a machine that is busy with other work.
const Patience = 90 * time.Second

// Node is a server that can be killed and started again. It writes to the file Log.
type Node struct {
	Name, Address string
	Dir, Log      string
	Host          *Host
	Args, Env     []string

	cmd    *exec.Cmd
	exited chan struct{}
}

// Start starts the node, unless it runs.
func (n *Node) Start() error {
	if n.Running() {
		return nil
	}
	log, err := os.OpenFile(n.Log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd, exited := n.Host.Command(n.Args...), make(chan struct{})
	cmd.Stdout, cmd.Stderr, cmd.Env, cmd.SysProcAttr = log, log, n.Env, standalone.ChildAttributes()
	if err := cmd.Start(); err != nil {
		return err
	}
	n.cmd, n.exited = cmd, exited
	go func() {
		defer close(exited)
		_ = cmd.Wait() // Stop looks at the state
	}()
	return nil
}

// Running reports whether the node has been started and has not exited.
func (n *Node) Running() bool {
	select {
	case <-n.exited:
		return false
	default:
		return n.cmd != nil
	}
}

// Signal does nothing to a node that does not run.
func (n *Node) Signal(signal syscall.Signal) {
	if n.Running() {
		_ = n.cmd.Process.Signal(signal)
	}
}

// Wait returns the node's exit status, which is -1 after a signal.
func (n *Node) Wait() int {
	if n.cmd == nil {
		return 0
	}
	<-n.exited
	return n.cmd.ProcessState.ExitCode()
}

// Kill returns when the node is gone.
func (n *Node) Kill() {
	n.Signal(syscall.SIGKILL)
	n.Wait()
}

// Options describes a cluster, which always authenticates and encrypts.
type Options struct {
	Dir              string
	Bin              string // holds driver, master and worker; they are on the PATH if it is empty
	Masters, Workers int
	Cores            int // of each worker
	Conf             conf.Conf
	Network          *Network // nil for loopback
}

// Cluster is masters and workers.
type Cluster struct {
	Dir, URL, Secret string
	Conf             conf.Conf
	Masters, Workers []*Node
	Client           *standalone.Client

	options Options
	env     []string
}

// Start returns once the workers have registered. The cluster needs Close even after an error.
func Start(o Options) (_ *Cluster, err error) {
	c := &Cluster{Dir: o.Dir, Secret: rand.Text(), options: o, env: append(os.Environ(), "SPARK_CONF_DIR="+o.Dir)}
	var peers []string
	for range o.Masters {
		m, err := c.newNode("master", &c.Masters)
		if err != nil {
			return c, err
		}
		peers = append(peers, m.Address)
	}
	c.URL = standalone.Scheme + strings.Join(peers, ",")
	c.Conf = o.Conf.With(conf.Conf{conf.Master.Key: c.URL, conf.Authenticate.Key: "true", conf.NetworkCrypto.Key: "true", conf.AuthSecret.Key: c.Secret})
	var properties bytes.Buffer
	for key, value := range c.Conf {
		fmt.Fprintln(&properties, key, value)
	}
	errs := []error{os.WriteFile(filepath.Join(o.Dir, "spark-defaults.conf"), properties.Bytes(), 0o600)}
	for _, m := range c.Masters {
		errs = append(errs, c.startMaster(m))
	}
	for range o.Workers {
		_, err := c.AddWorker()
		errs = append(errs, err)
	}
	c.Client, err = standalone.Dial(c.URL, c.Conf, slog.New(slog.DiscardHandler))
	if err := errors.Join(append(errs, err)...); err != nil {
		return c, err
	}
	_, err = c.Await("the workers register", func(v ledger.Overview) bool { return len(v.Workers) == o.Workers })
	return c, err
}

func (c *Cluster) newNode(program string, kin *[]*Node) (n *Node, err error) {
	n = &Node{Name: program + strconv.Itoa(len(*kin)+1), Env: c.env}
	n.Dir, n.Log = filepath.Join(c.Dir, n.Name), filepath.Join(c.Dir, n.Name+".log")
	ip, port := "127.0.0.1", freePort()
	if c.options.Network != nil {
		if n.Host, err = c.options.Network.AddHost(); err != nil {
			return nil, err
		}
		ip = n.Host.IP
	}
	n.Address, n.Args = ip+":"+port, []string{filepath.Join(c.options.Bin, program), "--host", ip, "--port", port, "--webui-port", "0"}
	*kin = append(*kin, n)
	return n, nil
}

// freePort stays below the ports that the kernel hands out, so that none is taken while its node is down.
func freePort() string {
	for {
		port := strconv.Itoa(20000 + mathrand.IntN(12000))
		if l, err := net.Listen("tcp", "127.0.0.1:"+port); !errors.Is(err, syscall.EADDRINUSE) {
			if err == nil {
				l.Close()
			}
			return port
		}
	}
}

func (c *Cluster) startMaster(m *Node) error {
	m.Args = append(m.Args, "--data-dir", m.Dir, "--peers", c.URL)
	return m.Start()
}

// AddMaster starts a master that waits to be made a member.
func (c *Cluster) AddMaster() (*Node, error) {
	m, err := c.newNode("master", &c.Masters)
	if err != nil {
		return nil, err
	}
	return m, c.startMaster(m)
}

// AddWorker starts a worker.
func (c *Cluster) AddWorker() (*Node, error) {
	w, err := c.newNode("worker", &c.Workers)
	if err != nil {
		return nil, err
	}
	w.Args = append(w.Args, "--work-dir", w.Dir, "--cores", strconv.Itoa(c.options.Cores), "--memory", "64g")
	return w, w.Start()
}

// Close kills the nodes, and with the workers their processes.
func (c *Cluster) Close() {
	for _, n := range slices.Concat(c.Workers, c.Masters) {
		n.Kill()
	}
	if c.Client != nil {
		c.Client.Close()
	}
}

// Command returns the driver command with the cluster's settings.
func (c *Cluster) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(c.options.Bin, "driver"), args...)
	cmd.Dir, cmd.Env = c.Dir, c.env
	return cmd
}

// Driver runs the driver command, and returns its stdout. Its error holds its stderr.
func (c *Cluster) Driver(args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	out, err := c.Command(ctx, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("driver %s: %w: %s", args[0], err, exit.Stderr)
	}
	return strings.TrimSpace(string(out)), err
}

// Await returns the first overview that is as wanted.
func (c *Cluster) Await(what string, wanted func(ledger.Overview) bool) (last ledger.Overview, _ error) {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	for {
		o, err := standalone.Ask[ledger.Overview](ctx, c.Client, time.Second, endpoint.Describe{})
		if err != nil {
			return last, fmt.Errorf("waited in vain until %s; last seen: %+v\n%w", what, last, err)
		}
		if last = o; wanted(o) {
			return o, nil
		}
		standalone.Sleep(ctx, 25*time.Millisecond)
	}
}

// Node returns the node with an address, or the worker that has an id in the overview.
func (c *Cluster) Node(o ledger.Overview, name string) *Node {
	for _, w := range o.Workers {
		if w.ID == name {
			name = w.Address
		}
	}
	nodes := slices.Concat(c.Masters, c.Workers)
	return nodes[slices.IndexFunc(nodes, func(n *Node) bool { return n.Address == name })]
}

// Application returns an application of the overview, or one without an id.
func Application(o ledger.Overview, id string) ledger.ApplicationView {
	if i := slices.IndexFunc(o.Applications, func(a ledger.ApplicationView) bool { return a.ID == id }); i >= 0 {
		return o.Applications[i]
	}
	return ledger.ApplicationView{}
}

// Running returns the processes that run.
func Running(processes []ledger.ProcessView) []ledger.ProcessView {
	return slices.DeleteFunc(slices.Clone(processes), func(p ledger.ProcessView) bool { return p.State != ledger.Running })
}

// Build makes the driver, master and worker commands in dir. The working directory must be within the module.
func Build(dir string) error {
	const commands = "github.com/gnista-io/gnista/cmd/"
	cmd := exec.Command("go", "build", "-o", dir+"/", commands+"driver", commands+"master", commands+"worker")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w: %s", err, out)
	}
	return nil
}
