package exec

import "time"

// Stats is what a stream's tasks report beside their rows.
type Stats struct {
	EventTimes map[int]TimeRange     // by the ID of the EventTime node
	Stores     map[string]StoreStats // by the ID of the state
	Operators  map[int]OperatorStats // by Task.Numbers
	LateRows   int64
	FutureRows int64 // later than Task.MaxEventTime
	Observed   []Observed
}

// TimeRange sums up the event times of a batch, in microseconds.
type TimeRange struct {
	Min, Max, Count int64
	Sum             float64
}

// StoreStats counts what a batch did to a store.
type StoreStats struct {
	Updated, Removed, Late int64
	Stale                  int64         // entries of the new version that are known to count no more
	Time, CommitTime       time.Duration // the first includes the operator's input and output
}

// Add joins the figures of another task to s.
func (s *Stats) Add(other Stats) {
	for id, times := range other.EventTimes {
		s.addTimes(id, times)
	}
	for id, store := range other.Stores {
		s.AddStore(id, store)
	}
	for number, operator := range other.Operators {
		s.addOperator(number, operator)
	}
	s.Observed = append(s.Observed, other.Observed...)
	s.LateRows += other.LateRows
	s.FutureRows += other.FutureRows
}

func (s *Stats) addTimes(id int, r TimeRange) {
	if s.EventTimes == nil {
		s.EventTimes = map[int]TimeRange{}
	}
	s.EventTimes[id] = r.Union(s.EventTimes[id])
}

// Union returns the range of the times of both.
func (r TimeRange) Union(other TimeRange) TimeRange {
	switch {
	case r.Count == 0:
		return other
	case other.Count == 0:
		return r
	}
	return TimeRange{min(r.Min, other.Min), max(r.Max, other.Max), r.Count + other.Count, r.Sum + other.Sum}
}

// AddStore counts more for a store.
func (s *Stats) AddStore(id string, change StoreStats) {
	if s.Stores == nil {
		s.Stores = map[string]StoreStats{}
	}
	old := s.Stores[id]
	s.Stores[id] = StoreStats{
		old.Updated + change.Updated, old.Removed + change.Removed, old.Late + change.Late, old.Stale + change.Stale,
		old.Time + change.Time, old.CommitTime + change.CommitTime,
	}
}
