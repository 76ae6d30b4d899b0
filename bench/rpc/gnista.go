package main

import (
	"context"
	"io"
	"strconv"

	"github.com/gnista-io/gnista/rpc"
)

type echo struct{ Value []byte }

func settings(encrypted bool) map[string]string {
	on := strconv.FormatBool(encrypted)
	return map[string]string{"spark.authenticate": on, "spark.network.crypto.enabled": on, "spark.authenticate.secret": "benchmark"}
}

func serveGnista(encrypted bool) string {
	env := must(rpc.NewEnv(rpc.Config{Listen: true, Settings: settings(encrypted)}))
	return must(env.Register("bench", rpc.Endpoint{
		Messages:        []any{echo{}, 0},
		ReceiveAndReply: func(_ context.Context, call *rpc.Call) (any, error) { return call.Message, nil },
		Stream: func(_ context.Context, call *rpc.Call, w io.Writer) error {
			_, err := w.Write(block[:call.Message.(int)])
			return err
		},
	})).String()
}

func dialGnista(s servers) client {
	ctx := context.Background()
	ref := must(must(rpc.NewEnv(rpc.Config{Settings: settings(s.Encrypted)})).Lookup(ctx, s.Gnista))
	return client{
		ask: func(small []byte) ([]byte, error) {
			reply, err := rpc.Ask[echo](ctx, ref, echo{small})
			return reply.Value, err
		},
		fetch: func(into []byte) error {
			stream := must(ref.Open(ctx, len(into)))
			defer stream.Close()
			must(io.ReadFull(stream, into))
			_, err := io.Copy(io.Discard, stream) // the trailer
			return err
		},
	}
}
