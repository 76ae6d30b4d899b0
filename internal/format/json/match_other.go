//go:build !amd64

package json

func match(data []byte, steps []step, spans []span) (rows int, ascii bool) {
	return matchPortably(data, steps, spans)
}
