package connect

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"log/slog"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/format/arrowipc"
	"github.com/gnista-io/gnista/internal/sessiontest"
)

func startServer(t testing.TB, c conf.Conf) *Server {
	t.Helper()
	s, err := tryServer(t, c)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func tryServer(t testing.TB, c conf.Conf) (*Server, error) {
	t.Setenv(conf.ConnectTokenVariable, "")
	c = conf.Conf{conf.ConnectPort.Key: "0", conf.SessionTimeZone.Key: "UTC"}.With(c)
	s, err := Start(Options{Engine: sessiontest.Start(t, "local[2]", nil).Engine, Conf: c, Logger: slog.New(slog.DiscardHandler)})
	if err == nil {
		t.Cleanup(func() {
			if err := s.Close(); err != nil {
				t.Error(err)
			}
		})
	}
	return s, err
}

// user is a client with a session of its own.
type user struct {
	*testing.T
	ctx  context.Context
	conn *grpc.ClientConn
	id   string
}

func dial(t *testing.T, s *Server, options ...grpc.DialOption) *user {
	t.Helper()
	const window = 1 << 16 // fixed, so that little can be in flight
	conn, err := grpc.NewClient(s.Address(), append([]grpc.DialOption{
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithInitialWindowSize(window), grpc.WithInitialConnWindowSize(window), grpc.WithNoProxy(),
	}, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return &user{t, t.Context(), conn, uuid.NewString()}
}

func (u *user) invoke(method string, request, answer proto.Message) error {
	return u.conn.Invoke(u.ctx, "/"+serviceName+"/"+method, request, answer)
}

func (u *user) open(ctx context.Context, method string, requests ...proto.Message) grpc.ClientStream {
	u.Helper()
	call, err := u.conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}, "/"+serviceName+"/"+method)
	u.must(err)
	for _, request := range requests {
		if err := call.SendMsg(request); !errors.Is(err, io.EOF) { // the server has already answered
			u.must(err)
		}
	}
	u.must(call.CloseSend())
	return call
}

func (u *user) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func sqlOf(query string) *pb.Relation {
	return &pb.Relation{RelType: &pb.Relation_Sql{Sql: &pb.SQL{Query: query}}}
}

func queryOf(r *pb.Relation) *pb.Plan  { return &pb.Plan{OpType: &pb.Plan_Root{Root: r}} }
func commandOf(c *pb.Command) *pb.Plan { return &pb.Plan{OpType: &pb.Plan_Command{Command: c}} }

func (u *user) start(ctx context.Context, operation string, p *pb.Plan, tags ...string) grpc.ClientStream {
	reattach := &pb.RequestOption{RequestOption: &pb.RequestOption_ReattachOptions{ReattachOptions: &pb.ReattachOptions{Reattachable: true}}}
	return u.open(ctx, "ExecutePlan", &pb.ExecutePlanRequest{SessionId: u.id, OperationId: &operation, Plan: p, Tags: tags, RequestOptions: []*pb.RequestOption{reattach}})
}

// read returns so many responses, or with a negative count all.
func read(call grpc.ClientStream, count int) (responses []*pb.ExecutePlanResponse, err error) {
	for len(responses) != count {
		r := &pb.ExecutePlanResponse{}
		if err := call.RecvMsg(r); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return responses, err
		}
		responses = append(responses, r)
	}
	return responses, nil
}

func (u *user) run(p *pb.Plan) ([]*pb.ExecutePlanResponse, error) {
	return read(u.open(u.ctx, "ExecutePlan", &pb.ExecutePlanRequest{SessionId: u.id, Plan: p}), -1)
}

func (u *user) rowsIn(responses []*pb.ExecutePlanResponse) (rows [][]any) {
	for _, r := range responses {
		if r.GetArrowBatch() != nil {
			_, batches, err := arrowipc.Decode(r.GetArrowBatch().Data, nil)
			u.must(err)
			for i := range batches[0].Rows {
				rows = append(rows, batches[0].Row(i))
			}
		}
	}
	return rows
}

