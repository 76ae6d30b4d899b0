package connect

import "sync"

// maxRecent is how many errors, abandoned operations and findings about plans a session remembers, of each.
const maxRecent = 256

// recent is a map that forgets its oldest entry. The zero value is ready, and it is safe for concurrent use.
type recent[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]V
	order   []K
}

func (r *recent[K, V]) get(key K) (value V, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	value, ok = r.entries[key]
	return value, ok
}

func (r *recent[K, V]) put(key K, value V) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.entries == nil {
		r.entries = map[K]V{}
	}
	if _, known := r.entries[key]; !known {
		r.order = append(r.order, key)
	}
	if r.entries[key] = value; len(r.order) > maxRecent {
		delete(r.entries, r.order[0])
		r.order = r.order[1:]
	}
}
