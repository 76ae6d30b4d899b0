package standalone

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/standalone/ledger"
)

const (
	// maxSubmissionBytes is several times the largest Go job.
	maxSubmissionBytes = 1 << 30
	// A leader has submitPatience to answer a submission, and copyPatience for each blob. Asked again, it goes on where it was.
	submitPatience = 3 * time.Second
	copyPatience   = 200 * time.Millisecond
)

// Submission is an application as its client has it.
type Submission struct {
	ID      string // a new one if empty
	Name    string // unless the settings give one
	Client  bool
	Program string // the path of a Go job
	Args    []string
	Files   []string // paths, of which the last element becomes the name
	Conf    conf.Conf
}

// Check finds what no cluster would accept.
func (s Submission) Check() error {
	spec := s.spec()
	spec.Blobs = []string{Sum(nil)}
	return cmp.Or(spec.Check(), CheckAllocation(s.Conf), s.checkFiles())
}

// spec returns what the masters need to know, but for the blobs.
func (s Submission) spec() ledger.Spec {
	c := s.Conf
	mib := func(bytes int64) int { return int((bytes + conf.MiB - 1) / conf.MiB) }
	return ledger.Spec{
		ID:   cmp.Or(s.ID, "app-"+time.Now().UTC().Format("20060102150405-")+strings.ToLower(rand.Text()[:8])),
		Name: cmp.Or(conf.AppName.Get(c), s.Name), Client: s.Client, Supervise: conf.Supervise.Get(c) && !s.Client,
		Driver:   ledger.Resources{Cores: conf.DriverCores.Get(c), MemoryMiB: mib(conf.DriverMemory.Get(c))},
		Executor: ledger.Resources{Cores: conf.ExecutorCores.Get(c), MemoryMiB: mib(conf.ExecutorMemory.Get(c))},
		MaxCores: conf.CoresMax.Get(c), MaxRetries: conf.MaxExecutorRetries.Get(c), MaxBackoff: conf.MaxBackoff.Get(c),
	}
}

// Submit returns once a majority of the masters has the application and its files.
func (c *Client) Submit(ctx context.Context, s Submission) (view ledger.ApplicationView, err error) {
	if err := s.Check(); err != nil {
		return view, err
	}
	spec := s.spec()
	for try := 1; ; try++ {
		if spec.Blobs, err = c.upload(ctx, s); err != nil {
			return view, err
		}
		patience := submitPatience + time.Duration(len(spec.Blobs))*copyPatience
		if view, err = Call[ledger.ApplicationView](ctx, c, patience, endpoint.Submit{Spec: spec}); Transient(err) && !s.Client {
			return view, fmt.Errorf("it is not known whether %s was accepted; submit it again with --id %[1]s, which cannot start it twice: %w", spec.ID, err)
		}
		if !errors.Is(err, ErrNoBlob) || try == MaxMasters { // else the leader has changed, and taken blobs with it
			return view, err
		}
	}
}

// CheckAllocation refuses bounds of dynamic allocation that contradict each other.
func CheckAllocation(c conf.Conf) error {
	if conf.DynamicAllocation.Get(c) && max(conf.MinExecutors.Get(c), conf.InitialExecutors.Get(c)) > conf.MaxExecutors.Get(c) {
		return fmt.Errorf("%s and %s must not be above %s", conf.MinExecutors.Key, conf.InitialExecutors.Key, conf.MaxExecutors.Key)
	}
	return nil
}

func (s Submission) paths() []string {
	if s.Program != "" {
		return append([]string{s.Program}, s.Files...)
	}
	return s.Files
}

func (s Submission) checkFiles() error {
	var size int64
	byName := map[string]string{}
	for _, path := range s.paths() {
		info, err := os.Stat(path)
		switch name := filepath.Base(path); {
		case err != nil:
			return fmt.Errorf("cannot submit: %w", err)
		case !info.Mode().IsRegular():
			return fmt.Errorf("cannot submit %s: it is not a file; put a folder in a zip archive", path)
		case byName[name] != "":
			return fmt.Errorf("%s and %s would have one name in the application's folder: rename one", byName[name], path)
		default:
			byName[name], size = path, size+info.Size()
		}
	}
	if size > maxSubmissionBytes {
		return fmt.Errorf("the files have %d MiB, over the limit of %d for a submission: keep data in storage that workers reach", size>>20, maxSubmissionBytes>>20)
	}
	return nil
}

// upload returns the submission's blobs, the manifest first.
func (c *Client) upload(ctx context.Context, s Submission) ([]string, error) {
	m := Manifest{Version: manifestVersion, Args: s.Args, Conf: s.Conf.With(nil)}
	maps.DeleteFunc(m.Conf, func(key, _ string) bool { return IsSecurity(key) })
	if s.Client {
		m.Conf = ExecutorSettings(m.Conf)
	}
	if s.Program != "" {
		m.Program = filepath.Base(s.Program)
	}
	put := func(content []byte) (string, error) { return c.put(ctx, c.Keys.Seal(content)) }
	var blobs []string
	for _, path := range s.paths() {
		chunks, err := putFile(path, put)
		if err != nil {
			return nil, err
		}
		m.Files, blobs = append(m.Files, File{filepath.Base(path), chunks}), append(blobs, chunks...)
	}
	text := must(json.Marshal(m))
	if len(text) > chunkBytes {
		return nil, fmt.Errorf("the settings and arguments are over the limit of %d MiB: put large values in files", chunkBytes>>20)
	}
	sum, err := put(text)
	return append([]string{sum}, blobs...), err
}

func putFile(path string, put func([]byte) (string, error)) (chunks []string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot submit: %w", err)
	}
	defer file.Close()
	for {
		content, err := io.ReadAll(io.LimitReader(file, chunkBytes))
		if err != nil || len(content) == 0 {
			return chunks, err
		}
		sum, err := put(content)
		if err != nil {
			return nil, err
		}
		chunks = append(chunks, sum)
	}
}
