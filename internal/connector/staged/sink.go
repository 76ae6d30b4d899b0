// Package staged makes a sink exactly-once whose server cannot leave a transaction pending.
//
// Invariant: tasks only write files of rows, in the checkpoint. The driver sends them on in order, and each
// transaction also stores a marker that says how far it has come. So the marker on the server is true after any
// crash, and a file is removed only once the marker is past its batch.
package staged

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/connector/remote"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/storage"
)

const checkpointDamaged = "CHECKPOINT_DAMAGED"

// Server is where the rows go. An error without a condition is tried again, after another Open.
type Server interface {
	// Open connects afresh, and returns the owner's marker once no earlier transaction can change it, or nil.
	// A batch write has no marker.
	Open(ctx context.Context) (marker []byte, err error)
	// Commit makes all of a transaction visible, or none of it. An error leaves open which.
	Commit(ctx context.Context, t Transaction) error
	Close()
}

// Transaction is some files, and the marker that takes the place of Previous.
type Transaction struct {
	Files            iter.Seq2[Rows, error]
	Previous, Marker []byte
}

// Config describes a server.
type Config struct {
	Server Server
	Retry  remote.Retry
	// TransactionBytes ends a transaction after the file that reaches it.
	TransactionBytes int64
}

// marker says that all batches before Batch are published, and of Batch the files up to After, or all if that is empty.
type marker struct {
	Version    int    `json:"version"`
	Generation int64  `json:"generation"`
	Batch      int64  `json:"batch"`
	After      string `json:"after,omitempty"`
}

type sink struct {
	folder
	Config
	private bool   // the folder is among other users' temporary files
	stored  []byte // the marker as the server has it
	marker  marker
}

// NewSink returns the driver's half of a staged sink. It does not connect yet.
func NewSink(ctx context.Context, env connector.Env, target connector.Target, options option.Values, config Config) (connector.Sink, error) {
	if len(target.Table.Schema) == 0 || len(target.Table.PartitionBy) > 0 {
		return nil, option.Invalid("The sink %s needs at least one column, and takes no PARTITIONED BY.", target.Table.Format)
	}
	f, err := openFolder(ctx, env, target, options)
	return &sink{folder: f, Config: config, private: !target.Streaming && !options.Has(LocationOption.Name)}, err
}

func (s *sink) Claim(ctx context.Context) (published int64, err error) {
	err = s.Retry.Do(ctx, func(bool) (err error) {
		s.stored, err = s.Server.Open(ctx)
		return err
	})
	if err == nil && s.private {
		err = os.Mkdir(s.dir, 0o700)
	}
	if s.marker = (marker{Batch: -1}); err != nil || s.stored == nil {
		return -1, err
	}
	var m marker
	switch err := json.Unmarshal(s.stored, &m); {
	case err != nil || m.Version != storedVersion:
		return -1, sqlerr.New("SINK_MARKER_UNREADABLE", "The marker %.200q of checkpoint %s is damaged, or from another release.", s.stored, s.target.Owner)
	case m.Generation > s.target.Generation:
		return -1, sqlerr.New("SINK_AHEAD_OF_CHECKPOINT",
			"The output has rows from after rewind %d of this checkpoint, which knows of %d: it is an old copy. Use the newest copy, or a new checkpoint.",
			m.Generation, s.target.Generation)
	case m.Generation < s.target.Generation:
		return -1, nil
	}
	if s.marker = m; m.After != "" {
		return m.Batch - 1, nil
	}
	return m.Batch, nil
}

func (s *sink) Publish(ctx context.Context, batch int64, outputs []connector.Pending) error {
	var files []file
	for _, output := range outputs {
		var p pending
		if err := json.Unmarshal(output, &p); err != nil || p.Version != storedVersion {
			return damaged(fmt.Sprint("the pending output of batch ", batch), errors.New("it is damaged, or from another release"))
		}
		files = append(files, p.Files...)
	}
	if batch < s.marker.Batch || batch == s.marker.Batch && s.marker.After == "" {
		return nil
	}
	rest, err := s.unpublished(batch, files)
	for more := err == nil; more; more = err == nil && len(rest) > 0 {
		next, count := marker{Version: storedVersion, Generation: s.target.Generation, Batch: batch}, 0
		for size := int64(0); count < len(rest) && size < s.TransactionBytes; count++ {
			size += rest[count].Size
		}
		if count < len(rest) {
			next.After = rest[count-1].Name
		}
		err, rest = s.commit(ctx, rest[:count], next), rest[count:]
	}
	if err == nil {
		s.remove(ctx, files)
	}
	return err
}

