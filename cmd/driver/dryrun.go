package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/gnista-io/gnista/internal/session"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/parser"
	"github.com/gnista-io/gnista/internal/stream"
)

// rehearse checks every statement, going on past those that fail, and prints what each stream would keep.
func (a *application) rehearse(ctx context.Context, job *script) error {
	var problems []error
	var report [][]any
	for _, source := range parser.Split(job.text) {
		statement, err := a.Parse(source)
		var changes *stream.Changes
		if err == nil {
			changes, err = a.Rehearse(ctx, statement)
		}
		if changes != nil {
			report = append(report, changeRows(statement.(*ast.CreateStreamingTable).Table.Name, changes)...)
		}
		if err != nil {
			problems = append(problems, job.explainAt(err, source.Pos))
			for _, lack := range a.Lacks(statement) {
				if lack.Error() != err.Error() {
					problems = append(problems, job.explainAt(lack, source.Pos))
				}
			}
		}
	}
	if len(report) > 0 {
		if err := a.print(session.TextRows([]string{"query", "would", "what"}, report...)); err != nil {
			return err
		}
	}
	if len(problems) > 0 {
		return errors.Join(append(problems, fmt.Errorf("problems found: %d", len(problems)))...)
	}
	_, err := fmt.Fprintln(a.status.around(a.status.out), "The script can run. Nothing was changed.")
	return err
}

func changeRows(query string, c *stream.Changes) [][]any {
	rows := [][]any{{query, "start at", fmt.Sprintf("batch %d", c.NextBatch)}}
	add := func(verb string, things []string) {
		for _, what := range things {
			rows = append(rows, []any{query, verb, what})
		}
	}
	add("keep", c.Kept)
	add("begin", c.Added)
	add("discard", c.Dropped)
	add("lose", c.Lost)
	add("change", c.Settings)
	return rows
}
