package vector

// Room returns s with room for n more. It doubles, where append adds a quarter and so copies a large slice five times over.
func Room[S ~[]E, E any](s S, n int) S {
	if n <= cap(s)-len(s) {
		return s
	}
	return append(make(S, 0, max(2*cap(s), len(s)+n)), s...)
}
