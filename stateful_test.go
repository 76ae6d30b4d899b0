package gnista_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gnista-io/gnista"
	"github.com/gnista-io/gnista/gnistatest"
)

type click struct {
	User string
	Page string
	At   time.Time
}

func at(seconds int) time.Time { return time.Unix(int64(seconds), 0).UTC() }

func wantLines(t *testing.T, out *gnistatest.Output[string], want ...string) {
	t.Helper()
	got := out.Take()
	slices.Sort(got)
	equal(t, got, want)
}

// visit counts a user's clicks, and tells of them once the user has been away for ten seconds.
func visit(setTimeout func([]click, *gnista.GroupState[int])) func(string, []click, *gnista.GroupState[int]) ([]string, error) {
	return func(user string, clicks []click, state *gnista.GroupState[int]) ([]string, error) {
		count, _ := state.Get()
		if state.HasTimedOut() {
			state.Remove()
			return []string{fmt.Sprint(user, " left after ", count)}, nil
		}
		state.Update(count + len(clicks))
		setTimeout(clicks, state)
		return nil, nil
	}
}

var (
	visitsByClock = gnista.FlatMapGroupsWithState("visitsByClock", gnista.ProcessingTime,
		visit(func(_ []click, s *gnista.GroupState[int]) { s.SetTimeoutDuration(10 * time.Second) }))
	visitsByEvents = gnista.FlatMapGroupsWithState("visitsByEvents", gnista.EventTime,
		visit(func(c []click, s *gnista.GroupState[int]) {
			s.SetTimeoutTimestamp(c[len(c)-1].At.Add(10 * time.Second))
		}))
	clicksSoFar = gnista.MapGroupsWithState("clicksSoFar", gnista.NoTime, func(user string, clicks []click, s *gnista.GroupState[int]) (string, error) {
		count, _ := s.Get()
		s.Update(count + len(clicks))
		return fmt.Sprintf("%s %04d", user, count+len(clicks)), nil
	})
)

func TestProcessingTimeTimeouts(t *testing.T) {
	h := gnistatest.New(t)
	in := gnistatest.NewInput[click](h)
	out := gnistatest.Start[string](h, in.Stream.GroupBy(col("user")).Apply(t.Context(), visitsByClock), gnista.Append)
	in.Feed(click{User: "a"}, click{User: "b"})
	h.Advance(6 * time.Second)
	in.Feed(click{User: "a"})
	h.Advance(4 * time.Second)
	wantLines(t, out)
	h.Restart()
	h.Advance(time.Millisecond)
	wantLines(t, out, "b left after 1")
	in.Feed(click{User: "b"})
	h.Advance(time.Hour)
	wantLines(t, out, "a left after 2", "b left after 1")
}

func TestEventTimeTimeoutsDropLateRows(t *testing.T) {
	h := gnistatest.New(t)
	in := gnistatest.NewInput[click](h)
	out := gnistatest.Start[string](h, in.Stream.WithWatermark("at", 5*time.Second).GroupBy(col("user")).Apply(t.Context(), visitsByEvents), gnista.Append)
	in.Feed(click{"a", "", at(100)}, click{"b", "", at(115)})
	wantLines(t, out) // the watermark is at a's timeout, and not past it
	in.Feed(click{"a", "", at(101)}, click{"b", "", at(116)})
	wantLines(t, out, "a left after 1")
	h.Restart()
	in.Feed(click{"c", "", at(900)})
	wantLines(t, out, "b left after 2")
}

func TestAnyCuttingOfAStatefulFunctionsInputGivesTheBatchAnswer(t *testing.T) {
	h, r := gnistatest.New(t), rand.New(rand.NewPCG(1, 1))
	in := gnistatest.NewInput[click](h)
	out := gnistatest.Start[string](h, in.Stream.GroupBy(col("user")).Apply(t.Context(), clicksSoFar), gnista.Update)
	var all []click
	for range 12 {
		clicks := make([]click, r.IntN(30))
		for i := range clicks {
			clicks[i].User = fmt.Sprint(r.IntN(9))
		}
		in.Feed(clicks...)
		if all = append(all, clicks...); r.IntN(3) == 0 {
			must(t, h.Session.Set("spark.sql.shuffle.partitions", fmt.Sprint(1+r.IntN(4))))
			h.Restart()
		}
	}
	last := out.Take()
	slices.Sort(last)
	slices.Reverse(last)
	last = slices.CompactFunc(last, func(a, b string) bool { return a[0] == b[0] })
	wantRows(t, gnista.FromRows(h.Session, all).GroupBy(col("user")).Apply(t.Context(), clicksSoFar).OrderBy(col("value").Desc()), last...)
}

