package stream_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/sessiontest"
)

// In these queries @a and @b are the streams, or for the reference the whole tables. Rows are at most
// 20 seconds out of order, so none is late, and rows of the key 'end' finally move the watermark past all others.
var statefulQueries = map[string]struct{ stream, batch string }{
	"tumbling": {stream: "SELECT k, window.start, count(*), sum(id), max(ts) FROM @a GROUP BY window(ts, '30 seconds'), k"},
	"sliding":  {stream: "SELECT k, window.end, min(id), sort_array(collect_list(id)) FROM @a GROUP BY window(ts, '25 seconds', '10 seconds'), k"},
	"session":  {stream: "SELECT k, session_window, count(*), sum(id) FROM @a GROUP BY k, session_window(ts, '7 seconds')"},
	"distinct": {stream: "SELECT DISTINCT k, ts FROM @a"},
	"chained": {stream: `SELECT k, window.start, max(n) FROM
		(SELECT k, window AS w, count(*) AS n FROM @a GROUP BY window(ts, '10 seconds'), k) GROUP BY window(w, '1 minute'), k`},
	"deduplicate":         {stream: "SELECT k, ts FROM drop_duplicates(TABLE(SELECT k, ts FROM @a), k, ts)"},
	"deduplicate forever": {stream: "SELECT k FROM drop_duplicates(TABLE(SELECT k FROM @a), k)"},
	"deduplicate within watermark": {
		stream: "SELECT k, id FROM drop_duplicates_within_watermark(TABLE(SELECT * FROM @a), id)",
		batch:  "SELECT DISTINCT k, id FROM a",
	},
	"inner join": {stream: intervalJoin("")},
	"left join":  {stream: intervalJoin("LEFT")},
	"right join": {stream: intervalJoin("RIGHT")},
	"full join":  {stream: intervalJoin("FULL")},
	"semi join":  {stream: "SELECT a.k, a.id FROM @a LEFT SEMI JOIN @b ON a.k = b.k AND b.ts > a.ts AND b.ts < a.ts + INTERVAL 9 SECONDS"},
	"join then window": {stream: `SELECT k, window.start, count(*) FROM (SELECT a.k, a.ts FROM @a JOIN @b
		ON a.k = b.k AND b.ts BETWEEN a.ts AND a.ts + INTERVAL 15 SECONDS) GROUP BY window(ts, '20 seconds'), k`},
}

func intervalJoin(kind string) string {
	return "SELECT coalesce(a.k, b.k) AS k, a.id, b.id AS partner FROM @a " + kind +
		" JOIN @b ON a.k = b.k AND b.ts BETWEEN a.ts - INTERVAL 3 SECONDS AND a.ts + INTERVAL 5 SECONDS AND (a.id + b.id) % 3 > 0"
}

func TestAnyCuttingIntoBatchesAndRunsGivesTheBatchAnswer(t *testing.T) {
	const marked = " WATERMARK ts DELAY OF INTERVAL 21 SECONDS"
	for name, query := range statefulQueries {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// With the smaller shares of memory, shuffles come in slices, and then these spill too.
			for seed, memory := range []string{"0.15", "0.000005", "0.0000005"} {
				t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
					app := sessiontest.Start(t, "local[2]", conf.Conf{conf.OperatorMemoryFraction.Key: memory})
					j := newJobOn(t, app, strings.NewReplacer("@a", "STREAM a"+marked, "@b", "STREAM b"+marked).Replace(query.stream))
					j.feedAtRandom(rand.New(rand.NewPCG(uint64(seed), 0)))
					reference := strings.ReplaceAll(cmp.Or(query.batch, query.stream), "@", "")
					isEnd := func(row string) bool { return strings.Contains(row, `"k":"end"`) }
					want := slices.DeleteFunc(app.MustRun(t, j.conf, tables+reference), isEnd)
					if len(want) < 4 {
						t.Fatalf("the reference has only %d rows", len(want))
					}
					sessiontest.WantRows(t, slices.DeleteFunc(sessiontest.Output(t, j.path("out")), isEnd), want)
				})
			}
		})
	}
}

func (j *job) feedAtRandom(r *rand.Rand) {
	const rows = 300
	for _, table := range []string{"a", "b"} {
		j.add(table) // an empty file
	}
	for id := 0; id < rows; {
		files := map[string][]string{}
		for range 1 + r.IntN(60) {
			id++
			table := []string{"a", "b"}[r.IntN(2)]
			row := event(id, string(rune('p'+r.IntN(4))), 100+id-r.IntN(20))
			files[table] = append(files[table], slices.Repeat([]string{row}, 1+r.IntN(5)/4)...)
		}
		for _, table := range []string{"a", "b"} {
			cut := r.IntN(len(files[table]) + 1)
			j.add(table, files[table][:cut]...)
			j.add(table, files[table][cut:]...)
		}
		if r.IntN(2) == 0 {
			j.conf[conf.ShufflePartitions.Key] = strconv.Itoa(1 + r.IntN(4))
			j.run()
		}
	}
	j.add("a", event(-1, "end", 10_000))
	j.add("b", event(-2, "end", 10_000))
	j.run()
}
