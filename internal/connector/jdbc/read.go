package jdbc

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/vector"
)

// fullBatchBytes ends a batch of wide rows early.
const fullBatchBytes = 8 << 20

type reader struct {
	config
	statement
	columns []expr.Column
	to      connector.Receiver
	begun   bool // rows have been passed on, so only the whole task can be tried again
}

func read(ctx context.Context, env connector.Env, scan *plan.Scan, split []byte, to connector.Receiver) (err error) {
	r := &reader{columns: scan.Columns, to: to}
	if r.config, err = parseConfig(env, scan.Table); err != nil {
		return err
	}
	if err := json.Unmarshal(split, &r.statement); err != nil {
		return fmt.Errorf("decode a split of PostgreSQL: %w", err)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	err = r.withConnection(ctx, func(timed context.Context, conn connection) error {
		err := r.query(timed, conn)
		if err != nil && r.begun && timed.Err() == nil {
			stop(r.classify(err))
		}
		return err
	})
	return cmp.Or(context.Cause(ctx), err)
}

func (r *reader) query(ctx context.Context, conn connection) error {
	formats := make([]int16, len(r.columns))
	for i, c := range r.columns {
		if !comesAsText(c.Type) {
			formats[i] = pgtype.BinaryFormatCode
		}
	}
	result := conn.ExecParams(ctx, r.SQL, r.args(), nil, nil, formats)
	for {
		batch, err := r.nextBatch(result)
		if err != nil {
			return err
		}
		if batch.Rows == 0 {
			break
		}
		r.begun = true
		if err := r.to.Rows(batch); err != nil {
			return err
		}
	}
	if _, err := result.Close(); err != nil {
		return fmt.Errorf("read from PostgreSQL at %s: %w", r.server.address, err)
	}
	return nil
}

func (r *reader) nextBatch(result *pgconn.ResultReader) (*vector.Batch, error) {
	b := vector.NewBatchBuilder(expr.Types(r.columns), 0)
	for size := 0; b.Rows < vector.BatchRows && size < fullBatchBytes && result.NextRow(); b.Rows++ {
		for i, data := range result.Values() {
			zone := r.zone
			if size += len(data); !r.Wall[i] {
				zone = nil
			}
			if err := decodeValue(b.Columns[i], data, zone); err != nil {
				return nil, sqlerr.New("FAILED_JDBC", "The column %s from PostgreSQL cannot be read: %v. Declare it with another type, such as STRING.", r.columns[i].Name, err)
			}
		}
	}
	return b.Finish(), nil
}
