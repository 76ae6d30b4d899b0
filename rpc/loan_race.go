//go:build race

package rpc

// When a write is given up, yamux copies its stand-in while it may be filling its buffer. Nobody
// reads that copy, but the race detector cannot know, so here the two are kept apart.
const reuseMuxBuffer = false
