package json

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasBMI1

func match(data []byte, steps []step, spans []span) (rows int, ascii bool) {
	if hasVectors {
		return matchAVX2(data, steps, spans)
	}
	return matchPortably(data, steps, spans)
}

// matchAVX2 is matchPortably, but may deny that ASCII is ASCII.
//
//go:noescape
func matchAVX2(data []byte, steps []step, spans []span) (rows int, ascii bool)