// sql runs a statement as PySpark does: as a command, and then the relation that this gives.
func (u *user) sql(statement string) ([][]any, error) {
	responses, err := u.run(commandOf(&pb.Command{CommandType: &pb.Command_SqlCommand{SqlCommand: &pb.SqlCommand{Input: sqlOf(statement)}}}))
	if err == nil {
		responses, err = u.run(queryOf(responses[0].GetSqlCommandResult().Relation))
	}
	return u.rowsIn(responses), err
}

func (u *user) mustSQL(statement string) [][]any {
	u.Helper()
	rows, err := u.sql(statement)
	u.must(err)
	return rows
}

func (u *user) wantCondition(err error, condition string, words ...string) {
	u.Helper()
	got := ""
	for _, detail := range status.Convert(err).Details() {
		got = detail.(*errdetails.ErrorInfo).Metadata["errorClass"]
	}
	if got != condition {
		u.Fatalf("got %v, want the condition %s", err, condition)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			u.Errorf("%v does not say %q", err, word)
		}
	}
}

func (s *Server) clientByID(id string) *client {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.clients[clientKey{id: id}]
}

func TestSessionsShareOnlyGlobalViews(t *testing.T) {
	s := startServer(t, nil)
	a, b := dial(t, s), dial(t, s)
	a.mustSQL("SET owner = ada")
	for _, global := range []bool{false, true} {
		view := &pb.CreateDataFrameViewCommand{Input: sqlOf("SELECT 7 AS n"), Name: "v", IsGlobal: global}
		_, err := a.run(commandOf(&pb.Command{CommandType: &pb.Command_CreateDataframeView{CreateDataframeView: view}}))
		a.must(err)
	}
	_, err := b.sql("SELECT * FROM v")
	b.wantCondition(err, "TABLE_OR_VIEW_NOT_FOUND")
	_, err = b.sql("SELECT '${owner}'")
	b.wantCondition(err, "UNRESOLVED_VARIABLE")
	if own, shared := a.mustSQL("SELECT n, '${owner}' FROM v"), b.mustSQL("SELECT n FROM global_temp.v"); own[0][1] != "ada" || shared[0][0] != int32(7) {
		t.Errorf("got %v and %v", own, shared)
	}
}

func TestTokenIsRequired(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(file, []byte("sesame\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := startServer(t, conf.Conf{conf.ConnectTokenFile.Key: file})
	for header, want := range map[string]codes.Code{"": codes.Unauthenticated, "Bearer sesam": codes.Unauthenticated, "sesame": codes.Unauthenticated, "Bearer sesame": codes.OK} {
		u := dial(t, s)
		if header != "" {
			u.ctx = metadata.AppendToOutgoingContext(u.ctx, "authorization", header)
		}
		if _, err := u.sql("SELECT 1"); status.Code(err) != want || (s.clientByID(u.id) != nil) != (want == codes.OK) {
			t.Errorf("with %q got %v, want %v and a session only then", header, err, want)
		}
	}
	if !strings.HasSuffix(s.URL(), "/;token=sesame") {
		t.Errorf("the URL is %s", s.URL())
	}
}

func TestOtherAddressesNeedAToken(t *testing.T) {
	for _, address := range []string{"0.0.0.0", "::", ""} {
		if _, err := tryServer(t, conf.Conf{conf.ConnectAddress.Key: address}); err == nil || !strings.Contains(err.Error(), "needs a token") {
			t.Errorf("on %q got %v", address, err)
		}
	}
}

func TestTLS(t *testing.T) {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	signed, _ := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, _ := x509.MarshalPKCS8PrivateKey(key)
	certificate, file := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), filepath.Join(t.TempDir(), "both.pem")
	if err := os.WriteFile(file, append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), certificate...), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := tryServer(t, conf.Conf{conf.ConnectCertificate.Key: file}); err == nil || !strings.Contains(err.Error(), conf.ConnectKey.Key) {
		t.Errorf("without a key got %v", err)
	}
	s, roots := startServer(t, conf.Conf{conf.ConnectCertificate.Key: file, conf.ConnectKey.Key: file}), x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	dial(t, s, grpc.WithTransportCredentials(credentials.NewClientTLSFromCert(roots, ""))).mustSQL("SELECT 1")
	if err := dial(t, s).invoke("Config", &pb.ConfigRequest{}, &pb.ConfigResponse{}); status.Code(err) != codes.Unavailable {
		t.Errorf("in plain text got %v", err)
	}
	dial(t, &Server{address: "127.0.0.1:" + s.localPort}).mustSQL("SELECT 1")
}

