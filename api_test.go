package gnista_test

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/gnista-io/gnista"
)

func TestMain(m *testing.M) {
	gnista.RunIfExecutor()
	os.Exit(m.Run())
}

var col = gnista.Col

func open(t *testing.T, master string) *gnista.Session {
	t.Parallel()
	s, err := gnista.NewSession(t.Context(), gnista.Config{
		Master: master, Settings: map[string]string{"spark.sql.session.timeZone": "UTC"}, Logger: slog.New(slog.DiscardHandler),
	})
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func wantRows[T any](t *testing.T, df gnista.DataFrame, want ...T) {
	t.Helper()
	got, err := gnista.Collect[T](t.Context(), df)
	must(t, err)
	equal(t, got, want)
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, want an error that says %q", err, word)
		}
	}
}

func failure[T any](t *testing.T, df gnista.DataFrame) error {
	_, err := gnista.Collect[T](t.Context(), df)
	return err
}

type everything struct {
	Flag    bool
	Tiny    int8
	Count   int
	Ratio   float32
	Name    string `gnista:"full name"`
	Raw     []byte
	At      time.Time
	Day     time.Time `gnista:"day,DATE"`
	Price   string    `gnista:"price,DECIMAL(6,2)"`
	Wait    time.Duration
	Maybe   *int32
	Tags    []string
	Scores  map[string]float64
	Inner   *struct{ Path []int16 }
	Ignored func() `gnista:"-"`
}

func TestGoValuesSurviveTheEngineAndParquet(t *testing.T) {
	s, seven := open(t, "local[2]"), int32(7)
	rows := []everything{
		{
			Flag: true, Tiny: -3, Count: 1 << 40, Ratio: 0.5, Name: "år", Raw: []byte{0, 255},
			At: time.Date(1969, 5, 6, 7, 8, 9, 1000, time.UTC), Day: time.Date(1960, 2, 29, 0, 0, 0, 0, time.UTC), Price: "-12.50", Wait: time.Minute,
			Maybe: &seven, Tags: []string{"a", ""}, Scores: map[string]float64{"x": 1}, Inner: &struct{ Path []int16 }{[]int16{}},
		},
		{Price: "0.00"},
	}
	dir := filepath.Join(t.TempDir(), "out")
	must(t, gnista.FromRows(s, rows).Write("parquet").Save(t.Context(), dir))
	back := s.Read("parquet").Schema(gnista.SchemaOf[everything]()).Load(t.Context(), dir)
	wantRows(t, back, rows...)
	wantRows(t, back.Where(col("flag")).Select(col("full name"), col("tags"), col("maybe").IsNull().As("none")),
		map[string]any{"full name": "år", "tags": []any{"a", ""}, "none": false})
	wantError(t, gnista.FromRows(s, rows).Write("parquet").Save(t.Context(), dir), dir)
}

func TestDataFrameOperators(t *testing.T) {
	s := open(t, "local[2]")
	numbers := s.Range(0, 10).WithColumn("k", col("id").Mod(3))
	names := gnista.FromRows(s, []struct {
		K    int
		Name string
	}{{0, "zero"}, {1, "one"}})
	type total struct {
		Name   *string
		RowSum int
	}
	one := "one"
	wantRows(t, numbers.JoinUsing(gnista.LeftOuter, names, "k").GroupBy(col("name")).Agg(gnista.Sum(col("id")).As("row_sum")).
		OrderBy(col("row_sum")).Limit(2), total{&one, 12}, total{nil, 15})
	wantRows(t, numbers.As("a").Join(gnista.Inner, numbers.As("b"), col("a.id").Eq(col("b.id").Times(9))).Select(col("a.id")).OrderBy(col("id").Desc()), 9, 0)
	wantRows(t, numbers.Union(numbers).Repartition(3).Drop("id").DropDuplicates().OrderBy(col("k")), 0, 1, 2)
	wantRows(t, numbers.Where(col("id").In(2, 5)).Select(gnista.Call("rank").Over([]gnista.Column{col("k")}, col("id").Desc()).As("r")).OrderBy(col("r")), 1, 2)

	cached, release, err := numbers.Persist(t.Context())
	must(t, err)
	defer release()
	must(t, cached.CreateView(t.Context(), "numbers"))
	wantRows(t, s.SQL("SELECT concat(?, max(id)) FROM numbers WHERE k = ?", "'; --", 1), "'; --7")
	count, err := s.Table("numbers").Count(t.Context())
	must(t, err)
	equal(t, count, 10)
}

