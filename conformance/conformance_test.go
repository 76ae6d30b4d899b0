// Package conformance compares Gnista's answers with those recorded from Spark.
package conformance

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gnista-io/gnista/internal/cluster"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/engine"
	"github.com/gnista-io/gnista/internal/sessiontest"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

func TestMain(m *testing.M) {
	cluster.RunExecutorIfAsked(engine.NewRunner)
	os.Exit(m.Run())
}

type testCase struct {
	Name   string
	Conf   conf.Conf
	Tables map[string]struct {
		Schema, Format string
		Options        map[string]string
		Text           *string
	}

	Setup       []string
	SQL, Schema string
	Ordered     bool
	answer

	Query, OutputMode string
	Steps             []struct {
		Add map[string]string
		answer
	}
}

type answer struct {
	Expect []string
	Error  string
}

func TestSQL(t *testing.T) {
	app := sessiontest.Start(t, "local[2]", nil)
	for name, c := range load(t, "sql/*.jsonl") {
		t.Run(name, func(t *testing.T) {
			if strings.Contains(c.SQL, "${data}") && os.Getenv("GNISTA_DATA") == "" {
				t.Skip("GNISTA_DATA does not name the folder of outside data")
			}
			judge(t, "sql/"+name, checkSQL(t, app, c))
		})
	}
}

func TestStream(t *testing.T) {
	// With no memory to speak of, every operator spills and all state is read from its files.
	starved := conf.Conf{conf.OperatorMemoryFraction.Key: "0", conf.StateMemoryFraction.Key: "0", conf.BroadcastThreshold.Key: "-1"}
	for _, setup := range []struct {
		name, master string
		conf         conf.Conf
		rescale      bool
	}{
		{"local", "local[2]", nil, false},
		{"cluster-rescaled", "local-cluster[2,1]", nil, true},
		{"starved", "local[2]", starved, true},
	} {
		t.Run(setup.name, func(t *testing.T) {
			t.Parallel()
			app := sessiontest.Start(t, setup.master, setup.conf)
			for name, c := range load(t, "stream/*.json") {
				t.Run(name, func(t *testing.T) { judge(t, "stream/"+name, checkStream(t, app, c, setup.rescale)) })
			}
		})
	}
}

// judge lets a case fail if, and only if, the manual lists it as a known difference.
func judge(t *testing.T, name string, mismatch error) {
	manual, err := os.ReadFile("../docs/differences.md")
	if err != nil {
		t.Fatal(err)
	}
	switch known := bytes.Contains(manual, []byte("`"+name+"`")); {
	case mismatch != nil && known:
		t.Skipf("a known difference: %v", mismatch)
	case mismatch != nil:
		t.Error(mismatch)
	case known:
		t.Error("the case passes, so take it out of docs/differences.md")
	}
}

func load(t *testing.T, pattern string) func(func(string, testCase) bool) {
	files, err := filepath.Glob(pattern)
	if err != nil || len(files) == 0 {
		t.Fatalf("no cases match %s: %v", pattern, err)
	}
	return func(yield func(string, testCase) bool) {
		for _, file := range files {
			data, err := os.ReadFile(file)
			for decoder := json.NewDecoder(bytes.NewReader(data)); err == nil && decoder.More(); {
				var c testCase
				if err = decoder.Decode(&c); err == nil {
					yield(strings.TrimSuffix(strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))+"/"+c.Name, "/"), c)
				}
			}
			if err != nil {
				t.Fatalf("%s: %v", file, err)
			}
		}
	}
}

func quote(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text) + "'"
}

func (c *testCase) createTables(t *testing.T, root string) (script string) {
	for name, table := range c.Tables {
		dir := filepath.Join(root, name)
		if err := os.Mkdir(dir, 0o755); err != nil {
			t.Fatal(err)
		}
		if table.Text != nil {
			sessiontest.AddFile(t, dir, 0, *table.Text)
		}
		options := "path " + quote(dir)
		for key, value := range table.Options {
			options += ", " + quote(key) + " " + quote(value)
		}
		script += fmt.Sprintf("CREATE TABLE %s (%s) USING %s OPTIONS (%s);\n", name, table.Schema, table.Format, options)
	}
	return script
}

func checkSQL(t *testing.T, app *sessiontest.App, c testCase) error {
	s := app.NewSession(conf.Conf{"data": os.Getenv("GNISTA_DATA")})
	defer s.Close()
	var err error
	for key, value := range c.Conf {
		err = errors.Join(err, s.Set(key, value))
	}
	run := func(script string) (lines []string) {
		if err == nil {
			lines, err = app.Execute(t.Context(), s, script)
		}
		return lines
	}
	run(c.createTables(t, t.TempDir()) + strings.Join(c.Setup, "\n;\n"))
	rows := run(c.SQL)
	if mismatch := c.check(rows, err, c.Ordered); mismatch != nil || c.Error != "" {
		return mismatch
	}
	var columns []string
	for _, line := range run("DESCRIBE QUERY " + c.SQL) {
		var column map[string]string
		err = errors.Join(err, json.Unmarshal([]byte(line), &column))
		columns = append(columns, column["col_name"]+":"+column["data_type"])
	}
	if schema := "struct<" + strings.Join(columns, ",") + ">"; err == nil && schema != c.Schema {
		return fmt.Errorf("schema %s, want %s", schema, c.Schema)
	}
	return err
}

func checkStream(t *testing.T, app *sessiontest.App, c testCase, rescale bool) error {
	root := t.TempDir()
	script := c.createTables(t, root) + fmt.Sprintf(
		"CREATE STREAMING TABLE result USING console OPTIONS (format 'json', checkpointLocation %s, outputMode '%s', trigger 'availableNow') AS %s",
		quote(filepath.Join(root, "_checkpoint")), c.OutputMode, c.Query)
	for i, step := range c.Steps {
		for table, text := range step.Add {
			sessiontest.AddFile(t, filepath.Join(root, table), i+1, text)
		}
		settings := c.Conf
		if rescale {
			settings = settings.With(conf.Conf{conf.ShufflePartitions.Key: strconv.Itoa([]int{1, 5, 2, 3}[i%4])})
		}
		rows, err := app.Run(t.Context(), settings, script)
		if strings.HasPrefix(step.Error, "_LEGACY_ERROR") && slices.Contains(unnamedRefusals, family(sqlerr.Condition(err))) {
			continue
		}
		if mismatch := step.check(rows, err, false); mismatch != nil {
			return fmt.Errorf("step %d: %w", i+1, mismatch)
		}
	}
	return nil
}

// unnamedRefusals are Gnista's conditions for the streams that Spark refuses under a mere number.
var unnamedRefusals = []string{"UNSUPPORTED_STREAMING_OPERATION", "STREAMING_OUTPUT_MODE", "MULTIPLE_EVENT_TIME_COLUMNS"}

func family(condition string) string { return strings.Split(condition, ".")[0] }

func (a answer) check(rows []string, err error, ordered bool) error {
	switch {
	case a.Error != "" && family(sqlerr.Condition(err)) != family(a.Error):
		return errors.Join(fmt.Errorf("want the error %s, got rows %q", a.Error, rows), err)
	case a.Error != "":
		return nil
	case err != nil:
		return err
	}
	return compareRows(rows, a.Expect, ordered)
}
