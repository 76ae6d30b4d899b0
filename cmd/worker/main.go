// Command worker runs the drivers and executors that a cluster's masters place on this machine.
package main

import (
	"os"

	"github.com/gnista-io/gnista/deploy"
)

func main() { os.Exit(deploy.WorkerMain(os.Args[1:])) }
