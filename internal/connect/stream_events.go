package connect

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/stream"
)

const (
	// maxQueuedEvents is how far a client's listeners may fall behind. Later progress is dropped, so that no query waits for them.
	maxQueuedEvents = 10_000
	// idleInterval is how long a query is without a batch before listeners hear that it is idle.
	idleInterval = 10 * time.Second
)

// queries follows a session's streaming queries, for awaitAnyTermination and for the client's listeners.
type queries struct {
	logger   *slog.Logger
	starting sync.Mutex // held from the check of a query's name until the query has that name

	mu         sync.Mutex
	changed    signal
	running    map[*stream.Query]*followed
	terminated *stream.Query // since the last reset; one that failed is preferred
	failed     bool
	bus        *eventBus // nil without listeners
}

// origin is the operation that started a query.
type origin struct {
	id   string
	tags []string
}

type followed struct {
	origin
	lastEvent time.Time
}

type eventBus struct {
	events  []*pb.StreamingQueryListenerEvent
	dropped int
}

func (s *queries) Started(q *stream.Query) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil {
		s.running = map[*stream.Query]*followed{}
	}
	s.running[q] = &followed{lastEvent: time.Now()}
}

func (s *queries) Progressed(q *stream.Query, p *stream.Progress) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running[q].lastEvent = time.Now()
	s.post(pb.StreamingQueryListenerEvent_QUERY_PROGRESS_EVENT, map[string]any{"progress": p})
}

func (s *queries) Terminated(q *stream.Query, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.running, q)
	if err != nil || !s.failed {
		s.terminated, s.failed = q, err != nil
	}
	event := map[string]any{"id": q.ID, "runId": q.RunID, "exception": nil, "errorClassOnException": nil}
	if err != nil {
		event["exception"], event["errorClassOnException"] = describe(err).Message, describe(errors.Unwrap(err)).SparkThrowable.ErrorClass
	}
	s.post(pb.StreamingQueryListenerEvent_QUERY_TERMINATED_EVENT, event)
	s.changed.raise()
}

func (s *queries) post(kind pb.StreamingQueryListenerEvent_StreamingQueryEventType, event map[string]any) {
	switch {
	case s.bus == nil:
	case len(s.bus.events) < maxQueuedEvents || kind == pb.StreamingQueryListenerEvent_QUERY_TERMINATED_EVENT:
		s.bus.events = append(s.bus.events, &pb.StreamingQueryListenerEvent{EventType: kind, EventJson: jsonOf(event)})
		s.changed.raise()
	default:
		if s.bus.dropped++; s.bus.dropped == 1 {
			s.logger.Warn("a client's listeners have fallen behind, and miss progress events", "queued", maxQueuedEvents)
		}
	}
}

func jsonOf[T any](event T) string {
	text, _ := json.Marshal(event) // events hold only strings and finite numbers
	return string(text)
}

func now() string { return time.Now().UTC().Format("2006-01-02T15:04:05.000Z") }

func startedEvent(q *stream.Query, tags []string) string {
	return jsonOf(map[string]any{"id": q.ID, "runId": q.RunID, "name": instance(q).Name, "timestamp": now(), "jobTags": append([]string{}, tags...)})
}

// active agrees with the events: a query of whose end a listener may have heard is waited for.
func (s *queries) active(q *stream.Query) bool {
	s.mu.Lock()
	running := s.running[q] != nil
	if s.mu.Unlock(); !running {
		<-q.Done()
	}
	return running
}

func (s *queries) setOrigin(q *stream.Query, from origin) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f := s.running[q]; f != nil {
		f.origin = from
	}
}

func (s *queries) origins() map[*stream.Query]origin {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := map[*stream.Query]origin{}
	for q, f := range s.running {
		all[q] = f.origin
	}
	return all
}

func (s *queries) awaitAny(ctx context.Context) error {
	s.mu.Lock()
	for s.terminated == nil {
		if err := s.changed.await(ctx, &s.mu); err != nil {
			s.mu.Unlock()
			return err
		}
	}
	q := s.terminated
	s.mu.Unlock()
	<-q.Done()
	return q.Err()
}

func (s *queries) resetTerminated() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.terminated, s.failed = nil, false
}

// replaceBus makes to the bus, which ends the one before it. With only, it does so only if that is the bus.
func (s *queries) replaceBus(only, to *eventBus) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if only == nil || s.bus == only {
		s.bus = to
		s.changed.raise()
	}
}

// nextEvents waits a while for events. Once the bus has been replaced it returns the last of them, and false.
func (s *queries) nextEvents(ctx context.Context, bus *eventBus) (events []*pb.StreamingQueryListenerEvent, open bool) {
	ctx, cancel := context.WithTimeout(ctx, idleInterval/10)
	defer cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(bus.events) == 0 && s.bus == bus {
		_ = s.changed.await(ctx, &s.mu) // the caller looks at its own context
	}
	for q, f := range s.running {
		if time.Since(f.lastEvent) >= idleInterval && !q.Status().IsDataAvailable {
			f.lastEvent = time.Now()
			s.post(pb.StreamingQueryListenerEvent_QUERY_IDLE_EVENT, map[string]any{"id": q.ID, "runId": q.RunID, "timestamp": now()})
		}
	}
	events, bus.events = bus.events, nil
	return events, s.bus == bus
}

// listenerCommand either streams events until the listeners are removed, or removes them.
func (x *execution) listenerCommand(c *pb.StreamingQueryListenerBusCommand) {
	const eventsPerResponse = 100
	s := &x.client.queries
	if c.GetRemoveListenerBusListener() {
		s.replaceBus(nil, nil)
		return
	} else if !c.GetAddListenerBusListener() {
		x.refuse(c)
	}
	send := func(result *pb.StreamingQueryListenerEventsResult) {
		x.send(&pb.ExecutePlanResponse{ResponseType: &pb.ExecutePlanResponse_StreamingQueryListenerEventsResult{StreamingQueryListenerEventsResult: result}})
	}
	bus := &eventBus{}
	s.replaceBus(nil, bus)
	defer s.replaceBus(bus, nil)
	send(&pb.StreamingQueryListenerEventsResult{ListenerBusListenerAdded: new(true)})
	for open := true; open; {
		var events []*pb.StreamingQueryListenerEvent
		events, open = s.nextEvents(x.ctx, bus)
		for some := range slices.Chunk(events, eventsPerResponse) {
			send(&pb.StreamingQueryListenerEventsResult{Events: some})
		}
		x.check(x.ctx.Err())
	}
}
