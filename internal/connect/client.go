package connect

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/session"
	"github.com/gnista-io/gnista/internal/sql/pycode"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/stream"
)

type clientKey struct{ user, id string }

// client is one session of Spark Connect, which any number of connections may use.
type client struct {
	clientKey
	server   *Server
	serverID string // tells this session from an earlier one of the same id
	session  *session.Session

	artifacts artifacts
	modules   *pycode.Library
	errors    recent[string, *pb.ErrorDetails]
	findings  recent[digest, any]
	views     recent[string, *persisted]
	queries   queries

	closing sync.Once
	working sync.WaitGroup // the operations

	mu         sync.Mutex
	closed     bool
	calls      int
	lastCall   time.Time
	operations map[string]*operation
	abandoned  recent[string, bool]
	remotes    map[string]remote
	persisted  map[int64]*persisted // by the plan's id
}

// arrival says what a call does about a session that is not there.
type arrival uint8

const (
	opens    arrival = iota // starts it
	joins                   // fails
	releases                // succeeds: there is nothing left to release
)

// clientOf returns the request's session, which the caller must leave.
func (s *Server) clientOf(r request, how arrival) (*client, error) {
	key := clientKey{r.GetUserContext().GetUserId(), r.GetSessionId()}
	if uuid.Validate(key.id) != nil {
		return nil, sqlerr.New("INVALID_HANDLE.FORMAT", "A session's id must be a UUID.")
	}
	var observed string
	if knows, ok := r.(interface{ GetClientObservedServerSideSessionId() string }); ok {
		observed = knows.GetClientObservedServerSideSessionId()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.clients[key]
	switch {
	case c != nil && (observed == "" || observed == c.serverID):
	case how == releases:
		c = &client{clientKey: key, server: s, serverID: observed, closed: true}
	case c != nil || observed != "" || s.ctx.Err() != nil:
		return nil, sqlerr.New("INVALID_HANDLE.SESSION_CHANGED",
			"The session %s has ended: it was stopped, it was idle for longer than %s, or the server has restarted. Start a new one.", key.id, conf.ConnectSessionIdle.Key)
	case how == joins:
		return nil, sqlerr.New("INVALID_HANDLE.SESSION_NOT_FOUND", "There is no session %s.", key.id)
	case len(s.clients) >= conf.ConnectSessions.Get(s.conf):
		return nil, sqlerr.New(limitExceeded, "The server has %d sessions. Stop some, or raise %s.", len(s.clients), conf.ConnectSessions.Key)
	default:
		c = s.newClient(key)
		s.clients[key] = c
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls++
	return c, nil
}

func (s *Server) newClient(key clientKey) *client {
	c := &client{
		clientKey: key, server: s, serverID: uuid.NewString(), session: session.New(s.engine, s.conf), modules: pycode.NewLibrary(),
		operations: map[string]*operation{}, remotes: map[string]remote{}, persisted: map[int64]*persisted{},
	}
	c.artifacts.limit = conf.ConnectArtifacts.Get(s.conf)
	c.queries.logger = s.logger
	c.session.ShareViews(s.global)
	c.session.AddListener(&c.queries)
	s.logger.Debug("session started", "session", key.id, "user", key.user)
	return c
}

func (c *client) leave() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls, c.lastCall = c.calls-1, time.Now()
}

func (c *client) release(_ context.Context, _ *pb.ReleaseSessionRequest) (*pb.ReleaseSessionResponse, error) {
	return &pb.ReleaseSessionResponse{SessionId: c.id, ServerSideSessionId: c.serverID}, c.close()
}

// close stops the queries first: their foreachBatch may still be using the session.
func (c *client) close() (err error) {
	if c.session == nil {
		return nil
	}
	c.closing.Do(func() {
		for _, q := range c.session.Streams() {
			q.Stop()
		}
		c.server.mu.Lock()
		delete(c.server.clients, c.clientKey)
		c.server.mu.Unlock()
		c.mu.Lock()
		c.closed = true
		for _, op := range c.operations {
			op.abandon(errSessionClosed)
		}
		c.mu.Unlock()
		c.working.Wait()
		err = c.session.Close()
		c.releaseRows()
		c.server.logger.Debug("session ended", "session", c.id)
	})
	return err
}

var errSessionClosed = sqlerr.New("INVALID_HANDLE.SESSION_CLOSED", "The session has been closed.")

// expire ends what clients have left behind, until the server closes.
func (s *Server) expire() {
	idle, detached := conf.ConnectSessionIdle.Get(s.conf), conf.ConnectDetached.Get(s.conf)
	ticker := time.NewTicker(max(min(idle, detached)/4, time.Millisecond))
	defer ticker.Stop()
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-ticker.C:
		}
		s.mu.Lock()
		clients := slices.Collect(maps.Values(s.clients))
		s.mu.Unlock()
		for _, c := range clients {
			if c.expireOperations(detached); c.idleFor(idle) {
				if err := c.close(); err != nil {
					s.logger.Warn("an idle session has left something behind", "session", c.id, "error", err)
				}
			}
		}
	}
}

func (c *client) idleFor(limit time.Duration) bool {
	streaming := slices.ContainsFunc(c.session.Streams(), (*stream.Query).Active)
	c.mu.Lock()
	defer c.mu.Unlock()
	if streaming {
		c.lastCall = time.Now() // so that its client has time to ask how it ended
	}
	return c.calls == 0 && len(c.operations) == 0 && time.Since(c.lastCall) > limit
}
