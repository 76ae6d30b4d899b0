package gnista_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// This follows docs/go.md.
func TestAModuleOutsideTheCheckoutRunsAStatefulJobOnExecutors(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a program")
	}
	t.Parallel()
	checkout, err := os.Getwd()
	must(t, err)
	dir := t.TempDir()
	for _, file := range []string{"examples/stocks/main.go", "go.sum"} {
		text, err := os.ReadFile(file)
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, filepath.Base(file)), text, 0o644))
	}
	var output []byte
	for _, args := range [][]string{
		{"mod", "init", "example.com/job"},
		{"mod", "edit", "-require", "github.com/gnista-io/gnista@v0.0.0", "-replace", "github.com/gnista-io/gnista=" + checkout},
		{"run", "-mod=mod", ".", "local-cluster[2,1]"},
	} {
		command := exec.CommandContext(t.Context(), "go", args...)
		command.Dir = dir
		if output, err = command.CombinedOutput(); err != nil {
			t.Fatalf("go %s: %v\n%s", args, err, output)
		}
	}
	equal(t, strings.Count(string(output), "executor registered"), 2)
	equal(t, []int{strings.Count(string(output), " buy "), strings.Count(string(output), " sell ")}, []int{4, 3})
}
