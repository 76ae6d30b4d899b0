package main

import (
	"cmp"
	"fmt"
)

func measureSpill(dir string) error {
	const budgetMiB, rowBytes = 256, 208
	rows := 10 * budgetMiB << 20 / rowBytes / *shrink
	// Each row is a key in a scattered order, and 200 bytes of text.
	table := func(name string, step int) string {
		return fmt.Sprintf("CREATE TEMPORARY VIEW %s AS SELECT id * %d %% %d AS k, lpad(id, 200, '%[1]s') AS text FROM range(%[3]d);", name, step, rows)
	}
	tables := table("a", 1_000_003) + table("b", 999_983)
	for _, job := range []struct{ name, script, check string }{
		{
			"sort", "CREATE TABLE sorted USING parquet OPTIONS (path '${dir}/sorted') AS SELECT * FROM a ORDER BY k",
			// One task gets all rows in the order of the file, so its ids number them.
			"SELECT count_if(k = id) FROM (SELECT k, monotonically_increasing_id() AS id FROM (SELECT /*+ COALESCE(1) */ k FROM parquet.`${dir}/sorted`))",
		},
		{"join", "SELECT count_if(a.text < b.text) FROM a JOIN b USING (k)", ""},
	} {
		o, err := run(dir, fmt.Sprintf("%dm", budgetMiB), tables+job.script)
		checked := o
		if err == nil && job.check != "" {
			checked, err = run(dir, "1g", job.check)
		}
		if err = cmp.Or(err, checked.want(rows)); err != nil {
			return err
		}
		fmt.Printf("%s of %d MiB a side with a budget of %d MiB: %.1f s, peak %d MiB\n", job.name, rows*rowBytes>>20, budgetMiB, o.took.Seconds(), o.peakMiB)
	}
	return nil
}
