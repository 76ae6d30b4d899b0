package rpc_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/gnista-io/gnista/rpc"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// A counter needs no lock, because its handlers run one at a time.
func Example() {
	type Add struct{ N int }
	type Total struct{}
	ctx := context.Background()

	server := must(rpc.NewEnv(rpc.Config{Name: "server", Listen: true}))
	defer server.Close()
	total := 0
	counter := must(server.Register("counter", rpc.Endpoint{
		Messages: []any{Add{}, Total{}},
		Receive: func(_ context.Context, call *rpc.Call) error {
			if add, ok := call.Message.(Add); ok {
				total += add.N
			}
			return nil
		},
		ReceiveAndReply: func(context.Context, *rpc.Call) (any, error) { return total, nil },
	}))

	client := must(rpc.NewEnv(rpc.Config{Name: "client"}))
	defer client.Close()
	ref := must(client.Lookup(ctx, counter.String())) // spark://counter@127.0.0.1:PORT
	for n := range 4 {
		if err := ref.Send(ctx, Add{n}); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(rpc.Ask[int](ctx, ref, Total{}))
	// Output: 6 <nil>
}

// A client that does not listen is called back over the connection that it opened.
func ExampleRef() {
	type Subscribe struct{ Listener rpc.Ref }
	ctx := context.Background()

	server := must(rpc.NewEnv(rpc.Config{Listen: true}))
	defer server.Close()
	must(server.Register("news", rpc.Endpoint{
		Messages: []any{Subscribe{}},
		Receive: func(ctx context.Context, call *rpc.Call) error {
			return call.Message.(Subscribe).Listener.Send(ctx, "welcome")
		},
	}))

	client := must(rpc.NewEnv(rpc.Config{}))
	defer client.Close()
	heard := make(chan any)
	listener := must(client.Register("listener", rpc.Endpoint{
		Messages: []any{""},
		Receive:  func(_ context.Context, call *rpc.Call) error { heard <- call.Message; return nil },
	}))
	if err := client.Ref(server.Address(), "news").Send(ctx, Subscribe{listener}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(<-heard)
	// Output: welcome
}

// Bulk data streams beside the messages, here authenticated and encrypted.
func ExampleRef_Open() {
	secure := map[string]string{
		"spark.authenticate":           "true",
		"spark.authenticate.secret":    "in real use, long, random and in a file",
		"spark.network.crypto.enabled": "true",
	}
	server := must(rpc.NewEnv(rpc.Config{Listen: true, Settings: secure}))
	defer server.Close()
	must(server.Register("blocks", rpc.Endpoint{
		Messages: []any{""},
		Stream: func(_ context.Context, call *rpc.Call, w io.Writer) error {
			_, err := fmt.Fprintln(w, "the bytes of", call.Message)
			return err
		},
	}))

	client := must(rpc.NewEnv(rpc.Config{Settings: secure}))
	defer client.Close()
	block := must(client.Ref(server.Address(), "blocks").Open(context.Background(), "block 7"))
	defer block.Close()
	must(io.Copy(os.Stdout, block))
	// Output: the bytes of block 7
}

// An error's class crosses the network, so the asker can branch on it.
func ExampleError() {
	errNotLeader := &rpc.Error{Class: "NOT_LEADER", Message: "not the leader"}

	server := must(rpc.NewEnv(rpc.Config{Listen: true}))
	defer server.Close()
	must(server.Register("master", rpc.Endpoint{
		Messages: []any{""},
		ReceiveAndReply: func(_ context.Context, call *rpc.Call) (any, error) {
			return nil, fmt.Errorf("submit %s: %w", call.Message, errNotLeader)
		},
	}))

	client := must(rpc.NewEnv(rpc.Config{}))
	defer client.Close()
	pending := rpc.AskAsync[string](context.Background(), client.Ref(server.Address(), "master"), "job")
	_, err := pending.Wait()
	fmt.Println(errors.Is(err, errNotLeader), err)
	// Output: true submit job: not the leader
}
