package function_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gnista-io/gnista/internal/manualtest"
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
	manualtest.Generated(t, "../../../docs/functions.md", reference(t))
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
	fmt.Fprintf(&page, "\n## Missing\n\nGnista has %d of the %d names that Spark 4.1.2 lists. It lacks these:\n\n`%s`\n",
		len(names)-len(missing), len(names), strings.Join(missing, "`, `"))
	return page.String()
}
