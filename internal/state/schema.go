package state

import (
	"cmp"
	"strings"
)

// Schema is what a checkpoint records of a store. Values only ever grow at the end, so old entries stay readable.
type Schema struct {
	Kind   string `json:"kind"`
	Keys   []Slot `json:"keys,omitempty"`
	Values []Slot `json:"values,omitempty"`
}

// Slot is a stored column. Its name spells how it is computed from the sources, so aliases do not matter.
type Slot struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Label   string `json:"label,omitempty"` // what the query calls a key, where that differs
	Dropped bool   `json:"dropped,omitempty"`
}

// Expiry is the rule that a store's entries were written under. Each keeps its own time, so a new rule does not reach them.
type Expiry struct {
	Expires bool  `json:"expires,omitempty"`
	Emitted bool  `json:"emitted,omitempty"` // entries are indexed by their expiry, and give a row then
	Keep    int64 `json:"keep,omitempty"`    // microseconds after their event time
}

// Caption returns the name that people know the slot by.
func (s Slot) Caption() string { return cmp.Or(s.Label, s.Name) }

func (s Schema) String() string {
	var keys []string
	for _, key := range s.Keys {
		keys = append(keys, key.Name+" "+key.Type)
	}
	return s.Kind + " by (" + strings.Join(keys, ", ") + ")"
}
