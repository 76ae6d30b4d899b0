package gnista

import (
	"errors"
	"time"
)

// GroupState is one key's state in [MapGroupsWithState] and [FlatMapGroupsWithState]. It is valid only during the call that gets it.
type GroupState[S any] struct {
	group    *Group
	value    *ValueState[S]
	timedOut bool
}

// Get returns a copy of the state, if there is one.
func (s *GroupState[S]) Get() (state S, ok bool) { return s.value.Get(s.group) }

// Update keeps a copy of state.
func (s *GroupState[S]) Update(state S) { s.value.Set(s.group, state) }

// Remove forgets the state.
func (s *GroupState[S]) Remove() { s.value.Clear(s.group) }

// HasTimedOut reports whether this call is for a timeout, and so has no rows.
func (s *GroupState[S]) HasTimedOut() bool { return s.timedOut }

// Now is the time of the batch.
func (s *GroupState[S]) Now() time.Time { return s.group.Now() }

// Watermark is the Unix epoch until the stream has one.
func (s *GroupState[S]) Watermark() time.Time { return s.group.Watermark() }

// SetTimeoutDuration asks, under ProcessingTime, for a call once the key has had no rows for so long.
// Every call for the key takes the timeout back, so set it again in each.
func (s *GroupState[S]) SetTimeoutDuration(d time.Duration) {
	if s.group.time != ProcessingTime || d <= 0 {
		s.group.fail(errors.New("SetTimeoutDuration needs the TimeMode ProcessingTime, and a duration above zero"))
	}
	s.setTimeout(s.Now().Add(d))
}

// SetTimeoutTimestamp asks, under EventTime, for a call once the watermark has passed a time.
// Every call for the key takes the timeout back, so set it again in each.
func (s *GroupState[S]) SetTimeoutTimestamp(at time.Time) {
	if s.group.time != EventTime {
		s.group.fail(errors.New("SetTimeoutTimestamp needs the TimeMode EventTime"))
	}
	s.setTimeout(at)
}

func (s *GroupState[S]) setTimeout(at time.Time) {
	s.clearTimeout()
	s.group.SetTimer(at.Truncate(time.Millisecond).Add(time.Millisecond)) // as in Spark, the clock must be past it
}

func (s *GroupState[S]) clearTimeout() {
	for _, at := range s.group.Timers() {
		s.group.DeleteTimer(at)
	}
}

// FlatMapGroupsWithState declares a function of each key's rows, with one state and one timeout for each
// key. It is a [Processor] in the shape of Spark's older API.
func FlatMapGroupsWithState[Key, In, S, Out any](name string, timeout TimeMode, f func(key Key, rows []In, state *GroupState[S]) ([]Out, error)) *GroupFunc {
	value := NewValueState[S]("state", 0)
	return TransformWithState(name, Processor[Key, In, Out]{
		Time: timeout, State: []StateVariable{value},
		OnRows: func(g *Group, key Key, rows []In) ([]Out, error) {
			state := &GroupState[S]{group: g, value: value}
			state.clearTimeout()
			return f(key, rows, state)
		},
		OnTimer: func(g *Group, key Key, _ time.Time) ([]Out, error) {
			return f(key, nil, &GroupState[S]{group: g, value: value, timedOut: true})
		},
	})
}

// MapGroupsWithState is FlatMapGroupsWithState for a function that gives one row for each call.
func MapGroupsWithState[Key, In, S, Out any](name string, timeout TimeMode, f func(key Key, rows []In, state *GroupState[S]) (Out, error)) *GroupFunc {
	return FlatMapGroupsWithState(name, timeout, func(key Key, rows []In, state *GroupState[S]) ([]Out, error) {
		out, err := f(key, rows, state)
		return []Out{out}, err
	})
}
