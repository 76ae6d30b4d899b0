// Command master keeps a cluster's ledger, on its own or in a quorum.
package main

import (
	"os"

	"github.com/gnista-io/gnista/deploy"
)

func main() { os.Exit(deploy.MasterMain(os.Args[1:])) }
