package deploy

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/manualtest"
	"github.com/gnista-io/gnista/internal/standalone"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var commands = map[string]func() *cobra.Command{"master": masterCommand, "worker": workerCommand}

func TestTheManualListsEveryFlag(t *testing.T) {
	var text strings.Builder
	for _, command := range []*cobra.Command{masterCommand(), workerCommand()} {
		fmt.Fprintf(&text, "\n### %s\n\n%s.\n\n```\n%s```\n", strings.Replace(command.UseLine(), " [flags]", "", 1), command.Short, command.Flags().FlagUsages())
	}
	manualtest.Generated(t, "../docs/operations.md", text.String())
}

func TestMistakesAreNamed(t *testing.T) {
	t.Chdir(t.TempDir())
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()
	_, port, _ := net.SplitHostPort(taken.Addr().String())
	for line, want := range map[string]string{
		"master --data-dir m --port 0 --webui-port " + port: "choose another --webui-port",
		"master --host 0.0.0.0":                             "give its name with --host",
		"master --peers a,b":                                "use spark://HOST:PORT",
		"master -c gnista.master.electionTimout=1s":         "did you mean gnista.master.electionTimeout",
		"master -c spark.worker.timeout=soon":               "bad value",
		"master -c spark.network.crypto.enabled=true":       "needs spark.authenticate=true",
		"worker":                                                 "use spark://HOST:PORT",
		"worker spark://127.0.0.1:1 --cores 0":                   "offer from 1",
		"worker spark://127.0.0.1:1 --memory lots":               "--memory",
		"worker spark://127.0.0.1:1 --driver ./there-is-nothing": "name it with --driver",
	} {
		args := strings.Fields(line)
		command := commands[args[0]]()
		command.SetArgs(args[1:])
		if err := command.Execute(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

type manifest struct {
	Data map[string]string
	Spec struct {
		Replicas int
		Template struct {
			Spec struct {
				Containers []struct {
					Command, Args []string
					Ports         []struct {
						Name string
						Port string `yaml:"containerPort"`
					}
				}
			}
		}
	}
}

func readManifests(t *testing.T, name string) (all []manifest) {
	file, err := os.Open(filepath.Join("kubernetes", name+".yaml"))
	must(t, err)
	defer file.Close()
	for decoder := yaml.NewDecoder(file); ; {
		var m manifest
		err := decoder.Decode(&m)
		if errors.Is(err, io.EOF) {
			return all
		}
		must(t, err)
		all = append(all, m)
	}
}

// Without a Kubernetes, this checks only that the manifests agree with the commands and with each other.
func TestManifestsFitTheCommands(t *testing.T) {
	path := filepath.Join(t.TempDir(), "settings")
	must(t, os.WriteFile(path, []byte(readManifests(t, "settings")[0].Data["spark-defaults.conf"]), 0o600))
	settings, err := conf.Load(path, nil, nil)
	must(t, errors.Join(err, (&daemon{conf: settings}).check()))
	for name, newCommand := range commands {
		all := readManifests(t, name)
		workload := all[slices.IndexFunc(all, func(m manifest) bool { return m.Spec.Replicas > 0 })].Spec
		container, flags := workload.Template.Spec.Containers[0], newCommand().Flags()
		must(t, flags.Parse(container.Args))
		flag := func(name string) string { return flags.Lookup(name).Value.String() }
		if want := fmt.Sprintf("[%s] [{rpc %s} {http %s}]", name, flag("port"), flag("webui-port")); fmt.Sprint(container.Command, container.Ports) != want {
			t.Errorf("the container has %v and %v, want %s", container.Command, container.Ports, want)
		}
		if name != "master" {
			continue
		}
		var peers []string
		for i := range workload.Replicas {
			peers = append(peers, strings.Replace(flag("host"), "$(POD_NAME)", fmt.Sprint("gnista-master-", i), 1)+":"+flag("port"))
		}
		if want := strings.Join(peers, ","); flag("peers") != want || conf.Master.Get(settings) != standalone.Scheme+want {
			t.Errorf("--peers and spark.master must both be %s", want)
		}
	}
}
