package deploy

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gnista-io/gnista/internal/testbed"
)

// service is one of the compose file, as docker-compose has resolved it.
type service struct {
	Image               string
	Entrypoint, Command []string
	Environment         map[string]string
	WorkingDir          string `json:"working_dir"`
	Volumes             []struct {
		Type, Source, Target string
		ReadOnly             bool `json:"read_only"`
	}
	Ports []struct {
		HostIP string `json:"host_ip"`
		Target int
	}
	Healthcheck struct{ Test []string }
}

func needTools(t *testing.T) {
	tools := os.Getenv("GNISTA_TEST_TOOLS")
	if tools == "" {
		t.Skip("GNISTA_TEST_TOOLS is not set; .ci/servers sets it")
	}
	t.Setenv("PATH", os.Getenv("PATH")+":"+tools)
}

func output(t *testing.T, cmd *exec.Cmd) []byte {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd, err, out, &stderr)
	}
	return out
}

func readCompose(t *testing.T) map[string]service {
	var file struct{ Services map[string]service }
	must(t, json.Unmarshal(output(t, exec.Command("docker-compose", "-f", "compose.yaml", "config", "--format", "json")), &file))
	return file.Services
}

// A stack runs the compose file's services without a container engine: each with its own command,
// environment and volumes, in network and mount namespaces of its own, under its own name.
type stack struct {
	*testing.T
	dir      string
	services map[string]service
	hosts    map[string]*testbed.Host
	nodes    map[string]*testbed.Node
}

// newStack leaves Kafka and MinIO on the hub. S3 clients reach MinIO on their own loopback.
func newStack(t *testing.T) *stack {
	s := &stack{T: t, dir: t.TempDir(), services: readCompose(t), hosts: map[string]*testbed.Host{}, nodes: map[string]*testbed.Node{}}
	network, err := testbed.NewNetwork()
	must(t, err)
	names := "127.0.0.1 localhost minio\n" + testbed.Hub + " kafka\n"
	for _, name := range slices.Sorted(maps.Keys(s.services)) {
		if name != "minio" && name != "kafka" {
			s.hosts[name], err = network.AddHost()
			must(t, err)
			must(t, s.hosts[name].Relay("9000"))
			names += s.hosts[name].IP + " " + name + "\n"
		}
	}
	must(t, os.WriteFile(filepath.Join(s.dir, "hosts"), []byte(names), 0o644))
	output(t, exec.Command("mount", "--bind", filepath.Join(s.dir, "hosts"), "/etc/hosts"))
	t.Cleanup(func() {
		for name, n := range s.nodes {
			if n.Kill(); t.Failed() {
				text, _ := os.ReadFile(n.Log)
				t.Logf("%s:\n%s", name, text)
			}
		}
	})
	return s
}

// mountScript takes a source, a target and a mode for each mount, then "--", a folder, and what to run there.
const mountScript = `set -e
for root in /run /srv /var/lib; do mount -t tmpfs none $root; done
while [ "$1" != -- ]; do mkdir -p "$2"; mount --bind -o "$3" "$1" "$2"; shift 3; done
cd "$2"; shift 2; exec "$@"`

// container returns the arguments and environment that run a command as a service would.
func (s *stack) container(name string, command ...string) (args, env []string) {
	service, workingDir := s.services[name], s.TempDir()
	args = []string{"unshare", "--mount", "sh", "-c", mountScript, name}
	for _, v := range service.Volumes {
		if v.Type == "volume" {
			v.Source = filepath.Join(s.dir, "volumes", v.Source)
			must(s.T, os.MkdirAll(v.Source, 0o755))
		}
		if v.Target == service.WorkingDir {
			workingDir = v.Source
		} else {
			args = append(args, v.Source, v.Target, map[bool]string{true: "ro", false: "rw"}[v.ReadOnly])
		}
	}
	env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + workingDir}
	for key, value := range service.Environment {
		env = append(env, key+"="+value)
	}
	if len(command) == 0 {
		command = slices.Concat(service.Entrypoint, service.Command)
	}
	return slices.Concat(args, []string{"--", workingDir}, command), env
}

func (s *stack) up(names ...string) {
	for _, name := range names {
		n := &testbed.Node{Host: s.hosts[name], Log: filepath.Join(s.dir, name+".log")}
		n.Args, n.Env = s.container(name)
		s.nodes[name] = n
		must(s.T, n.Start())
	}
}

// run is `docker compose run`.
func (s *stack) run(name string, command ...string) *exec.Cmd {
	args, env := s.container(name, command...)
	cmd := s.hosts[name].Command(args...)
	cmd.Env = env
	return cmd
}

func (s *stack) secret(volume, file string) string {
	text, err := os.ReadFile(filepath.Join(s.dir, "volumes", volume, file))
	must(s.T, err)
	return string(text)
}

// isolate runs the test again in namespaces, with the commands built, and reports whether this is that run.
func isolate(t *testing.T) (inside bool) {
	if testbed.Isolated() {
		return true
	}
	bin := t.TempDir()
	must(t, testbed.Build(bin))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	cmd, err := testbed.Isolate(fmt.Sprintf("-test.run=^%s$", t.Name()), "-test.v", "-test.timeout=8m")
	must(t, err)
	out, err := cmd.CombinedOutput()
	if t.Logf("%s", out); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Errorf("in its namespaces the test has not passed: %v", err)
	}
	return false
}
