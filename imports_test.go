package gnista_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/gnista-io/gnista/"

var clusterLayer = []string{"rpc", "endpoint", "scheduler", "blockmanager", "heartbeat", "internal/cluster", "internal/standalone"}

// forbiddenImports says what the packages under each folder must not reach, even indirectly.
var forbiddenImports = map[string][]string{
	"rpc":                 {"endpoint", "scheduler", "blockmanager", "heartbeat", "internal/cluster", "internal/sql", "internal/vector"},
	"scheduler":           {"rpc", "endpoint", "internal/cluster", "internal/sql", "internal/vector"},
	"blockmanager":        {"endpoint", "scheduler", "internal/cluster", "internal/sql", "internal/vector"},
	"heartbeat":           {"endpoint", "internal/cluster", "internal/sql", "internal/vector"},
	"endpoint":            {"internal/cluster", "internal/sql", "internal/vector"},
	"internal/cluster":    {"internal/sql", "internal/vector"},
	"internal/standalone": {"internal/cluster", "internal/sql", "internal/vector"},
	"deploy":              {"internal/cluster", "internal/sql", "internal/vector"},
	"cmd/master":          {"internal/cluster", "internal/sql", "internal/vector"},
	"cmd/worker":          {"internal/cluster", "internal/sql", "internal/vector"},
	"internal/sql":        append([]string{"internal/exec", "internal/physical"}, clusterLayer...),
	"internal/vector":     clusterLayer,
	"internal/physical":   append([]string{"internal/exec"}, clusterLayer...),
	"internal/exec":       clusterLayer,
	"internal/python":     append([]string{"internal/exec", "internal/physical"}, clusterLayer...),
	"internal/state":      clusterLayer,
	"internal/checkpoint": clusterLayer,
	"internal/format":     clusterLayer,
	"internal/ui":         clusterLayer,
	"internal/monitor":    clusterLayer,
	"internal/session":    {"internal/connect"},
	"internal/connector":  append([]string{"internal/exec"}, clusterLayer...),
}

func TestImportsPointOneWay(t *testing.T) {
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	under := func(pkg, folder string) bool { return strings.HasPrefix(pkg+"/", module+folder+"/") }
	for folder, forbidden := range forbiddenImports {
		checked := 0
		for line := range strings.Lines(string(listing)) {
			packages := strings.Fields(line)
			if !under(packages[0], folder) {
				continue
			}
			checked++
			for _, dependency := range packages[1:] {
				if slices.ContainsFunc(forbidden, func(other string) bool { return under(dependency, other) }) {
					t.Errorf("%s must not depend on %s", packages[0], dependency)
				}
			}
		}
		if checked == 0 {
			t.Errorf("there is no package under %s", folder)
		}
	}
}
