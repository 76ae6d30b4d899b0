package function_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gnista-io/gnista/internal/sessiontest"
	"github.com/gnista-io/gnista/internal/sql/function"
)

func TestExamples(t *testing.T) {
	s, settings := newSession(t, sessiontest.Start(t, "local[1]", nil), true, "UTC")
	for _, f := range function.All() {
		_, got, err := firstValue(s, settings, f.Example)
		if got == nil {
			got = "NULL"
		}
		if err != nil || got != f.Want {
			t.Errorf("%s: %s gives %q, %v; want %q", f.Name, f.Example, got, err, f.Want)
		}
	}
}

func TestManualIsCurrent(t *testing.T) {
	const path, marker = "../../../docs/functions.md", "go test ./internal/sql/function -->\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	head, _, _ := strings.Cut(string(page), marker)
	want := head + marker + reference(t)
	if os.Getenv("GNISTA_UPDATE") != "" {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(page) != want {
		t.Error("docs/functions.md is stale: run GNISTA_UPDATE=1 go test ./internal/sql/function")
	}
}

func reference(t *testing.T) string {
	code := func(text string) string { return "`" + strings.ReplaceAll(text, "|", `\|`) + "`" }
	tables := map[string]string{}
	var families []string
	for _, f := range function.All() {
		if tables[f.Family] == "" {
			families = append(families, f.Family)
		}
		usage := code(f.Usage())
		for _, alias := range f.Aliases {
			usage += ", " + code(alias)
		}
		tables[f.Family] += fmt.Sprintf("| %s | %s | %s | %s |\n", usage, strings.ReplaceAll(f.Doc, "|", `\|`), code(f.Example), code(f.Want))
	}
	slices.Sort(families)
	var page strings.Builder
	for _, family := range families {
		fmt.Fprintf(&page, "\n## %s\n\n| Function | Meaning | `SELECT` | Gives |\n|---|---|---|---|\n%s", family, tables[family])
	}
	data, err := os.ReadFile("testdata/spark-functions.txt") // what SHOW FUNCTIONS prints
	if err != nil {
		t.Fatal(err)
	}
	names := strings.Fields(string(data))
	missing := slices.DeleteFunc(slices.Clone(names), func(name string) bool { _, ok := function.Lookup(name); return ok })
	fmt.Fprintf(&page, "\n## Missing\n\nGnista has %d of the %d names that Spark 4.1.2 lists. This catalogue lacks the ones below; a few, such as `range` and `collate`, are syntax instead.\n\n`%s`\n",
		len(names)-len(missing), len(names), strings.Join(missing, "`, `"))
	return page.String()
}
