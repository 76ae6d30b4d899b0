package worker

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/internal/standalone"
	"github.com/gnista-io/gnista/internal/standalone/ledger"
	"github.com/gnista-io/gnista/rpc"
)

// fetchLimit is how long the files of an application may take to arrive.
const fetchLimit = 10 * time.Minute

// An application is what its processes on this worker share. It lasts while there is one.
type application struct {
	id, files string
	users     int // guarded by the worker's lock
	ctx       context.Context
	cancel    context.CancelFunc

	preparing chan struct{} // held while manifest and env are set
	manifest  standalone.Manifest
	env       *rpc.Env // under the application's own secret
}

// enter is called with w.mu held.
func (w *Worker) enter(id string) *application {
	a := w.applications[id]
	if a == nil {
		a = &application{id: id, files: filepath.Join(w.applicationDir(id), "files"), preparing: make(chan struct{}, 1)}
		a.ctx, a.cancel = context.WithCancel(w.ctx)
		w.applications[id] = a
	}
	a.users++
	return a
}

func (w *Worker) leave(a *application) {
	touch(w.applicationDir(a.id))
	w.mu.Lock()
	a.users--
	last := a.users == 0
	if last {
		delete(w.applications, a.id)
	}
	w.mu.Unlock()
	if last {
		if a.cancel(); a.env != nil {
			a.env.Close()
		}
	}
	w.cleanLogs(a.id)
}

// prepare fetches the application's files and opens its endpoint, unless another process's start has.
func (w *Worker) prepare(ctx context.Context, a *application, manifest string) error {
	select {
	case a.preparing <- struct{}{}:
		defer func() { <-a.preparing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if a.env != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, fetchLimit)
	defer cancel()
	text, err := w.client.Fetch(ctx, manifest)
	if err != nil {
		return err
	}
	if a.manifest, err = standalone.ParseManifest(text); err != nil {
		return err
	}
	if err := w.fetchFiles(ctx, a, manifest); err != nil {
		return err
	}
	env, err := rpc.NewEnv(rpc.Config{Name: "application", Listen: true, Settings: w.client.Keys.ForApplication(a.id, w.Conf), Logger: w.Logger})
	if err != nil {
		return err
	}
	a.env = env
	link := applicationLink{w, a.id}
	_, err = env.Register(endpoint.Worker, endpoint.NewWorkerForApplication(a.ctx, link.watch, link.forward))
	return err
}

// fetchFiles keeps the files of an earlier start, if a mark that is written last says that they are the same and whole.
func (w *Worker) fetchFiles(ctx context.Context, a *application, manifest string) error {
	mark := filepath.Join(w.applicationDir(a.id), "fetched")
	if fetched, _ := os.ReadFile(mark); string(fetched) == manifest {
		return nil
	}
	if err := errors.Join(os.RemoveAll(mark), os.MkdirAll(a.files, 0o700)); err != nil {
		return err
	}
	for _, f := range a.manifest.Files {
		if err := w.fetchFile(ctx, filepath.Join(a.files, f.Name), f.Chunks); err != nil {
			return err
		}
	}
	return standalone.WriteFile(mark, []byte(manifest))
}

func (w *Worker) fetchFile(ctx context.Context, path string, chunks []string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o700)
	if err != nil {
		return err
	}
	defer file.Close()
	for _, sum := range chunks {
		content, err := w.client.Fetch(ctx, sum)
		if err == nil {
			_, err = file.Write(content)
		}
		if err != nil {
			return err
		}
	}
	return file.Sync()
}

// An applicationLink answers the processes of one application, which can speak for no other.
type applicationLink struct {
	*Worker
	id string
}

func (l applicationLink) watch(_ context.Context, m endpoint.Watch) (time.Duration, error) {
	m.Process.Application = l.id
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.processes[m.Process]
	if p == nil {
		return 0, nil
	}
	if p.heard = time.Now(); m.Joined && !p.seen.Ready {
		p.seen.Ready, p.seen.UI = true, l.uiAddress(m.UIPort)
		standalone.Signal(l.wake)
	}
	return time.Until(l.leaseEnd), nil
}

func (l applicationLink) forward(ctx context.Context, h endpoint.DriverHeartbeat) (ledger.Grant, error) {
	h.Request.Application, h.Client = l.id, nil
	patience := l.patience()
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	return standalone.Ask[ledger.Grant](ctx, l.client, patience, h)
}
