package usercode

// Group is all state of one key while a function runs for it. Times are in microseconds.
type Group struct {
	Now, Watermark int64
	// Variables holds each variable's entries by their own key: one for a value, one for each element of a list or a map.
	Variables []map[string]*Entry
	Timers    map[int64]*Entry
}

// Entry is a value or a timer, and what the store holds of it.
type Entry struct {
	Value   []byte
	Present bool
	Changed bool

	Stored bool
	Expiry int64 // of what is stored
}

// Set gives an entry a value, or with present false removes it.
func Set[K comparable](entries *map[K]*Entry, key K, value []byte, present bool) {
	e := (*entries)[key]
	if e == nil && !present {
		return
	}
	if *entries == nil {
		*entries = map[K]*Entry{}
	}
	if e == nil {
		e = &Entry{}
		(*entries)[key] = e
	}
	e.Value, e.Present, e.Changed = value, present, true
}
