package endpoint

import (
	"context"
	"io"
	"reflect"
	"time"

	"github.com/gnista-io/gnista/internal/standalone/ledger"
	"github.com/gnista-io/gnista/rpc"
)

// The endpoints of a standalone cluster. A worker has a Worker for the masters, and one more for
// each application, under that application's secret. Each process that it launches has a WorkerWatcher.
const (
	Master         = "Master"
	Worker         = "Worker"
	ClientEndpoint = "ClientEndpoint"
	WorkerWatcher  = "WorkerWatcher"
)

// maxPending bounds the asks that one endpoint has in hand; it is above the most workers and drivers of a cluster.
const maxPending = 8192

// ErrNotLeader is the answer of a master that cannot decide now. The asker finds the leader and asks again.
var ErrNotLeader = &rpc.Error{Class: "MASTER_NOT_LEADER", Message: "this master does not lead"}

// Messages to Master. Each may be repeated without harm.
type (
	// FindLeader is answered by every master, with a Leadership.
	FindLeader struct{}
	// Leadership is what a master knows of the quorum.
	Leadership struct {
		Leading      bool
		Self, Leader string
		Members      []string
		Asker        string // the asker's host, as the master sees it
	}
	// WorkerHeartbeat registers a worker or renews its session.
	WorkerHeartbeat struct {
		Offer  ledger.Offer
		Report ledger.Report
	}
	// WorkerOrders answers WorkerHeartbeat. Without a lease, the session is over.
	WorkerOrders struct {
		Lease  time.Duration
		Orders ledger.Orders
	}
	// DriverHeartbeat is answered with a ledger.Grant. A driver in cluster mode sends it through its worker.
	DriverHeartbeat struct {
		Request ledger.Request
		Client  *rpc.Ref `msgpack:",omitempty"` // its ClientEndpoint
	}
	// PutBlob stores a blob on the leader. Without Data it only asks whether the blob is there.
	PutBlob struct {
		Sum  string
		Data []byte
	}
	// GetBlob opens a blob on any master.
	GetBlob struct{ Sum string }
	// CopyBlobs makes a master fetch from the others what it lacks of a list.
	CopyBlobs struct {
		Sums []string
		From string // a master that has them
	}
	// Submit is answered once the application and its blobs are on a majority of the masters.
	Submit struct{ Spec ledger.Spec }
	// EndApplication kills an application, or says that a driver in client mode is done.
	EndApplication struct{ End ledger.End }
	// Describe asks for an overview with one application or, without an id, with all.
	Describe struct{ Application string }
	// ChangeMember adds a master to the quorum or removes one.
	ChangeMember struct {
		Address string
		Remove  bool
	}
	// ReadLog asks for a process's stdout or stderr from an offset. A master passes it on to the worker.
	ReadLog struct {
		Process ledger.ProcessID
		Stream  string
		Offset  int64
	}
	// LogPart answers ReadLog. Its Offset is beyond the one asked for if rotation has removed that.
	LogPart struct {
		Offset int64
		Data   []byte
	}
)

// Messages to Worker and ClientEndpoint.
type (
	// Wake asks for a heartbeat now, since there is news.
	Wake struct{}
	// Watch comes from a launched process, and is answered with the time that it may still live.
	Watch struct {
		Process ledger.ProcessID
		Joined  bool
		UIPort  int
	}
)

// Quorum is what stands behind Master.
type Quorum interface {
	FindLeader(from rpc.Address) Leadership
	WorkerHeartbeat(context.Context, WorkerHeartbeat) (WorkerOrders, error)
	DriverHeartbeat(context.Context, DriverHeartbeat) (ledger.Grant, error)
	PutBlob(context.Context, PutBlob) (stored bool, err error)
	GetBlob(GetBlob, io.Writer) error
	CopyBlobs(context.Context, CopyBlobs) (bool, error)
	Submit(context.Context, Submit) (ledger.ApplicationView, error)
	EndApplication(context.Context, EndApplication) (ledger.ApplicationView, error)
	Describe(context.Context, Describe) (ledger.Overview, error)
	ChangeMember(context.Context, ChangeMember) (ledger.Overview, error)
	ReadLog(context.Context, ReadLog) (LogPart, error)
}

