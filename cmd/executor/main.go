// Command executor joins a running driver by hand, and runs its tasks.
package main

import (
	"os"

	"github.com/gnista-io/gnista/internal/cluster"
	"github.com/gnista-io/gnista/internal/engine"
)

func main() { os.Exit(cluster.ExecutorMain(os.Args[1:], engine.NewProcessRunner)) }
