package gnista

import (
	"cmp"
	"errors"
	"reflect"

	"github.com/gnista-io/gnista/internal/gorow"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/usercode"
	"github.com/gnista-io/gnista/internal/vector"
)

// Aggregator defines an aggregate function by a State that starts as its zero value.
// Streams keep State in their checkpoint, so only its exported fields count.
type Aggregator[In, State, Out any] struct {
	// Add takes one value. Nulls are passed over unless In can hold them. For several columns, take a struct.
	Add func(state *State, value In) error
	// Merge takes the state of later rows.
	Merge  func(state *State, later State) error
	Result func(state State) (Out, error)
}

// UDAF declares an aggregate function.
func UDAF[In, State, Out any](name string, a Aggregator[In, State, Out]) *Function {
	states, stateErr := gorow.ValuesOf[State]("the state")
	results, err := gorow.ValuesOf[Out]("the result")
	if a.Add == nil || a.Merge == nil || a.Result == nil {
		err = errors.New("an Aggregator needs Add, Merge and Result")
	}
	maker := kernel.Maker{Accumulate: func(*kernel.Call) kernel.Accumulator {
		return &accumulator[In, State, Out]{Aggregator: a, name: name, states: states, results: results}
	}}
	return declareFunction(name, kernel.Aggregate, maker, []reflect.Type{reflect.TypeFor[In]()}, results.Type, cmp.Or(stateErr, err))
}

// guessedStateBytes stands in for what a State points to, which cannot be measured cheaply.
const guessedStateBytes = 64

type accumulator[In, State, Out any] struct {
	Aggregator[In, State, Out]
	name    string
	states  gorow.Values[State]
	results gorow.Values[Out]
	groups  []State
}

func (a *accumulator[In, State, Out]) Grow(groups int) {
	a.groups = append(a.groups, make([]State, groups-len(a.groups))...)
}

func (a *accumulator[In, State, Out]) Size() int {
	return len(a.groups) * (int(reflect.TypeFor[State]().Size()) + guessedStateBytes)
}

func (a *accumulator[In, State, Out]) Update(groups []int32, args []*vector.Vector) error {
	return feed(a.name, groups, args[0], gorow.Nullable(reflect.TypeFor[In]()), func(group int32, value In) error { return a.Add(&a.groups[group], value) })
}

func (a *accumulator[In, State, Out]) Merge(groups []int32, states *vector.Vector) error {
	return feed(a.name, groups, states, false, func(group int32, later State) error { return a.Aggregator.Merge(&a.groups[group], later) })
}

func feed[T any](name string, groups []int32, column *vector.Vector, nulls bool, take func(group int32, value T) error) error {
	in := newArgument[T](column)
	return usercode.Guard(name, func() (err error) {
		for row := 0; row < len(groups) && err == nil; row++ {
			if column.IsNull(row) && !nulls {
				continue
			}
			if err = in.read(row); err == nil {
				err = take(groups[row], in.value)
			}
		}
		return err
	})
}

// State has no way to fail, so a value that does not fit its tag's type fails the task by a panic.
func (a *accumulator[In, State, Out]) State() *vector.Vector {
	column, err := a.states.Vector(a.groups)
	if err != nil {
		panic(err)
	}
	return column
}

func (a *accumulator[In, State, Out]) Result() (*vector.Vector, error) {
	results := make([]Out, len(a.groups))
	err := usercode.Guard(a.name, func() (err error) {
		for i := 0; i < len(results) && err == nil; i++ {
			results[i], err = a.Aggregator.Result(a.groups[i])
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return a.results.Vector(results)
}
