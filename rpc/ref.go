package rpc

import (
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/vmihailenco/msgpack/v5"
)

// Ref names an endpoint. It is a small value that may be compared, copied and put in a message's fields.
//
// A ref to an endpoint of an Env that does not listen works only for the peer to which that Env
// sent it, and only while their connection lasts.
type Ref struct {
	env     *Env
	name    string
	address Address
	back    *conn // the only way to an Env that does not listen
}

// Ref returns a ref to the endpoint name at address, without checking that it exists.
func (e *Env) Ref(address Address, name string) Ref {
	return Ref{env: e, name: name, address: address}
}

// Lookup returns a ref to the endpoint spark://name@host:port, or for a bare name to that endpoint
// of e, once the RpcEndpointVerifier there has confirmed it. spark.rpc.lookupTimeout bounds it.
func (e *Env) Lookup(ctx context.Context, uri string) (Ref, error) {
	ref := e.Ref(e.address, uri)
	if checkName(uri) != nil {
		var err error
		if ref.name, ref.address, err = ParseURI(uri); err != nil {
			return Ref{}, err
		}
	}
	var exists bool
	a := ask{request: request{ctx, e.Ref(ref.address, verifierName), &e.lookup, time.Now()}, into: &exists}
	if err := a.do(checkExistence{ref.name}); err != nil {
		return Ref{}, err
	}
	if !exists {
		return Ref{}, errorf(ErrNoEndpoint, "there is no endpoint %s", ref)
	}
	return ref, nil
}

// Name returns the endpoint's name.
func (r Ref) Name() string { return r.name }

// Address returns the address of the endpoint's Env, as Call.From and OnDisconnected give it.
func (r Ref) Address() Address { return r.address }

// String returns spark://name@host:port, or spark-client://name if the endpoint's Env does not listen.
func (r Ref) String() string {
	if r.back != nil || r.address == (Address{}) {
		return "spark-client://" + r.name
	}
	return "spark://" + r.name + "@" + r.address.String()
}

// Send queues a one-way message for the endpoint's Receive. It waits only to connect and while the
// queue is full, at most for spark.rpc.askTimeout. A message is lost if its connection is.
func (r Ref) Send(ctx context.Context, message any) error {
	req, err := r.request(ctx)
	if err != nil {
		return err
	}
	if r.isLocal() {
		in, err := r.localInbox(frameSend, message)
		if err != nil {
			return err
		}
		return in.post(&Call{Message: message, From: r.address}, req.waitForRoom)
	}
	l, err := req.lane()
	if err != nil {
		return err
	}
	return l.send(&req, message)
}

func (r Ref) request(ctx context.Context) (request, error) {
	if r.env == nil {
		return request{}, errorf(ErrNoEndpoint, "the Ref is empty: get one from Register, Lookup or a message")
	}
	return request{ctx, r, &r.env.ask, time.Now()}, ctx.Err()
}

func (r Ref) isLocal() bool { return r.back == nil && r.address == r.env.address }

func (r Ref) localInbox(kind frameKind, message any) (*inbox, error) {
	name, err := typeName(message)
	if err != nil {
		return nil, err
	}
	in, err := r.env.inbox(r.name)
	if err != nil {
		return nil, err
	}
	t, err := in.accepts(kind, name)
	if err == nil && t != reflect.TypeOf(message) {
		err = errorf(ErrBadMessage, "%s accepts %v, not %T", r.name, t, message)
	}
	return in, err
}

// On the wire a ref is its name and where it lives: host:port, or one of these.
const (
	atSender   = "sender"
	atReceiver = "receiver"
)

func init() { msgpack.Register(Ref{}, encodeRef, decodeRef) }

var errRefOutsideMessage = errors.New("a Ref can be encoded only as part of a message")

func encodeRef(enc *msgpack.Encoder, v reflect.Value) error {
	w, ok := enc.Writer().(*encoder)
	if !ok {
		return errRefOutsideMessage
	}
	r := v.Interface().(Ref)
	var place string
	switch {
	case r.env == nil:
	case r.back == w.conn:
		place = atReceiver
	case r.back == nil && r.address != Address{}:
		place = r.address.String()
	case r.back == nil && r.env == w.conn.env:
		place = atSender
	default:
		return errors.New(r.String() + " cannot be passed on, because its Env does not listen")
	}
	return enc.Encode([2]string{r.name, place})
}

func decodeRef(dec *msgpack.Decoder, v reflect.Value) error {
	from, ok := dec.Buffered().(*decoder)
	if !ok {
		return errRefOutsideMessage
	}
	var wire [2]string
	if err := dec.Decode(&wire); err != nil || wire == [2]string{} {
		return err
	}
	c := from.conn
	r := c.env.Ref(c.env.address, wire[0])
	switch place := wire[1]; place {
	case atReceiver:
	case atSender:
		r.address, r.back = c.peer, c
	default:
		if r.address, ok = parseAddress(place); !ok {
			return errors.New("a Ref has a bad address")
		}
	}
	v.Set(reflect.ValueOf(r))
	return checkName(r.name)
}
