package gnista

import (
	"errors"
	"fmt"
	"sync"
)

// declarations guards the names that a program adds to the engine. They end when the first session opens,
// since an executor, which stops there, would not know later ones.
var declarations declarationLog

type declarationLog struct {
	mu       sync.Mutex
	closed   bool
	mistakes error
}

// add runs register, and keeps its error for NewSession as well as returning it.
func (d *declarationLog) add(name string, register func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return fmt.Errorf("%s was declared after NewSession, so executors do not know it: declare it in a package-level variable", name)
	}
	err := register()
	if err != nil {
		err = fmt.Errorf("declare %s: %w", name, err)
		d.mistakes = errors.Join(d.mistakes, err)
	}
	return err
}

func (d *declarationLog) close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	return d.mistakes
}

var errNameTaken = errors.New("the name is taken: choose another")

func takenUnless(free bool) error {
	if free {
		return nil
	}
	return errNameTaken
}
