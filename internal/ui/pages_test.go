package ui_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/gnista-io/gnista/internal/cluster"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/engine"
	"github.com/gnista-io/gnista/internal/sessiontest"
	"github.com/gnista-io/gnista/internal/sql/parser"
	"github.com/gnista-io/gnista/internal/ui"
)

func TestMain(m *testing.M) {
	cluster.RunExecutorIfAsked(engine.NewProcessRunner)
	os.Exit(m.Run())
}

// browser is a real Chromium, which GNISTA_TEST_CHROMIUM names. If GNISTA_SCREENSHOTS names a folder, pictures of the pages go there.
type browser struct {
	t   *testing.T
	ctx context.Context
}

// open shows a page. The test fails if a script throws, or if the page asks for anything from elsewhere.
func open(t *testing.T, url string) browser {
	program := os.Getenv("GNISTA_TEST_CHROMIUM")
	if program == "" {
		t.Skip("GNISTA_TEST_CHROMIUM is not set")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.WindowSize(1280, 900),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	var problems sync.Map
	t.Cleanup(func() {
		cancel()
		for problem := range problems.Range {
			t.Error(problem)
		}
	})
	err := chromedp.Listen(ctx, func(event any) {
		switch event := event.(type) {
		case *runtime.EventExceptionThrown:
			problems.Store(event.ExceptionDetails.Exception.Description, true)
		case *network.EventRequestWillBeSent:
			if !strings.HasPrefix(event.Request.URL, url) {
				problems.Store("the page asked for "+event.Request.URL, true)
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	b := browser{t, ctx}
	b.do(chromedp.Navigate(url))
	return b
}

func run[T any](b browser, action chromedp.Action[T]) T {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	run(b, chromedp.Steps(steps...))
}

// await waits until a JavaScript condition holds.
func (b browser) await(condition string) {
	b.t.Helper()
	for deadline := time.Now().Add(90 * time.Second); ; time.Sleep(100 * time.Millisecond) {
		if run(b, chromedp.Evaluate[bool]("Boolean("+condition+")")) {
			return
		} else if time.Now().After(deadline) {
			b.t.Fatalf("never %s, in:\n%s", condition, run(b, chromedp.Evaluate[string]("document.body.innerText")))
		}
	}
}

func (b browser) awaitText(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.await(fmt.Sprintf("document.body.innerText.includes(%q)", text))
	}
}

func (b browser) photograph(name string) {
	if dir := os.Getenv("GNISTA_SCREENSHOTS"); dir != "" {
		picture := run(b, chromedp.FullScreenshot(100))
		if err := os.WriteFile(filepath.Join(dir, name+".png"), picture, 0o644); err != nil {
			b.t.Error(err)
		}
	}
}

const jobs = `
CREATE TABLE ticks USING rate OPTIONS (rowsPerSecond '200000');
CREATE STREAMING TABLE bids_per_auction USING parquet OPTIONS (path '${dir}/out', checkpointLocation '${dir}/checkpoint')
AS SELECT window.start, value % 20000 AS auction, count(*) AS bids
   FROM STREAM ticks WATERMARK timestamp DELAY OF INTERVAL 2 SECONDS GROUP BY window(timestamp, '5 seconds'), value % 20000;
CREATE STREAMING TABLE ` + "`<img src=x>`" + ` USING console AS SELECT raise_error('<b>no ' || value) FROM STREAM ticks`

func TestRealChromiumShowsADriver(t *testing.T) {
	if os.Getenv("GNISTA_TEST_CHROMIUM") == "" {
		t.Skip("GNISTA_TEST_CHROMIUM is not set")
	}
	app := sessiontest.Start(t, "local-cluster[2,1]", conf.Conf{
		conf.UIEnabled.Key: "true", conf.UIPort.Key: "0", conf.UIToken.Key: "sesamö", conf.AppName.Key: "auctions", "dir": t.TempDir(),
	})
	s := app.NewSession(nil)
	defer s.Close()
	for _, source := range parser.Split(jobs) {
		statement, err := s.Parse(source)
		if err == nil {
			_, err = s.Execute(t.Context(), statement)
		}
		if err != nil {
			t.Fatal(err)
		}
	}

	b := open(t, app.Engine.UIURL())
	b.awaitText("needs a token")
	b.do(chromedp.SendKeys("#token", "wrong\r"))
	b.awaitText("That is not the token")
	b.do(chromedp.SetValue("#token", "sesamö"), chromedp.Click("#login button"))
	b.awaitText("auctions · driver", "Last error, of <img src=x>", "<b>no ", "failed", "Executors")
	b.await(`!document.querySelector("main img, main b")`)
	b.photograph("driver")

	b.do(chromedp.Evaluate[chromedp.Void](`[...document.links].find(a => a.text === "bids_per_auction").click()`))
	b.awaitText("Rows a second", "Batch time", "Backlog", "Write parquet", "StreamScan rate")
	points := 10
	if os.Getenv("GNISTA_SCREENSHOTS") != "" {
		points = 45
	}
	b.await(fmt.Sprintf(`[...document.querySelectorAll("polyline")].filter(line => line.points.length >= %d).length === 6`, points))
	b.await(`[...document.querySelectorAll(".operator")].every(box => / [1-9][\d,]* rows out/.test(" " + box.children[4].textContent))`)
	b.photograph("query")

	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	b.awaitText("stopped")
	app.Engine.Close()
	b.awaitText("No answer from the process")
}

func TestRealChromiumShowsAMaster(t *testing.T) {
	status := json.RawMessage(`{"leader": "a:7077", "self": "b:7077", "members": [{"address": "a:7077", "leader": true}, {"address": "c:7077", "unreachable": true}],
		"workers": [{"id": "w1", "state": "alive", "cores": 4, "coresUsed": 3, "memoryMiB": 4096, "memoryUsedMiB": 1024}, {"id": "w2", "state": "fenced", "cores": 4},
			{"id": "w3", "state": "left", "cores": 4}],
		"applications": [{"id": "app-1", "name": "<i>job", "state": "failed", "ui": "javascript:alert(1)", "error": "exit status 1"},
			{"id": "app-2", "state": "waiting", "needs": "room", "executors": [{"state": "ended"}]}]}`)
	server, err := ui.Start(ui.Options{Role: "master", API: map[string]func() any{"cluster": func() any { return status }}})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	b := open(t, server.URL())
	b.awaitText("stands by", "3 of 4", "1 GiB of 4 GiB", "Last error, of <i>job", "exit status 1", "fenced", "unreachable", "room")
	b.await(`document.querySelector("tbody tr").cells[1].innerText === "app-2" && document.querySelector("tbody tr").cells[5].innerText === "0"`)
	b.await(`!document.querySelector("main a, main i")`)
	b.photograph("master")
}
