package connect

import (
	"context"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"strings"
	"sync"

	"google.golang.org/grpc"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/sql/pycode"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

const (
	cachePrefix = "cache/"
	// artifactOverhead counts against the limit for each artifact, so that empty ones are bounded too.
	artifactOverhead = 256
)

// artifacts are the files that a session has uploaded. They stay in memory, and never change.
type artifacts struct {
	limit int64

	mu    sync.Mutex
	files map[string][]byte
	bytes int64 // those of unfinished uploads too
}

func (a *artifacts) get(name string) (data []byte, ok bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	data, ok = a.files[name]
	return data, ok
}

// reserve takes room, or with a negative size gives it back.
func (a *artifacts) reserve(size int64) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if size > a.limit-a.bytes {
		return sqlerr.New(limitExceeded, "The session's uploads would take more than the %d bytes of %s. Write large data to files, and read those.", a.limit, conf.ConnectArtifacts.Key)
	}
	a.bytes += size
	return nil
}

// put reports whether the artifact is new.
func (a *artifacts) put(name string, data []byte) (bool, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if old, known := a.files[name]; known && string(old) != string(data) {
		return false, sqlerr.New("ARTIFACT_ALREADY_EXISTS", "The session has another artifact called %s. Give this one a new name.", name)
	} else if known {
		return false, nil
	}
	if a.files == nil {
		a.files = map[string][]byte{}
	}
	a.files[name] = data
	return true, nil
}

func (c *client) artifactStatus(_ context.Context, r *pb.ArtifactStatusesRequest) (*pb.ArtifactStatusesResponse, error) {
	answer := &pb.ArtifactStatusesResponse{SessionId: c.id, ServerSideSessionId: c.serverID, Statuses: map[string]*pb.ArtifactStatus{}}
	for _, name := range r.Names {
		_, exists := c.artifacts.get(name)
		answer.Statuses[name] = &pb.ArtifactStatus{Exists: exists}
	}
	return answer, nil
}

func (c *client) addArtifacts(r *pb.AddArtifactsRequest, call grpc.ServerStream) error {
	u := &upload{artifacts: &c.artifacts, modules: c.modules, call: call}
	for {
		if err := u.take(r); err != nil {
			return err
		}
		var err error
		if r, err = u.next(); errors.Is(err, io.EOF) {
			return call.SendMsg(&pb.AddArtifactsResponse{SessionId: c.id, ServerSideSessionId: c.serverID, Artifacts: u.summaries})
		} else if err != nil {
			return err
		}
	}
}

// upload is one call of AddArtifacts.
type upload struct {
	*artifacts
	modules   *pycode.Library
	call      grpc.ServerStream
	summaries []*pb.ArtifactSummary
}

func (u *upload) next() (*pb.AddArtifactsRequest, error) {
	r := &pb.AddArtifactsRequest{}
	if err := u.call.RecvMsg(r); err != nil {
		return nil, err
	}
	return r, checkMessage(r)
}

func (u *upload) take(r *pb.AddArtifactsRequest) error {
	if begin := r.GetBeginChunk(); begin != nil {
		return u.receive(begin)
	} else if r.GetBatch() == nil {
		return sqlerr.New("CONNECT_INVALID_PLAN", "A chunk of an artifact has come before its beginning.")
	}
	for _, whole := range r.GetBatch().Artifacts {
		if err := u.receive(&pb.BeginChunkedArtifact{Name: whole.Name, TotalBytes: int64(len(whole.Data.GetData())), NumChunks: 1, InitialChunk: whole.Data}); err != nil {
			return err
		}
	}
	return nil
}

func (u *upload) receive(begin *pb.BeginChunkedArtifact) (err error) {
	if kind, _, _ := strings.Cut(begin.Name, "/"); kind != "cache" && kind != "pyfiles" {
		return sqlerr.Unsupported("Gnista takes Python files as artifacts, and not %s: add them with pyfile=True. Read other files from a path that the executors share.", begin.Name)
	} else if !fs.ValidPath(begin.Name) || strings.Contains(begin.Name, `\`) || begin.TotalBytes < 0 {
		return sqlerr.New("INVALID_ARTIFACT_PATH", "An artifact cannot be called %q. Use a relative path without dots for folders.", begin.Name)
	}
	room, kept := min(begin.TotalBytes, u.limit)+int64(len(begin.Name))+artifactOverhead, false
	if err := u.reserve(room); err != nil {
		return err
	}
	defer func() {
		if !kept {
			_ = u.reserve(-room) // giving back cannot fail
		}
	}()
	data, err := u.chunks(begin)
	if name, isModule := strings.CutPrefix(begin.Name, "pyfiles/"); isModule && err == nil {
		err = u.modules.Add(name, data)
	}
	if err != nil {
		return err
	}
	kept, err = u.put(begin.Name, data)
	u.summaries = append(u.summaries, &pb.ArtifactSummary{Name: begin.Name, IsCrcSuccessful: true})
	return err
}

// chunks fails on a bad checksum, since the client does not look at the summaries.
func (u *upload) chunks(begin *pb.BeginChunkedArtifact) (data []byte, err error) {
	damaged := sqlerr.New("CONNECT_INVALID_PLAN", "The artifact %s has not arrived whole. Add it again.", begin.Name)
	for chunk, count := begin.InitialChunk, int64(1); ; count++ {
		data = append(data, chunk.GetData()...)
		switch {
		case chunk == nil || int64(crc32.ChecksumIEEE(chunk.Data)) != chunk.Crc || int64(len(data)) > begin.TotalBytes:
			return nil, damaged
		case count >= begin.NumChunks && int64(len(data)) < begin.TotalBytes:
			return nil, damaged
		case count >= begin.NumChunks:
			return data, nil
		}
		r, err := u.next()
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		chunk = r.GetChunk()
	}
}