func TestMoreKeysThanOneLoadTakesKeepTheirOwnRowsAndState(t *testing.T) {
	const users = 20_000
	h := gnistatest.New(t)
	must(t, h.Session.Set("spark.sql.shuffle.partitions", "1"))
	in := gnistatest.NewInput[click](h)
	out := gnistatest.Start[string](h, in.Stream.GroupBy(col("user")).Apply(t.Context(), clicksSoFar), gnista.Update)
	var clicks []click
	for i := range users * 3 / 2 {
		clicks = append(clicks, click{User: fmt.Sprint(i % users)})
	}
	in.Feed(clicks...)
	out.Take()
	in.Feed(clicks...)
	want, err := gnista.Collect[string](t.Context(), gnista.FromRows(h.Session, slices.Concat(clicks, clicks)).GroupBy(col("user")).Apply(t.Context(), clicksSoFar))
	must(t, err)
	if got := out.Take(); len(got) != users || !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("the %d rows differ from those of a batch query", len(got))
	}
}

var (
	lastPage = gnista.NewValueState[string]("last", time.Minute)
	trail    = gnista.NewListState[string]("trail", time.Minute)
	views    = gnista.NewMapState[string, int]("views", 0)

	// The page "forget" takes the user's first page off the map, and "unlisted" misuses a variable.
	history = gnista.TransformWithState("history", gnista.Processor[struct{ User string }, click, string]{
		Time: gnista.ProcessingTime, State: []gnista.StateVariable{lastPage, trail, views},
		OnRows: func(g *gnista.Group, _ struct{ User string }, clicks []click) ([]string, error) {
			for _, c := range clicks {
				switch c.Page {
				case "forget":
					views.Delete(g, views.Keys(g)[0])
					g.DeleteTimer(g.Timers()[0])
				case "unlisted":
					gnista.NewValueState[int]("stray", 0).Set(g, 1)
				default:
					count, _ := views.Get(g, c.Page)
					views.Set(g, c.Page, count+1)
					lastPage.Set(g, c.Page)
					trail.Append(g, c.Page)
					g.SetTimer(g.Now().Add(time.Minute))
				}
			}
			return []string{describe(g, "rows")}, nil
		},
		OnTimer: func(g *gnista.Group, _ struct{ User string }, due time.Time) ([]string, error) {
			return []string{describe(g, fmt.Sprint("timer ", due.Unix()))}, nil
		},
	})
)

func describe(g *gnista.Group, event string) string {
	last, _ := lastPage.Get(g)
	var counts []string
	for _, page := range views.Keys(g) {
		count, _ := views.Get(g, page)
		counts = append(counts, fmt.Sprint(page, count))
	}
	return fmt.Sprintf("%s: last=%s trail=%s views=%s timers=%d", event, last, strings.Join(trail.Get(g), ""), strings.Join(counts, ""), len(g.Timers()))
}

func TestValueListAndMapStateWithTimersAndTTL(t *testing.T) {
	h := gnistatest.New(t)
	in := gnistatest.NewInput[click](h)
	out := gnistatest.Start[string](h, in.Stream.GroupBy(col("user")).Apply(t.Context(), history), gnista.Append)
	in.Feed(click{Page: "y"}, click{Page: "x"}, click{Page: "y"})
	wantLines(t, out, "rows: last=y trail=yxy views=x1y2 timers=1")
	h.Advance(20 * time.Second)
	in.Feed(click{Page: "z"})
	h.Advance(20 * time.Second)
	in.Feed(click{Page: "z"}, click{Page: "forget"})
	wantLines(t, out, "rows: last=z trail=yxyz views=x1y2z1 timers=2", "rows: last=z trail=yxyzz views=y2z2 timers=2")
	h.Restart()
	h.Advance(45 * time.Second)
	wantLines(t, out, "timer 80: last=z trail=z views=y2z2 timers=1")
	h.Advance(time.Hour)
	wantLines(t, out, "timer 100: last= trail= views=y2z2 timers=0")

	stray := gnista.FromRows(h.Session, []click{{Page: "unlisted"}}).GroupBy(col("user")).Apply(t.Context(), history)
	wantError(t, failure[string](t, stray), "stray is not listed")
	wantError(t, failure[string](t, h.Session.Range(0, 1).GroupBy(col("id")).Apply(t.Context(), history)), "no User")
}
