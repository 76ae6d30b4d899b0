package connect

import (
	"context"
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/faultnet"
)

// endless takes hours, and gives its one row at the end.
var endless = queryOf(sqlOf("SELECT max(hash(id)) FROM range(0, 1000000000000000, 1, 1)"))

func (u *user) reattach(operation string, after *pb.ExecutePlanResponse) ([]*pb.ExecutePlanResponse, error) {
	return read(u.open(u.ctx, "ReattachExecute", &pb.ReattachExecuteRequest{SessionId: u.id, OperationId: operation, LastResponseId: new(after.GetResponseId())}), -1)
}

func TestReattachResumesAfterABreak(t *testing.T) {
	const count = 1_000_000
	u := dial(t, startServer(t, nil))
	broken, cut := context.WithCancel(u.ctx)
	first, err := read(u.start(broken, "op", queryOf(sqlOf("SELECT id FROM range(1000000)"))), 3)
	u.must(err)
	cut()
	release := &pb.ReleaseExecuteRequest{SessionId: u.id, OperationId: "op", Release: &pb.ReleaseExecuteRequest_ReleaseUntil{ReleaseUntil: &pb.ReleaseUntil{ResponseId: first[1].ResponseId}}}
	u.must(u.invoke("ReleaseExecute", release, &pb.ReleaseExecuteResponse{}))
	_, err = u.reattach("op", first[0])
	u.wantCondition(err, "INVALID_CURSOR.POSITION_NOT_AVAILABLE")
	rest, err := u.reattach("op", first[2])
	u.must(err)
	rows := u.rowsIn(slices.Concat(first, rest))
	for i, row := range rows {
		if row[0] != int64(i) {
			t.Fatalf("row %d is %v", i, row)
		}
	}
	if len(rows) != count || rest[len(rest)-1].GetResultComplete() == nil {
		t.Errorf("got %d rows, or no end", len(rows))
	}
	release.Release = &pb.ReleaseExecuteRequest_ReleaseAll{}
	u.must(u.invoke("ReleaseExecute", release, &pb.ReleaseExecuteResponse{}))
	_, err = u.reattach("op", nil)
	u.wantCondition(err, "INVALID_HANDLE.OPERATION_NOT_FOUND")
}

func TestASlowClientHoldsItsQueryBack(t *testing.T) {
	s := startServer(t, conf.Conf{conf.MaxResultSize.Key: "40m"})
	u := dial(t, s)
	call := u.start(u.ctx, "op", queryOf(sqlOf("SELECT id FROM range(1000000000)")))
	_, err := read(call, 2)
	u.must(err)
	op := s.clientByID(u.id).operation("op")
	held := func() (unsent, kept int) {
		op.mu.Lock()
		defer op.mu.Unlock()
		return op.unsent, op.kept
	}
	faultnet.Eventually(t, "the operation waits", func() bool { unsent, _ := held(); return unsent >= maxUnsentBytes })
	time.Sleep(100 * time.Millisecond)
	if _, kept := held(); kept > 3*maxUnsentBytes {
		t.Errorf("%d bytes wait for a client that does not read", kept)
	}
	responses, err := read(call, 100) // more than the driver may hold, and none is released
	if _, kept := held(); err != nil || len(responses) != 100 || kept > maxUnreleasedBytes+2*maxUnsentBytes {
		t.Errorf("got %d responses and %v, and %d bytes are kept", len(responses), err, kept)
	}
}

func TestInterruptStopsOnlyWhatItNames(t *testing.T) {
	s := startServer(t, nil)
	u, other := dial(t, s), dial(t, s)
	interrupt := func(by *user, r *pb.InterruptRequest, want ...string) {
		t.Helper()
		answer := &pb.InterruptResponse{}
		r.SessionId = by.id
		if by.must(by.invoke("Interrupt", r, answer)); !slices.Equal(answer.InterruptedIds, want) {
			t.Fatalf("interrupted %v, want %v", answer.InterruptedIds, want)
		}
	}
	calls := map[string]grpc.ClientStream{}
	for _, id := range []string{"a", "b", "c"} {
		calls[id] = u.start(u.ctx, id, endless, "tag of "+id)
		_, err := read(calls[id], 1)
		u.must(err)
	}
	interrupt(other, &pb.InterruptRequest{InterruptType: pb.InterruptRequest_INTERRUPT_TYPE_ALL})
	for _, step := range []struct {
		id      string
		request *pb.InterruptRequest
	}{
		{"a", &pb.InterruptRequest{InterruptType: pb.InterruptRequest_INTERRUPT_TYPE_TAG, Interrupt: &pb.InterruptRequest_OperationTag{OperationTag: "tag of a"}}},
		{"b", &pb.InterruptRequest{InterruptType: pb.InterruptRequest_INTERRUPT_TYPE_OPERATION_ID, Interrupt: &pb.InterruptRequest_OperationId{OperationId: "b"}}},
		{"c", &pb.InterruptRequest{InterruptType: pb.InterruptRequest_INTERRUPT_TYPE_ALL}},
	} {
		interrupt(u, step.request, step.id)
		_, err := read(calls[step.id], -1)
		u.wantCondition(err, "OPERATION_CANCELED")
	}
	u.mustSQL("SELECT 1") // the cores are free again
}

func TestWhatClientsLeaveExpiresExceptStreams(t *testing.T) {
	s := startServer(t, conf.Conf{conf.ConnectSessionIdle.Key: "1s", conf.ConnectDetached.Key: "50ms"})
	streamer, idler := dial(t, s), dial(t, s)
	rate := &pb.Read{IsStreaming: true, ReadType: &pb.Read_DataSource{DataSource: &pb.DataSource{Format: new("rate")}}}
	write := &pb.WriteStreamOperationStart{Input: &pb.Relation{RelType: &pb.Relation_Read{Read: rate}}, Format: "noop"}
	_, err := streamer.run(commandOf(&pb.Command{CommandType: &pb.Command_WriteStreamOperationStart{WriteStreamOperationStart: write}}))
	streamer.must(err)
	streamer.must(streamer.conn.Close())

	broken, cut := context.WithCancel(idler.ctx)
	first, err := read(idler.start(broken, "op", endless), 1)
	idler.must(err)
	c := s.clientByID(idler.id)
	cut()
	faultnet.Eventually(t, "the operation has expired", func() bool { return c.operation("op") == nil })
	if _, abandoned := c.abandoned.get("op"); !abandoned {
		t.Error("the operation could be started again")
	}
	faultnet.Eventually(t, "the session has expired", func() bool { return s.clientByID(idler.id) == nil })
	again := &pb.ConfigRequest{SessionId: idler.id, ClientObservedServerSideSessionId: &first[0].ServerSideSessionId}
	idler.wantCondition(idler.invoke("Config", again, &pb.ConfigResponse{}), "INVALID_HANDLE.SESSION_CHANGED")

	q := s.clientByID(streamer.id).session.Streams()[0]
	if !q.Active() {
		t.Fatalf("the stream has ended with its client: %v", q.Err())
	}
	back := dial(t, s)
	back.must(back.invoke("ReleaseSession", &pb.ReleaseSessionRequest{SessionId: streamer.id}, &pb.ReleaseSessionResponse{}))
	if q.Active() {
		t.Error("the stream has outlived its session")
	}
}