func TestMistakesAreErrorsThatNameTheFix(t *testing.T) {
	s := open(t, "local[1]")
	equal(t, gnista.Condition(failure[int](t, s.Range(0, 1).Select(col("di")))), "UNRESOLVED_COLUMN.WITH_SUGGESTION")
	wantError(t, failure[int](t, s.SQL("SELECT CAST(NULL AS INT) AS n")), "n is null", "*int")
	wantError(t, failure[int8](t, s.SQL("SELECT 300 AS n")), "does not fit")
	wantError(t, failure[bool](t, s.SQL("SELECT 'x' AS n")), "STRING", "use string")
	wantError(t, failure[struct{ Other int }](t, s.Range(0, 1)), "no Other", "gnista:")
	wantError(t, failure[int](t, gnista.FromRows(s, []struct{ hidden int }{{1}})), "no exported field")
	wantError(t, failure[int](t, s.Range(0, 1).Select(gnista.Lit(uint(1)))), "uint has no SQL type")
	wantError(t, failure[int](t, s.Range(0, 1).Where(gnista.Column{})), "Column is empty")
	wantError(t, failure[int](t, gnista.DataFrame{}.Limit(1)), "DataFrame is empty")
	late := gnista.UDF1("late", func(int) (int, error) { return 0, nil })
	wantError(t, failure[int](t, s.Range(0, 1).Select(late.Call(1))), "package-level variable")
}

var (
	repeat = gnista.UDF2("repeated", func(text string, times *int) (string, error) {
		if times == nil {
			return "unknown", nil
		}
		return strings.Repeat(text, *times), nil
	})
	refuse = gnista.UDF1("refuse", func(int) (int, error) { return 0, errors.New("no, thanks") })

	longest = gnista.UDAF("longest", gnista.Aggregator[string, struct{ Best string }, int]{
		Add: func(state *struct{ Best string }, text string) error {
			if len(text) > len(state.Best) {
				state.Best = text
			}
			return nil
		},
		Merge: func(state *struct{ Best string }, later struct{ Best string }) error {
			if len(later.Best) > len(state.Best) {
				*state = later
			}
			return nil
		},
		Result: func(state struct{ Best string }) (int, error) { return len(state.Best), nil },
	})
)

func TestFunctionsRunOnExecutorsAndAPanicFailsOnlyItsTask(t *testing.T) {
	s := open(t, "local-cluster[2,1]")
	before := executorPids(t, s)
	wantRows(t, s.SQL("SELECT coalesce(repeated(a, b), 'null') FROM VALUES (12, 2), (NULL, 1), (3, NULL) t(a, b)"), "1212", "null", "unknown")
	wantRows(t, s.Range(0, 6).Repartition(3).GroupBy(col("id").Mod(2).As("k")).Agg(longest.Call(repeat.Call("x", col("id"))).As("n")).
		OrderBy(col("k")).Select(col("n")), 4, 5)

	wantError(t, failure[string](t, s.Range(-1, 0).Select(repeat.Call("x", col("id")))), "FAILED_EXECUTE_UDF", "negative Repeat count", "api_test.go")
	wantError(t, failure[int](t, s.Range(0, 1).Select(refuse.Call(col("id")))), "refuse failed: no, thanks")
	equal(t, executorPids(t, s), before)
}

var processID = gnista.UDF1("process_id", func(int) (int, error) {
	time.Sleep(50 * time.Millisecond) // so that both executors get a task
	return os.Getpid(), nil
})

func executorPids(t *testing.T, s *gnista.Session) []string {
	pids, err := gnista.Collect[string](t.Context(),
		s.Range(0, 8).Repartition(8).Select(processID.Call(col("id")).Cast("string").As("pid")).DropDuplicates().OrderBy(col("pid")))
	must(t, err)
	equal(t, len(pids), 2)
	return pids
}

var digits = gnista.UDF3("digits", func(a, b, c int) (int, error) { return 100*a + 10*b + c, nil })

func TestShorthandsForFunctions(t *testing.T) {
	s := open(t, "local[2]")
	numbers := s.Range(1, 5)
	type summary struct {
		Mean float64
		Most int
	}
	wantRows(t, numbers.GroupBy().Agg(gnista.Avg(col("id")).As("mean"), gnista.Max(col("id")).As("most")), summary{2.5, 4})
	wantRows(t, numbers.OrderBy(col("id")).Select(gnista.If(col("id").Lt(3), digits.Call(col("id"), 5, 7), 0)), 157, 257, 0, 0)
	times := s.SQL("SELECT timestamp_seconds(at) AS ts FROM VALUES (0), (9), (20) AS t(at)")
	wantRows(t, times.GroupBy(gnista.SessionWindow(col("ts"), 10*time.Second)).Agg(gnista.Count(col("*")).As("n")).OrderBy(col("n")).Select(col("n")), 1, 2)
}
