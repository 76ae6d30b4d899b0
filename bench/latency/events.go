package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	topic = "events"
	// eventGap makes 10,000 events a second. Every hundredth is sent twice.
	eventGap    = 100 * time.Microsecond
	repeatEvery = 100
)

// A feed takes events to a query, some at a time.
type feed struct {
	interval time.Duration
	send     func(events [][]byte) error
}

// createdAt goes by the schedule, so that a sender which falls behind adds to the latency.
func createdAt(start time.Time, id int) time.Time { return start.Add(time.Duration(id) * eventGap) }

func (f feed) run(start time.Time, count int) error {
	ticker := time.NewTicker(f.interval)
	defer ticker.Stop()
	for id := 0; id < count; {
		<-ticker.C
		var events [][]byte
		for now := time.Now(); id < count && createdAt(start, id).Before(now); id++ {
			event := fmt.Appendf(nil, `{"id":%d,"created":"%s"}`, id, createdAt(start, id).UTC().Format("2006-01-02T15:04:05.000000Z"))
			if events = append(events, event); id%repeatEvery == 0 {
				events = append(events, event)
			}
		}
		if len(events) == 0 {
			continue
		}
		if err := f.send(events); err != nil {
			return err
		}
	}
	return nil
}

func measureKafka() error {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, topic))
	if err != nil {
		return err
	}
	defer broker.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...), kgo.DefaultProduceTopic(topic), kgo.ProducerLinger(0))
	if err != nil {
		return err
	}
	defer client.Close()
	return inScratchFolder(func(dir string) error {
		return gnistaTrial("kafka", broker.ListenAddrs()[0], dir).run(feed{2 * time.Millisecond, func(events [][]byte) error {
			records := make([]*kgo.Record, len(events))
			for i, event := range events {
				records[i] = kgo.SliceRecord(event)
			}
			return client.ProduceSync(context.Background(), records...).FirstErr()
		}})
	})
}

func measureFiles() error {
	err := inScratchFolder(func(dir string) error { return gnistaTrial("files", filepath.Join(dir, "in"), dir).runOnFiles() })
	if err != nil || *python == "" {
		return err
	}
	return inScratchFolder(func(dir string) error { return sparkTrial(dir).runOnFiles() })
}

func (t trial) runOnFiles() error {
	in, hidden, files := filepath.Join(t.dir, "in"), filepath.Join(t.dir, "next"), 0
	if err := os.Mkdir(in, 0o755); err != nil {
		return err
	}
	return t.run(feed{5 * time.Millisecond, func(events [][]byte) error {
		files++
		return errors.Join(os.WriteFile(hidden, bytes.Join(events, []byte("\n")), 0o644), os.Rename(hidden, filepath.Join(in, fmt.Sprintf("%08d.json", files))))
	}})
}