func TestClientsCannotReadSecrets(t *testing.T) {
	const secret = "hunter2"
	keys := []string{conf.ConnectToken.Key, conf.AuthSecret.Key, "spark.hadoop.fs.s3a.secret.key", "db.password"}
	c := conf.Conf{}
	for _, key := range keys {
		c[key] = secret
	}
	u := dial(t, startServer(t, c))
	u.ctx = metadata.AppendToOutgoingContext(u.ctx, "authorization", "Bearer "+secret)
	seen := []any{u.mustSQL("SET")}
	for _, key := range keys {
		for _, statement := range []string{"SET " + key, "SELECT '${" + key + "}'", "SET copy = ${" + key + "}"} {
			rows, err := u.sql(statement)
			seen = append(seen, rows, err)
		}
	}
	pairs := mapSlice(keys, func(key string) *pb.KeyValue { return &pb.KeyValue{Key: key} })
	for _, op := range []*pb.ConfigOperation{
		{OpType: &pb.ConfigOperation_Get{Get: &pb.ConfigKeys{Keys: keys[1:]}}},
		{OpType: &pb.ConfigOperation_GetOption{GetOption: &pb.ConfigKeys{Keys: keys}}},
		{OpType: &pb.ConfigOperation_GetWithDefault{GetWithDefault: &pb.ConfigGetWithDefault{Pairs: pairs}}},
		{OpType: &pb.ConfigOperation_GetAll{GetAll: &pb.ConfigGetAll{}}},
	} {
		answer := &pb.ConfigResponse{}
		u.must(u.invoke("Config", &pb.ConfigRequest{SessionId: u.id, Operation: op}, answer))
		seen = append(seen, answer.String())
	}
	if all := fmt.Sprint(seen); strings.Contains(all, secret) || !strings.Contains(all, conf.Redacted) {
		t.Errorf("the client has seen %s", all)
	}
}

func TestWhatIsNotServedIsNamed(t *testing.T) {
	u := dial(t, startServer(t, nil))
	_, err := u.run(queryOf(&pb.Relation{RelType: &pb.Relation_MlRelation{}}))
	u.wantCondition(err, "UNSUPPORTED_FEATURE", "ml_relation")

	newer := sqlOf("SELECT 1")
	newer.GetSql().ProtoReflect().SetUnknown(protowire.AppendVarint(protowire.AppendTag(nil, 77, protowire.VarintType), 1))
	_, err = u.run(queryOf(limited(newer, 1)))
	u.wantCondition(err, "UNSUPPORTED_FEATURE", "77", "SQL")
}

func limited(r *pb.Relation, times int) *pb.Relation {
	for range times {
		r = &pb.Relation{RelType: &pb.Relation_Limit{Limit: &pb.Limit{Input: r, Limit: 1}}}
	}
	return r
}

func TestLongErrorsAreFetched(t *testing.T) {
	u := dial(t, startServer(t, nil))
	_, err := u.sql("SELECT raise_error(repeat('é', 5000))")
	id := status.Convert(err).Details()[0].(*errdetails.ErrorInfo).Metadata["errorId"]
	answer := &pb.FetchErrorDetailsResponse{}
	u.must(u.invoke("FetchErrorDetails", &pb.FetchErrorDetailsRequest{SessionId: u.id, ErrorId: id}, answer))
	if len(err.Error()) > 2*maxStatusBytes || strings.Count(answer.Errors[0].Message, "é") != 5000 {
		t.Errorf("the status has %d bytes, and the details %d", len(err.Error()), len(answer.Errors[0].Message))
	}
}

