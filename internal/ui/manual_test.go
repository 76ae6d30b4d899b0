package ui_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gnista-io/gnista/internal/cluster"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/engine"
	"github.com/gnista-io/gnista/internal/manualtest"
	"github.com/gnista-io/gnista/internal/monitor"
	"github.com/gnista-io/gnista/internal/standalone"
)

const page = "../../docs/monitoring.md"

var description = regexp.MustCompile(`fqName: "(gnista_\w+)", help: "([^"]*)",.* constLabels: \{(.*)\}, variableLabels: \{(.*)\}\}`)

// metricRows returns a row of the manual's table for every metric of every process.
func metricRows(t *testing.T) (rows []string) {
	c, err := cluster.Start(t.Context(), cluster.Options{Master: "local", Conf: conf.Conf{conf.UIPort.Key: "0"}, Logger: slog.New(slog.DiscardHandler), NewRunner: engine.NewRunner})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	c.UI().Register(monitor.New())
	all := make(chan *prometheus.Desc, 1000)
	c.UI().Describe(all)
	close(all)
	add := func(name, labels, help string) {
		rows = append(rows, fmt.Sprintf("| `%s` | %s | %s |\n", name, strings.ReplaceAll(strings.Trim(labels, ","), ",", ", "), help))
	}
	for desc := range all {
		if m := description.FindStringSubmatch(desc.String()); m != nil {
			add(m[1], regexp.MustCompile(`="[^"]*"`).ReplaceAllString(m[3], "")+","+m[4], m[2])
		}
	}
	for _, m := range standalone.Metrics {
		add(m.Name, m.Label, m.Help)
	}
	slices.Sort(rows)
	return rows
}

func TestManualListsTheMetrics(t *testing.T) {
	manualtest.Generated(t, page, "| Metric | Labels | Meaning |\n|---|---|---|\n"+strings.Join(metricRows(t), ""))
}

func TestRulesAndDashboardsNameWhatExists(t *testing.T) {
	table := strings.Join(metricRows(t), "")
	manual, err := os.ReadFile(page)
	files, _ := filepath.Glob("../../deploy/grafana/dashboards/*.json")
	if err != nil || len(files) == 0 {
		t.Fatal(files, err)
	}
	for _, file := range append(files, "../../deploy/prometheus/rules.yml") {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range regexp.MustCompile(`gnista_\w+`).FindAllString(string(text), -1) {
			if !strings.Contains(table, "`"+strings.TrimSuffix(name, "_bucket")+"`") {
				t.Errorf("%s: there is no metric %s", file, name)
			}
		}
		for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(string(text), -1) {
			if !strings.Contains(string(manual), "| `"+alert[1]+"` |") {
				t.Errorf("the manual does not say what to do about %s", alert[1])
			}
		}
	}
}
