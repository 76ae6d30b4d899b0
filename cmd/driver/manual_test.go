package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/gnista-io/gnista/internal/manualtest"
	"github.com/gnista-io/gnista/internal/stream"
)

func TestTheManualListsEveryFlag(t *testing.T) {
	var text strings.Builder
	var describe func(*cobra.Command)
	describe = func(command *cobra.Command) {
		for _, sub := range command.Commands() {
			describe(sub)
		}
		if !command.HasSubCommands() {
			fmt.Fprintf(&text, "\n### %s\n\n%s.\n\n```\n%s%s```\n",
				strings.Replace(command.UseLine(), " [flags]", "", 1), command.Short, command.LocalFlags().FlagUsages(), command.InheritedFlags().FlagUsages())
		}
	}
	describe(rootCommand())
	manualtest.Generated(t, "../../docs/cli.md", text.String())
}

func TestTheManualListsEveryOptionOfAQuery(t *testing.T) {
	text := "\n| Option | Meaning |\n|---|---|\n"
	for _, option := range stream.Options {
		text += fmt.Sprintf("| `%s` | %s |\n", option.Name, option.Doc)
	}
	manualtest.Generated(t, "../../docs/streaming.md", text)
}

func TestTheManualsScriptsRun(t *testing.T) {
	for _, page := range []string{"README.md", "docs/streaming.md"} {
		dir := t.TempDir()
		if err := os.CopyFS(filepath.Join(dir, "examples"), os.DirFS("../../examples")); err != nil {
			t.Fatal(err)
		}
		script := strings.Join(manualtest.Blocks(t, "../../"+page, "sql"), "\n")
		command := exec.CommandContext(t.Context(), "driver", "run", "-c", "out=out", "-e", script)
		command.Dir = dir
		log, err := command.CombinedOutput()
		if err != nil || strings.Count(string(log), "query ended") != strings.Count(script, "STREAMING TABLE") || strings.Contains(string(log), "outputRows=0") {
			t.Errorf("a query of %s fails or gives no rows: %v\n%s", page, err, log)
		}
	}
}
