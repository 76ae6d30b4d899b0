package exec

import (
	"math"

	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// maxWindowsPerRow is a day of windows that slide by a second, with room to spare.
const maxWindowsPerRow = 1 << 20

func (t *Task) eventTime(n *physical.EventTime, emit Emit) error {
	evaluate := t.projector(n.Columns, n.Time)
	return t.transform(n.In[0], emit, func(b *vector.Batch) (*vector.Batch, error) {
		times, err := evaluate(b)
		if err != nil {
			return nil, err
		}
		seen, column := TimeRange{Min: math.MaxInt64, Max: math.MinInt64}, times.Columns[0]
		for i, time := range vector.Values[int64](column) {
			switch {
			case column.IsNull(i):
			case time > t.MaxEventTime:
				t.Stats.FutureRows++
			default:
				seen = TimeRange{min(seen.Min, time), max(seen.Max, time), seen.Count + 1, seen.Sum + float64(time)}
			}
		}
		t.Stats.addTimes(n.ID, seen)
		return b, nil
	})
}

func (t *Task) lateDropper(n *physical.DropLate) projector {
	evaluate, limit := t.projector(n.Columns, n.Time), t.Watermarks.Late-n.Lag
	return func(b *vector.Batch) (*vector.Batch, error) {
		times, err := evaluate(b)
		if err != nil {
			return nil, err
		}
		ends := endOf(times.Columns[0])
		late := 0
		values := vector.Values[int64](ends)
		for i, end := range values {
			if end <= limit && !ends.IsNull(i) {
				late++
			}
		}
		if late == 0 {
			return b, nil
		}
		t.Stats.LateRows += int64(late)
		t.Stats.AddStore(n.State, StoreStats{Late: int64(late)})
		isLate := func(i int) bool { return values[i] <= limit && !ends.IsNull(i) }
		onTime := rowsWhere(b.Rows, func(i int) bool { return !isLate(i) })
		return b.Take(onTime), t.Host.Late(n, b.Take(rowsWhere(b.Rows, isLate)))
	}
}

// endOf returns times as they are, and of windows their ends.
func endOf(v *vector.Vector) *vector.Vector {
	if v.Type.Kind == types.KindStruct {
		return v.Field(1)
	}
	return v
}

func windowsOf(t *types.Type, starts, ends []int64) *vector.Vector {
	time := t.Fields[0].Type
	return vector.OfStruct(t, len(starts), []*vector.Vector{vector.Of(time, starts, nil), vector.Of(time, ends, nil)}, nil)
}

func (t *Task) timeWindow(n *plan.TimeWindow, emit Emit) error {
	if n.Size/n.Slide > maxWindowsPerRow {
		return sqlerr.Unsupported("A row would fall in %d windows, and the limit is %d. Slide by more.", n.Size/n.Slide, maxWindowsPerRow)
	}
	return t.run(n.Input, t.windower(n, emit))
}

// windower emits each row once for each of its windows.
func (t *Task) windower(n *plan.TimeWindow, emit Emit) Emit {
	evaluate, count := t.projector(n.Input.Output(), n.Time), (n.Size-1)/n.Slide+1
	return func(b *vector.Batch) error {
		times, err := evaluate(b)
		if err != nil {
			return err
		}
		column := times.Columns[0]
		ages := agesInWindow(vector.Values[int64](column), n.Slide, n.Offset)
		for place := range count { // a window has one place for all its rows, so they keep their order
			rows, starts, ends := make([]int32, 0, b.Rows), make([]int64, 0, b.Rows), make([]int64, 0, b.Rows)
			for i, time := range vector.Values[int64](column) {
				age := ages[i]
				if count > 1 {
					age += n.Slide * datetime.FloorMod(datetime.FloorDiv(time-age, n.Slide)-place, count)
				}
				if age < n.Size && !column.IsNull(i) {
					rows, starts, ends = append(rows, int32(i)), append(starts, time-age), append(ends, time-age+n.Size)
				}
			}
			if err := emit(beside(keep(b, rows), batchOf(windowsOf(n.Column.Type, starts, ends)))); err != nil {
				return err
			}
		}
		return nil
	}
}

// agesInWindow returns how long before each time its latest window starts.
func agesInWindow(times []int64, slide, offset int64) []int64 {
	ages := make([]int64, len(times))
	start := offset // of the last row's window, which neighbours mostly share
	for i, time := range times {
		age := time - start
		if uint64(age) >= uint64(slide) {
			if age = (time - offset) % slide; age < 0 {
				age += slide
			}
			start = time - age
		}
		ages[i] = age
	}
	return ages
}

func (t *Task) sessionWindow(n *plan.SessionWindow, emit Emit) error {
	evaluate := t.projector(n.Input.Output(), n.Start, n.End)
	return t.transform(n.Input, emit, func(b *vector.Batch) (*vector.Batch, error) {
		bounds, err := evaluate(b)
		if err != nil {
			return nil, err
		}
		start, end := bounds.Columns[0], bounds.Columns[1]
		starts, ends := vector.Values[int64](start), vector.Values[int64](end)
		rows := rowsWhere(b.Rows, func(i int) bool { return !start.IsNull(i) && !end.IsNull(i) && ends[i] > starts[i] })
		return keep(beside(b, batchOf(windowsOf(n.Column.Type, starts, ends))), rows), nil
	})
}
