package stream

import (
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/spelling"
	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/storage"
)

// Option is an option of a query that the engine reads, whatever the sink.
type Option struct {
	Name, Doc string
	set       func(o *options, value string) error
}

// Options lists them, for parsing and for the manual.
var Options = []Option{
	{"checkpointLocation", "The folder that lets the query resume. Only the at-least-once sinks, such as console and memory, work without one.",
		func(o *options, v string) (err error) { o.checkpoint, err = absolute(v); return err }},
	{"outputMode", "`append` (the default), `update` or `complete`.", (*options).setMode},
	{"trigger", "`availableNow`, `once`, or an interval such as `5 seconds`. Without one, batches run as data arrives.", (*options).setTrigger},
	{"queryName", "The name in logs and progress; by default the table's.",
		func(o *options, v string) error { o.name = v; return nil }},
	{"watermarkIdleTimeout", "An input that has had no row for this long stops holding the watermark back. When all are idle, the watermark follows the clock.",
		func(o *options, v string) (err error) { o.idleTimeout, err = parseInterval(v); return err }},
	{"maxFutureSkew", "An event time that is further than this ahead of the clock does not move the watermark. Its row still counts.",
		func(o *options, v string) (err error) { o.maxSkew, err = parseInterval(v); return err }},
	{"lateRowsPath", "A folder that gets each row that the watermark drops, once, as JSON: `watermark` and `row`.",
		func(o *options, v string) (err error) { o.latePath, err = absolute(v); return err }},
	{"deadLettersPath", "A folder that gets each record that is dropped or read with nulls, once, as JSON: `place`, `cause`, `text` and `bytes`.",
		func(o *options, v string) (err error) { o.deadLettersPath, err = absolute(v); return err }},
}

type triggerKind uint8

const (
	repeated triggerKind = iota // at the interval, or at once if that is zero
	availableNow
	once
)

type options struct {
	name, checkpoint          string
	mode                      connector.Mode
	trigger                   triggerKind
	interval                  time.Duration
	idleTimeout, maxSkew      time.Duration // zero for none
	latePath, deadLettersPath string

	sink plan.Table // with the remaining options
}

func parseOptions(table plan.Table, c conf.Conf) (*options, error) {
	o := &options{name: table.Name, mode: connector.Append, sink: table}
	o.sink.Options = SinkOptions(table.Options)
	for _, option := range Options {
		key := strings.ToLower(option.Name)
		if value, given := table.Options[key]; given {
			if err := option.set(o, value); err != nil {
				condition := "INVALID_OPTIONS"
				if option.Name == "outputMode" {
					condition = "STREAMING_OUTPUT_MODE.INVALID"
				}
				return nil, sqlerr.New(condition, "The option %s cannot be %q: %v", option.Name, value, err)
			}
		}
	}
	var err error
	if root := conf.CheckpointRoot.Get(c); o.checkpoint == "" && root != "" && o.name != "" {
		o.checkpoint, err = absolute(storage.Join(root, url.PathEscape(strings.ReplaceAll(o.name, "..", "_"))))
	}
	return o, err
}

// SinkOptions returns the options that are not the engine's.
func SinkOptions(all map[string]string) map[string]string {
	rest := maps.Clone(all)
	for _, option := range Options {
		delete(rest, strings.ToLower(option.Name))
	}
	return rest
}

// explainMisspelling improves a sink's refusal of an option that was meant for the engine, whose names the sink does not know.
func explainMisspelling(refusal error, given map[string]string) error {
	if sqlerr.Condition(refusal) != "INVALID_OPTIONS" {
		return refusal
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		for _, option := range Options {
			if spelling.Close(key, option.Name) {
				return sqlerr.New("INVALID_OPTIONS", "%q is not an option of a query. Did you mean %s?", key, option.Name)
			}
		}
	}
	return refusal
}

func absolute(path string) (string, error) {
	if strings.TrimSpace(path) == "" {
		return "", errors.New("give a folder")
	}
	return storage.Absolute(path), nil
}

func (o *options) setMode(value string) error {
	o.mode = connector.Mode(strings.ToLower(value))
	if !slices.Contains([]connector.Mode{connector.Append, connector.Update, connector.Complete}, o.mode) {
		return errors.New("use append, update or complete")
	}
	return nil
}

func (o *options) setTrigger(value string) (err error) {
	switch strings.ToLower(value) {
	case "availablenow":
		o.trigger = availableNow
	case "once":
		o.trigger = once
	default:
		if o.interval, err = parseInterval(value); err != nil {
			return errors.New("use availableNow, once, or an interval such as '5 seconds'")
		}
	}
	return nil
}

func parseInterval(text string) (time.Duration, error) {
	const maxDays = 36_500
	span, err := datetime.ParseInterval(text)
	length := time.Duration(span.Days)*24*time.Hour + time.Duration(span.Micros)*time.Microsecond
	if err != nil || span.Months != 0 || span.Days > maxDays || length < 0 {
		return 0, errors.New("use an interval such as '5 seconds', in days or less")
	}
	return length, nil
}