func (s *sink) unpublished(batch int64, files []file) ([]file, error) {
	if batch != s.marker.Batch {
		return files, nil
	}
	for i, f := range files {
		if f.Name == s.marker.After {
			return files[i+1:], nil
		}
	}
	return nil, sqlerr.New("SINK_AHEAD_OF_CHECKPOINT", "The output holds part of batch %d, from a run whose commit the checkpoint has lost. "+
		"`driver checkpoint rewind --republish` goes on, and repeats that part.", batch)
}

// commit runs one transaction. After a failure the marker tells whether it took effect.
func (s *sink) commit(ctx context.Context, files []file, next marker) (err error) {
	t := Transaction{Files: s.read(ctx, files), Previous: s.stored}
	if !s.target.Streaming {
		if err = s.Server.Commit(ctx, t); err != nil && sqlerr.Condition(err) == "" {
			return s.Retry.Explain(err)
		}
		return err
	}
	if t.Marker, err = json.Marshal(next); err != nil {
		return err
	}
	tried := false
	err = s.Retry.Do(ctx, func(bool) error {
		if tried {
			switch found, err := s.Server.Open(ctx); {
			case err != nil || bytes.Equal(found, t.Marker):
				return err
			case !bytes.Equal(found, t.Previous):
				return sqlerr.New("CONCURRENT_STREAM_LOG_UPDATE", "Another driver has published for checkpoint %s, so this one stops.", s.target.Owner)
			}
		}
		tried = true
		return keptRows(s.Server.Commit(ctx, t), next.Batch)
	})
	if err == nil {
		s.stored, s.marker = t.Marker, next
	}
	return err
}

// keptRows adds the ways out to a server's refusal.
func keptRows(err error, batch int64) error {
	var refusal *sqlerr.Error
	if !errors.As(err, &refusal) || refusal.Condition == checkpointDamaged {
		return err
	}
	return sqlerr.New(refusal.Condition, "%s\nBatch %d has committed, and the next start publishes its rows. "+
		"To make them anew with a mended query, use `driver checkpoint rewind` to go to the batch before it.", refusal.Message, batch)
}

func (s *sink) read(ctx context.Context, files []file) iter.Seq2[Rows, error] {
	return func(yield func(Rows, error) bool) {
		for _, f := range files {
			if !yield(s.readFile(ctx, storage.Join(s.dir, f.Name))) {
				return
			}
		}
	}
}

func (s *sink) readFile(ctx context.Context, path string) (Rows, error) {
	data, err := storage.ReadFile(ctx, s.fs, path)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && !s.target.Streaming:
		return Rows{}, option.Invalid("The driver cannot see %s, which an executor wrote. Set the option %s to a folder that all machines share.", path, LocationOption.Name)
	case missing:
		return Rows{}, damaged(path, errors.New("it is gone"))
	case err != nil: // storage has done its own retries
		return Rows{}, sqlerr.New("STAGED_ROWS_UNREADABLE", "Rows that wait to be published cannot be read: %v", err)
	}
	rows, err := decodeFile(data)
	if err != nil {
		return Rows{}, damaged(path, err)
	}
	return rows, nil
}

func damaged(what string, cause error) error {
	return sqlerr.New(checkpointDamaged, "Cannot publish %s: %v. `driver checkpoint rewind` to an earlier batch makes its rows again.", what, cause)
}

func (s *sink) Sweep(ctx context.Context) error {
	found, err := connector.StagedUpTo(ctx, s.fs, s.dir, s.target.Epoch)
	for _, f := range found {
		if err == nil {
			err = s.fs.Remove(ctx, f.Path)
		}
	}
	if err == nil && !s.target.Streaming {
		return s.fs.Remove(ctx, s.dir)
	}
	return err
}

func (s *sink) Close() error {
	s.Server.Close()
	return nil
}
