// Command stocks follows made-up prices, and says when a short moving average crosses a long one.
//
//	go run ./examples/stocks 'local-cluster[2,1]'
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"slices"
	"time"

	"github.com/gnista-io/gnista"
)

// Tick is a symbol's price at a time.
type Tick struct {
	Price float64
	At    time.Time
}

// Signal says to buy or to sell.
type Signal struct {
	Symbol, Action string
	Price          float64
	At             time.Time
}

// Position is what is kept for each symbol.
type Position struct {
	Recent  []float64
	Holding bool
}

const short, long = 2, 5

// A package-level declaration is known to the executors too.
var crossover = gnista.FlatMapGroupsWithState("crossover", gnista.NoTime,
	func(symbol string, ticks []Tick, state *gnista.GroupState[Position]) (signals []Signal, err error) {
		p, _ := state.Get()
		slices.SortFunc(ticks, func(a, b Tick) int { return a.At.Compare(b.At) })
		for _, tick := range ticks {
			p.Recent = append(p.Recent[max(len(p.Recent)+1-long, 0):], tick.Price)
			if len(p.Recent) < long {
				continue
			}
			if rising := mean(p.Recent[long-short:]) > mean(p.Recent); rising != p.Holding {
				p.Holding = rising
				signals = append(signals, Signal{symbol, map[bool]string{true: "buy", false: "sell"}[rising], tick.Price, tick.At})
			}
		}
		state.Update(p)
		return signals, nil
	})

func mean(prices []float64) (total float64) {
	for _, price := range prices {
		total += price
	}
	return total / float64(len(prices))
}

// prices is a source of 24 ticks for each of two symbols.
type prices struct{}

type quote struct {
	Symbol string
	Price  float64
	At     time.Time
}

func (prices) End(context.Context) (map[string]int64, error) {
	return map[string]int64{"ASH": 24, "BIRCH": 24}, nil
}

func (prices) Read(_ context.Context, symbol string, from, to int64, emit func(quote) error) (err error) {
	open, period := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC), int64(4*len(symbol))
	for i := from; i < to && err == nil; i++ {
		zigzag := min(i%period, period-i%period)
		err = emit(quote{symbol, float64(100 + zigzag), open.Add(time.Duration(i) * time.Minute)})
	}
	return err
}

var priceFormat = gnista.DeclareSource("prices", func(map[string]string) (gnista.Source[quote], error) { return prices{}, nil })

func run(ctx context.Context, master string) (err error) {
	session, err := gnista.NewSession(ctx, gnista.Config{Master: master, Settings: map[string]string{"spark.sql.session.timeZone": "UTC"}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, session.Close()) }()

	query, err := session.ReadStream(priceFormat).Option("maxOffsetsPerTrigger", 4).Load(ctx, "").
		GroupBy(gnista.Col("symbol")).Apply(ctx, crossover).
		WriteStream("memory").Name("signals").Trigger(gnista.AvailableNow()).Start(ctx, "")
	if err != nil {
		return err
	}
	if err := query.AwaitTermination(ctx); err != nil {
		return err
	}
	return session.SQL("SELECT * FROM signals ORDER BY at, symbol").Show(ctx)
}

func main() {
	master := ""
	if len(os.Args) > 1 {
		master = os.Args[1]
	}
	if err := run(context.Background(), master); err != nil {
		log.Fatal(err)
	}
}