// NewMaster returns Master. Its handlers end with ctx.
func NewMaster(ctx context.Context, q Quorum) rpc.Endpoint {
	findLeader := route{FindLeader{}, func(_ context.Context, call rpc.Call) (any, error) { return q.FindLeader(call.From), nil }}
	e := serve(ctx, findLeader, to(q.WorkerHeartbeat), to(q.DriverHeartbeat), to(q.PutBlob), to(q.CopyBlobs),
		to(q.Submit), to(q.EndApplication), to(q.Describe), to(q.ChangeMember), to(q.ReadLog))
	e.Messages = append(e.Messages, GetBlob{})
	e.Stream = func(_ context.Context, call *rpc.Call, w io.Writer) error {
		if m, ok := call.Message.(GetBlob); ok {
			return q.GetBlob(m, w)
		}
		return rpc.ErrBadMessage
	}
	return e
}

// NewWorker returns the Worker that masters talk to.
func NewWorker(ctx context.Context, wake func(), readLog func(context.Context, ReadLog) (LogPart, error)) rpc.Endpoint {
	e, woken := serve(ctx, to(readLog)), NewClientEndpoint(wake)
	e.Messages, e.Receive = append(e.Messages, woken.Messages...), woken.Receive
	return e
}

// NewWorkerForApplication returns the Worker that an application's processes talk to.
func NewWorkerForApplication(ctx context.Context, watch func(context.Context, Watch) (time.Duration, error),
	forward func(context.Context, DriverHeartbeat) (ledger.Grant, error)) rpc.Endpoint {
	return serve(ctx, to(watch), to(forward))
}

// NewClientEndpoint returns ClientEndpoint.
func NewClientEndpoint(wake func()) rpc.Endpoint {
	return rpc.Endpoint{Messages: []any{Wake{}}, Receive: func(context.Context, *rpc.Call) error {
		wake()
		return nil
	}}
}

// NewWorkerWatcher returns WorkerWatcher, for an Env whose only peer is the worker.
func NewWorkerWatcher(gone func(cause error)) rpc.Endpoint {
	return rpc.Endpoint{OnDisconnected: func(_ rpc.Address, cause error) { gone(cause) }}
}

type route struct {
	message any
	handle  func(context.Context, rpc.Call) (any, error)
}

func to[M, R any](handle func(context.Context, M) (R, error)) route {
	var zero M
	return route{zero, func(ctx context.Context, call rpc.Call) (any, error) { return handle(ctx, call.Message.(M)) }}
}

// serve answers each ask on a goroutine of its own, since these wait for disks and other processes.
func serve(ctx context.Context, routes ...route) (e rpc.Endpoint) {
	byType := map[reflect.Type]route{}
	for _, r := range routes {
		e.Messages, byType[reflect.TypeOf(r.message)] = append(e.Messages, r.message), r
	}
	pending := make(chan struct{}, maxPending)
	e.ReceiveAndReply = func(_ context.Context, call *rpc.Call) (any, error) {
		r, ok := byType[reflect.TypeOf(call.Message)]
		if !ok {
			return nil, rpc.ErrBadMessage
		}
		select {
		case pending <- struct{}{}:
		default:
			return nil, &rpc.Error{Class: rpc.ErrTimeout.Class, Message: "too many requests are waiting"}
		}
		reply, asked := call.ReplyLater(), rpc.Call{Message: call.Message, From: call.From}
		go func() {
			defer func() { <-pending }()
			reply(r.handle(ctx, asked))
		}()
		return nil, nil
	}
	e.OnStop = func() {
		for range maxPending {
			pending <- struct{}{}
		}
	}
	return e
}

// NewRelay returns an endpoint that hands asks of some types to one handler, which may wait. It carries Raft.
func NewRelay(ctx context.Context, handle func(context.Context, any) (any, error), messages ...any) rpc.Endpoint {
	routes := make([]route, len(messages))
	for i, message := range messages {
		routes[i] = route{message, to(handle).handle}
	}
	return serve(ctx, routes...)
}
