package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// formatVersion is that of log entries and snapshots. It rises with every change to their fields or to what Apply does.
const formatVersion = 1

type envelope[T any] struct {
	Version int
	Body    T
}

// Encode returns the stored form of a Command or a State.
func Encode[T Command | State](value *T) []byte {
	data, err := json.Marshal(envelope[*T]{formatVersion, value})
	if err != nil {
		panic(err) // plain data
	}
	return data
}

// Decode reads what Encode wrote.
func Decode[T Command | State](data []byte) (*T, error) {
	var outer envelope[json.RawMessage]
	if err := json.Unmarshal(data, &outer); err != nil {
		return nil, fmt.Errorf("the cluster's log is damaged: %w", err)
	}
	if outer.Version != formatVersion {
		return nil, fmt.Errorf("the cluster's log has format %d, and this release reads %d: upgrade this master", outer.Version, formatVersion)
	}
	value := new(T)
	decoder := json.NewDecoder(bytes.NewReader(outer.Body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(value)
	if s, ok := any(value).(*State); ok && err == nil {
		err = s.check()
	}
	if err != nil {
		return nil, fmt.Errorf("the cluster's log is damaged: %w", err)
	}
	return value, nil
}

// check finds the damage that would crash a master later.
func (s *State) check() error {
	if slices.Contains(s.Workers, nil) || slices.ContainsFunc(s.Applications, func(a *Application) bool {
		return a == nil || slices.Contains(a.Processes, nil) || !a.State.Final() && a.Check() != nil
	}) {
		return errors.New("a record is incomplete")
	}
	for _, p := range s.Live() {
		if s.Worker(p.Worker) == nil {
			return fmt.Errorf("%s of %s has no worker", p.Name(), p.Application)
		}
	}
	return nil
}
