//go:build !race

package rpc

const reuseMuxBuffer = true