func TestLimits(t *testing.T) {
	s := startServer(t, conf.Conf{conf.ConnectSessions.Key: "1", conf.ConnectOperations.Key: "2", conf.ConnectMessageSize.Key: "100k"})
	u := dial(t, s)
	_, err := u.run(queryOf(limited(sqlOf("SELECT 1"), maxNesting/2)))
	u.wantCondition(err, "QUERY_TOO_COMPLEX")
	if _, err := u.sql("SELECT 1" + strings.Repeat(" ", 200<<10)); status.Code(err) != codes.ResourceExhausted {
		t.Errorf("a large request gave %v", err)
	}
	for _, id := range []string{"a", "b"} {
		_, err = read(u.start(u.ctx, id, queryOf(sqlOf("SELECT 1"))), -1)
		u.must(err)
	}
	_, err = u.sql("SELECT 1")
	u.wantCondition(err, limitExceeded, conf.ConnectOperations.Key)

	second := dial(t, s)
	_, err = second.sql("SELECT 1")
	u.wantCondition(err, limitExceeded, conf.ConnectSessions.Key)
	u.must(u.invoke("ReleaseSession", &pb.ReleaseSessionRequest{SessionId: u.id}, &pb.ReleaseSessionResponse{}))
	second.mustSQL("SELECT 1")
}

func TestArtifacts(t *testing.T) {
	s := startServer(t, conf.Conf{conf.ConnectArtifacts.Key: "2k"})
	u := dial(t, s)
	chunk := func(data string) *pb.ArtifactChunk {
		return &pb.ArtifactChunk{Data: []byte(data), Crc: int64(crc32.ChecksumIEEE([]byte(data)))}
	}
	add := func(name string, size int64, first, second *pb.ArtifactChunk) error {
		begin := &pb.BeginChunkedArtifact{Name: name, TotalBytes: size, NumChunks: 2, InitialChunk: first}
		return u.open(u.ctx, "AddArtifacts", &pb.AddArtifactsRequest{SessionId: u.id, Payload: &pb.AddArtifactsRequest_BeginChunk{BeginChunk: begin}},
			&pb.AddArtifactsRequest{SessionId: u.id, Payload: &pb.AddArtifactsRequest_Chunk{Chunk: second}}).RecvMsg(&pb.AddArtifactsResponse{})
	}
	for range 20 { // none of these may keep its room
		u.must(add("pyfiles/m.py", 4, chunk("ab"), chunk("cd")))
		u.wantCondition(add("pyfiles/m.py", 4, chunk("ab"), chunk("cx")), "ARTIFACT_ALREADY_EXISTS")
		u.wantCondition(add("pyfiles/n.py", 4, chunk("ab"), &pb.ArtifactChunk{Data: []byte("cd")}), "CONNECT_INVALID_PLAN")
		u.wantCondition(add("pyfiles/n.py", 5, chunk("ab"), chunk("cd")), "CONNECT_INVALID_PLAN")
	}
	u.wantCondition(add("pyfiles/../n.py", 4, chunk("ab"), chunk("cd")), "INVALID_ARTIFACT_PATH")
	u.wantCondition(add("jars/n.jar", 4, chunk("ab"), chunk("cd")), "UNSUPPORTED_FEATURE", "n.jar")
	u.wantCondition(add("cache/big", 1<<62, chunk("ab"), chunk("cd")), limitExceeded)
	if kept := s.clientByID(u.id).artifacts.files; len(kept) != 1 || string(kept["pyfiles/m.py"]) != "abcd" {
		t.Errorf("the session has %v", kept)
	}
}
