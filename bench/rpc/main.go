// Command rpc measures Gnista's RPC beside grpc-go and a raw TCP copy, in the clear and encrypted.
//
//	go run ./bench/rpc
//
// The servers run in a child process, on loopback. The contestants take turns in short rounds, so
// that all see the same machine, and each figure is the median of its rounds.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"text/tabwriter"
	"time"
)

const (
	smallBytes = 64
	callers    = 64
	maxBlock   = 64 << 20
)

var (
	rounds = flag.Int("rounds", 5, "rounds for each figure")
	period = flag.Duration("time", 300*time.Millisecond, "the length of a round")
	serve  = flag.Bool("serve", false, "be the child process")
)

// block is what the servers hold in memory and send a prefix of.
var block = bytes.Repeat([]byte("0123456789abcdef"), maxBlock/16)

// servers tells the parent how to reach the child's servers of one mode.
type servers struct {
	Encrypted         bool
	Gnista, GRPC, Raw string
	Certificate       []byte
}

// A client is one contestant's connection.
type client struct {
	ask   func(small []byte) ([]byte, error)
	fetch func(into []byte) error
}

func main() {
	flag.Parse()
	if *serve {
		serveAll()
		return
	}
	child := exec.Command(must(os.Executable()), "-serve")
	child.Stderr = os.Stderr
	defer must(child.StdinPipe()).Close()
	announced := json.NewDecoder(must(child.StdoutPipe()))
	check(child.Start())

	fmt.Printf("%s/%s, %d cores, %s\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer out.Flush()
	fmt.Fprintln(out, "mode\tmeasure\tGnista\tpeer\t\tratio")
	for range 2 {
		var s servers
		check(announced.Decode(&s))
		compare(out, s)
	}
}

func serveAll() {
	for _, encrypted := range []bool{false, true} {
		s := servers{Encrypted: encrypted, Gnista: serveGnista(encrypted), Raw: serveRaw(encrypted)}
		s.GRPC, s.Certificate = serveGRPC(encrypted)
		check(json.NewEncoder(os.Stdout).Encode(s))
	}
	_, _ = io.Copy(io.Discard, os.Stdin) // until the parent ends
}

func compare(out io.Writer, s servers) {
	mode := map[bool]string{false: "clear", true: "encrypted"}[s.Encrypted]
	ours, grpc, raw := dialGnista(s), dialGRPC(s), dialRaw(s)
	row := func(what, peerName string, peer client, measure func(client) float64) {
		measure(ours)
		measure(peer)
		var a, b []float64
		for range *rounds {
			a, b = append(a, measure(ours)), append(b, measure(peer))
		}
		fmt.Fprintf(out, "%s\t%s\t%.0f\t%.0f\t%s\t%.2f\n", mode, what, median(a), median(b), peerName, median(a)/median(b))
	}
	row("median round trip, µs", "gRPC", grpc, latency)
	row("asks/s, 64 callers", "gRPC", grpc, asksPerSecond)
	row("64 MiB blocks, MB/s", "raw TCP", raw, transfer(maxBlock))
	row("4 MiB blocks, MB/s", "raw TCP", raw, transfer(4<<20))
	row("64 MiB blocks, MB/s", "gRPC", grpc, transfer(maxBlock))
}

func (c client) echo() {
	if reply := must(c.ask(block[:smallBytes])); !bytes.Equal(reply, block[:smallBytes]) {
		check(errors.New("the echo differs"))
	}
}

func latency(c client) float64 {
	var micros []float64
	for begin := time.Now(); time.Since(begin) < *period; {
		start := time.Now()
		c.echo()
		micros = append(micros, time.Since(start).Seconds()*1e6)
	}
	return median(micros)
}

func asksPerSecond(c client) float64 {
	var asks atomic.Int64
	var all sync.WaitGroup
	begin := time.Now()
	for range callers {
		all.Go(func() {
			for ; time.Since(begin) < *period; asks.Add(1) {
				c.echo()
			}
		})
	}
	all.Wait()
	return float64(asks.Load()) / time.Since(begin).Seconds()
}

// transfer fetches one block after another into the same memory.
func transfer(size int) func(client) float64 {
	into := make([]byte, size)
	return func(c client) float64 {
		clear(into)
		total, begin := 0, time.Now()
		for ; time.Since(begin) < *period; total += size {
			check(c.fetch(into))
		}
		rate := float64(total) / time.Since(begin).Seconds() / 1e6
		if !bytes.Equal(into, block[:size]) {
			check(errors.New("the block differs"))
		}
		return rate
	}
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
