// Package pb holds the messages of Spark Connect.
//
// Invariant: all its code is generated from connect.proto, by scripts/generate-connect.
package pb
