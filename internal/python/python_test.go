package python

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/format/arrowipc"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/pycode"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/usercode"
	"github.com/gnista-io/gnista/internal/vector"
)

func FuzzReadFrame(f *testing.F) {
	var frame bytes.Buffer
	if err := writeFrame(bufio.NewWriter(&frame), fields{"rows": true}, [][]byte{[]byte("data"), nil}); err != nil {
		f.Fatal(err)
	}
	if r, err := readFrame(bytes.NewReader(frame.Bytes())); err != nil || !r.Rows || fmt.Sprintf("%q", r.parts) != `["data" ""]` {
		f.Fatal(r, err)
	}
	f.Add(frame.Bytes())
	f.Add([]byte("\x01\x00\x00\x00\xff\xff\xff\x7f"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if r, err := readFrame(bytes.NewReader(data)); err == nil && len(bytes.Join(r.parts, nil)) > len(data) {
			t.Error("a frame is larger than its bytes")
		}
	})
}

// callOnce runs a function from a number to a number as one task.
func callOnce(ctx context.Context, interpreter string, f *pycode.Func, n int64, logger *slog.Logger) (any, error) {
	task := &Task{Ctx: ctx, Conf: conf.Conf{conf.Python.Key: interpreter}, Logger: logger}
	task.Bundle.Add(f)
	defer task.Abandon()
	e := expr.Call(expr.PythonCall, types.Long, expr.Literal(types.Long, n))
	e.Python = f
	result, err := task.Scalar(e)(vector.BatchOf([]*types.Type{types.Long}, []any{n}))
	if err != nil {
		return nil, err
	}
	return result.Get(0), task.Finish()
}

func wantFailure(t *testing.T, err error, condition, text string) {
	t.Helper()
	if sqlerr.Condition(err) != condition || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %s with %q", err, condition, text)
	}
}

func TestInterpretersThatAreNone(t *testing.T) {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	f := pycode.Func{Eval: pycode.Rows}.WithCode(nil, "", pycode.NewLibrary())
	_, err := callOnce(t.Context(), filepath.Join(scratch, "python"), f, 0, nil)
	wantFailure(t, err, "PYTHON_NOT_FOUND", "spark.pyspark.python")
	_, err = callOnce(t.Context(), "false", f, 0, nil)
	wantFailure(t, err, "WORKER_CRASHED", "exit status 1")
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("%v was left behind", left)
	}
}

func TestParseSchema(t *testing.T) {
	for _, text := range []string{"n int", "struct<n:int>", ` {"type":"struct","fields":[{"name":"n","type":"integer"}]}`} {
		if got, err := ParseSchema(text); err != nil || got.String() != "struct<n:int>" {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
	if _, err := ParseSchema("int"); err == nil {
		t.Error("a bare type was taken for a schema")
	}
}

// The function gives its process id for 0, and misbehaves for the other numbers.
const unruly = `import os, sys, time
from pyspark import cloudpickle
from pyspark.sql.types import LongType
ways = [os.getpid, lambda: 1 // 0, lambda: os.kill(os.getpid(), 9), lambda: time.sleep(600), lambda: "seven", lambda: sys.exit(3)]
sys.stdout.buffer.write(cloudpickle.dumps((lambda n: ways[n](), LongType())))`

func TestRealWorkers(t *testing.T) {
	interpreter := os.Getenv("GNISTA_TEST_PYSPARK")
	if interpreter == "" {
		t.Skip("GNISTA_TEST_PYSPARK does not name a Python that has PySpark")
	}
	defer EndIdleWorkers()
	pickle, err := exec.CommandContext(t.Context(), interpreter, "-c", unruly).Output()
	if err != nil {
		t.Fatal(err)
	}
	library := pycode.NewLibrary()
	f := pycode.Func{Name: "unruly", Eval: pycode.Rows}.WithCode(pickle, "", library)
	var log bytes.Buffer
	call := func(n int64) (any, error) {
		return callOnce(t.Context(), interpreter, f, n, slog.New(slog.NewTextHandler(&log, nil)))
	}
	pid := func() int {
		t.Helper()
		id, err := call(0)
		if err != nil {
			t.Fatal(err)
		}
		return int(id.(int64))
	}
	isGone := func(pid int) bool { return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }

	first := pid()
	_, err = call(1)
	wantFailure(t, err, "PYTHON_EXCEPTION", "ZeroDivisionError")
	_, err = call(5)
	wantFailure(t, err, "PYTHON_EXCEPTION", "SystemExit: 3")
	_, err = callOnce(t.Context(), interpreter, f.WithCode(nil, "2.7", library), 0, nil)
	wantFailure(t, err, "PYTHON_VERSION_MISMATCH", "Python 2.7")
	if got, err := call(4); got != nil || err != nil || !strings.Contains(log.String(), "1, the first of str for bigint") {
		t.Errorf("a value of the wrong type gave %v, %v and the log %q", got, err, &log)
	}
	if pid() != first {
		t.Error("the worker was not kept")
	}

	_, err = call(2)
	if wantFailure(t, err, "WORKER_CRASHED", "killed"); !err.(*sqlerr.Error).Transient { //nolint:errorlint // it is not wrapped
		t.Error("a dead worker is not retried")
	}

	second := pid()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err = callOnce(ctx, interpreter, f, 3, nil); !errors.Is(err, context.DeadlineExceeded) || !isGone(second) {
		t.Errorf("a cancelled task gave %v, and its worker is gone: %v", err, isGone(second))
	}

	if err := library.Add("pyarrow.py", []byte("raise ImportError('not here')")); err != nil {
		t.Fatal(err)
	}
	_, err = call(0)
	wantFailure(t, err, "PYTHON_PACKAGE_NOT_INSTALLED", "cannot import pyarrow")
}

// Checkpoints hold these bytes, so they must never change.
func TestStoredEntries(t *testing.T) {
	value, key := types.Struct(types.Field{Name: "n", Type: types.Int}), types.Struct(types.Field{Name: "s", Type: types.String})
	for _, c := range []struct {
		variable plan.StateVariable
		entry    any
		want     string
	}{
		{plan.StateVariable{Shape: ValueShape, Type: value}, int64(0), "=020280000007"},
		{plan.StateVariable{Shape: listShape, Type: value}, int64(2), "0000000000000002=020280000007"},
		{plan.StateVariable{Shape: "map", Key: key, Type: value}, []any{"a"}, "0202610000=020280000007"},
	} {
		g := &usercode.Group{Variables: make([]map[string]*usercode.Entry, 1)}
		p := &processor{groups: []*usercode.Group{g}}
		p.Variables = []plan.StateVariable{c.variable}
		schema, row := entrySchema(c.variable), []any{int32(0), c.entry, []any{int32(7)}}
		changes, err := arrowipc.Encode(schema, vector.BatchOf(types.OfFields(schema), row), "")
		if err = errors.Join(err, p.applyEntries(0, changes)); err != nil {
			t.Fatal(err)
		}
		for own, e := range g.Variables[0] {
			if got := fmt.Sprintf("%x=%x", own, e.Value); got != c.want {
				t.Errorf("a %s stores %s, want %s", c.variable.Shape, got, c.want)
			}
		}
		if loaded, err := p.entries(0); err != nil || loaded.Rows != 1 || !reflect.DeepEqual(loaded.Row(0), row) {
			t.Errorf("a %s loads as %v, %v", c.variable.Shape, loaded, err)
		}
	}
}
