package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/gnista-io/gnista/internal/standalone/ledger"
)

// A listing is a heading and rows.
type listing [][]any

func applicationTable(applications ...ledger.ApplicationView) listing {
	t := listing{{"APPLICATION", "NAME", "STATE", "MODE", "CORES", "RESTARTS", "SUBMITTED"}}
	for _, a := range applications {
		t = append(t, []any{a.ID, a.Name, a.State, a.Mode, a.Cores, a.Restarts, a.Submitted})
	}
	return t
}

func processTable(a ledger.ApplicationView) listing {
	t := listing{{"PROCESS", "WORKER", "CORES", "STATE", "PID", "EXIT"}}
	for i, p := range slices.Concat(a.Drivers, a.Executors) {
		id := ledger.ProcessID{Kind: ledger.Executor, Number: p.ID}
		if i < len(a.Drivers) {
			id.Kind = ledger.Driver
		}
		t = append(t, []any{id.Name(), p.Worker, p.Cores, p.State, p.PID, p.Exit})
	}
	return t
}

func noteTable(a ledger.ApplicationView) listing {
	return slices.DeleteFunc(listing{{"UI", a.UI}, {"Waits for", a.Needs}, {"Last error", a.Error}}, func(row []any) bool { return row[1] == "" })
}

func memberTable(members []ledger.MemberView) listing {
	t := listing{{"MASTER", "ROLE"}}
	for _, m := range members {
		role := "standby"
		if m.Leader {
			role = "leader"
		} else if m.Unreachable {
			role = "unreachable"
		} else if !m.Voter {
			role = "joining"
		}
		t = append(t, []any{m.Address, role})
	}
	return t
}

func workerTable(workers []ledger.WorkerView) listing {
	t := listing{{"WORKER", "ADDRESS", "STATE", "CORES", "MEMORY (MiB)"}}
	for _, w := range workers {
		t = append(t, []any{w.ID, w.Address, w.State, fmt.Sprintf("%d of %d", w.CoresUsed, w.Cores), fmt.Sprintf("%d of %d", w.MemoryUsedMiB, w.MemoryMiB)})
	}
	return t
}

// print writes value as JSON, or else the listings. Names and errors are others' text, so they reach a terminal without control characters.
func (c *connection) print(value any, listings ...listing) error {
	if c.format == "json" {
		return printJSON(value)
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for i, rows := range listings {
		if i > 0 && len(rows) > 0 {
			fmt.Fprintln(out)
		}
		for _, row := range rows {
			cells := make([]string, len(row))
			for j, cell := range row {
				cells[j] = strings.Join(strings.FieldsFunc(fmt.Sprint(cell), unicode.IsControl), " ")
			}
			fmt.Fprintln(out, strings.Join(cells, "\t"))
		}
	}
	return out.Flush()
}

func printJSON(value any) error { return json.NewEncoder(os.Stdout).Encode(value) }
