package kafka

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/vector"
)

func read(ctx context.Context, env connector.Env, scan *plan.Scan, split []byte, to connector.Receiver) error {
	c, err := parseConfig(env, scan.Table)
	if err != nil {
		return err
	}
	if c.Has("kafkaConsumer.pollTimeoutMs") {
		c.Values["kafka.default.api.timeout.ms"] = c.String("kafkaConsumer.pollTimeoutMs")
	}
	var spans []span
	if err := json.Unmarshal(split, &spans); err != nil {
		return fmt.Errorf("decode a split of Kafka: %w", err)
	}
	return c.withClient(func(cl *client) error {
		return newFetcher(c, cl, c.readsCommitted(), spans).each(ctx, func(fetched []*kgo.Record) error {
			for records := range slices.Chunk(fetched, vector.BatchRows) {
				batch := &vector.Batch{Rows: len(records)}
				for _, wanted := range scan.Columns {
					batch.Columns = append(batch.Columns, column(wanted, records))
				}
				if err := to.Rows(batch); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func column(c expr.Column, records []*kgo.Record) *vector.Vector {
	switch c.Name {
	case "key":
		return binaryColumn(c, records, func(r *kgo.Record) []byte { return r.Key })
	case "value":
		return binaryColumn(c, records, func(r *kgo.Record) []byte { return r.Value })
	case "topic":
		return plainColumn(c, records, func(r *kgo.Record) string { return r.Topic })
	case "partition":
		return plainColumn(c, records, func(r *kgo.Record) int32 { return r.Partition })
	case "offset":
		return plainColumn(c, records, func(r *kgo.Record) int64 { return r.Offset })
	case "timestamp":
		return plainColumn(c, records, func(r *kgo.Record) int64 { return r.Timestamp.UnixMicro() })
	case "timestampType":
		return plainColumn(c, records, func(r *kgo.Record) int32 { return int32(r.Attrs.TimestampType()) })
	}
	return headersColumn(records)
}

func plainColumn[T vector.Element](c expr.Column, records []*kgo.Record, get func(*kgo.Record) T) *vector.Vector {
	values := make([]T, len(records))
	for i, r := range records {
		values[i] = get(r)
	}
	return vector.Of(c.Type, values, nil)
}

// binaryColumn copies nothing: a client without pools never reuses the bytes that it has fetched.
func binaryColumn(c expr.Column, records []*kgo.Record, get func(*kgo.Record) []byte) *vector.Vector {
	values := make([]string, len(records))
	var nulls []bool
	for i, r := range records {
		data := get(r)
		if values[i] = vector.Freeze(data); data == nil {
			if nulls == nil {
				nulls = make([]bool, len(records))
			}
			nulls[i] = true
		}
	}
	return vector.Of(c.Type, values, nulls)
}

// headersColumn has null for a record without headers, as Spark's has.
func headersColumn(records []*kgo.Record) *vector.Vector {
	list := vector.NewBuilder(headersType, len(records))
	entry := list.Children[0]
	for _, r := range records {
		if len(r.Headers) == 0 {
			list.AppendNull()
			continue
		}
		for _, header := range r.Headers {
			if vector.Append(entry.Children[0], header.Key); header.Value == nil {
				entry.Children[1].AppendNull()
			} else {
				entry.Children[1].AppendBytes(header.Value)
			}
			entry.Close()
		}
		list.Close()
	}
	return list.Finish()
}
