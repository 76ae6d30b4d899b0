package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/gnista-io/gnista"
)

// jobCommand has this program run as Gnista's driver, in a process of its own.
const jobCommand = "job"

const schema = "id BIGINT, created TIMESTAMP"

// runJob drops repeated events, and writes the others exactly once. spark_job.py has the same query.
func runJob(source, address, dir string) error {
	ctx := context.Background()
	session, err := gnista.NewSession(ctx, gnista.Config{Master: *master, Settings: map[string]string{"spark.log.level": "WARN", "spark.local.dir": dir}})
	if err != nil {
		return err
	}
	var events gnista.DataFrame
	if source == "kafka" {
		events = session.ReadStream("kafka").Option("kafka.bootstrap.servers", address).Option("subscribe", topic).Option("startingOffsets", "earliest").
			Load(ctx, "").Select(gnista.Expr("inline(array(from_json(CAST(value AS STRING), '" + schema + "')))"))
	} else {
		events = session.ReadStream("json").Schema(schema).Option("cleanSource", "delete").Load(ctx, address)
	}
	query, err := events.WithWatermark("created", 10*time.Second).DropDuplicatesWithinWatermark("id").
		WriteStream("json").Checkpoint(filepath.Join(dir, "checkpoint")).Start(ctx, filepath.Join(dir, "out"))
	if err != nil {
		return err
	}
	fmt.Println("started")
	return query.AwaitTermination(ctx)
}
