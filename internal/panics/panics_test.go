package panics

import (
	"errors"
	"io"
	"strings"
	"testing"
)

func explode() error { panic("boom") }

func TestAsError(t *testing.T) {
	run := func(work func() error) (err error) {
		defer AsError(&err)
		return work()
	}
	if err := run(explode); err == nil || !strings.HasPrefix(err.Error(), "panic: boom\n") || !strings.Contains(err.Error(), "panics.explode") {
		t.Errorf("a panic gives %v", err)
	}
	if err := run(func() error { return io.EOF }); !errors.Is(err, io.EOF) {
		t.Errorf("an error becomes %v", err)
	}
}
