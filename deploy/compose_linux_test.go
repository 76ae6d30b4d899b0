package deploy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/standalone"
	"github.com/gnista-io/gnista/internal/testbed"
)

func TestRealAlertRules(t *testing.T) {
	needTools(t)
	output(t, exec.Command("promtool", "test", "rules", "prometheus/rules_test.yml"))
}

func TestRealComposeFilePublishesOnLoopbackOnly(t *testing.T) {
	needTools(t)
	published := 0
	for name, service := range readCompose(t) {
		for _, port := range service.Ports {
			if published++; port.HostIP != "127.0.0.1" {
				t.Errorf("%s publishes port %d on %q", name, port.Target, port.HostIP)
			}
		}
	}
	if published == 0 {
		t.Error("no port was looked at")
	}
}

func TestRealComposeFileRunsTheDemo(t *testing.T) {
	if needTools(t); !isolate(t) {
		return
	}
	s := newStack(t)
	topics := s.services["topics"].Command
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, topics[slices.Index(topics, "--topic")+1]),
		kfake.ListenFn(func(network, _ string) (net.Listener, error) { return net.Listen(network, "kafka:9092") }))
	must(t, err)
	defer kafka.Close()
	output(t, s.run("secrets"))
	secret := s.secret("gnista-secret", "secret")
	if output(t, s.run("secrets")); len(secret) != 64 || s.secret("gnista-secret", "secret") != secret {
		t.Fatal("the secret is short, or does not outlast a second start")
	}
	daemons := []string{"master1", "master2", "master3", "worker1", "worker2"}
	s.up(append(daemons, "minio", "prometheus", "connect")...)
	s.eventually(func() error { return s.get("http://minio:9000/minio/health/cluster", nil) })
	output(t, s.run("demo"))
	output(t, s.run("demo"))
	for _, name := range daemons {
		check := s.services[name].Healthcheck.Test
		address := strings.Replace(check[len(check)-1], "127.0.0.1", name, 1)
		s.eventually(func() error { return s.get(address, nil) })
		if err := s.get(strings.Replace(address, "readyz", "metrics", 1), nil); err == nil || !strings.Contains(err.Error(), "401") {
			t.Errorf("the metrics of %s without a token: %v", name, err)
		}
	}

	s.eventually(s.findOutput)
	queries := panelQueries(t)
	for _, metric := range standalone.Metrics {
		queries = append(queries, metric.Name)
	}
	for _, query := range append(queries, `count(up) == 9 and min(up) == 1`, `count(gnista_query_active{application="demo"} == 1) == 2`,
		`sum(gnista_query_late_rows_total) > 0`, `max(gnista_master_driver_restarts_total) == 0`) {
		s.eventually(func() error { return s.findData(query) })
	}
	s.wantRulesLoaded()
	s.wantConnectToAnswer()
	t.Logf("%d queries have data", len(queries))
}

// findOutput reads the demo's table as a user would, in client mode.
func (s *stack) findOutput() error {
	const query = "SELECT count(DISTINCT sensor) AS sensors, count(*) - count(DISTINCT start, sensor) AS repeats FROM parquet.`s3a://lake/means`"
	out, err := s.run("demo", "driver", "run", "--format", "json", "-c", "spark.driver.host=demo", "-c", "spark.cores.max=1", "-e", query).CombinedOutput()
	if err != nil || !strings.Contains(string(out), `{"sensors":20,"repeats":0}`) {
		log, _ := s.run("demo", "driver", "logs", "demo").CombinedOutput()
		return fmt.Errorf("the demo's output (%w): %s\nits log:\n%s", err, out, log)
	}
	return nil
}

// wantConnectToAnswer runs a query for which the server must first get an executor.
func (s *stack) wantConnectToAnswer() {
	conn, err := grpc.NewClient("passthrough:///connect:15002", grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	must(s.T, err)
	defer conn.Close()
	count := func(token string) (rows int64, _ error) {
		ctx, cancel := context.WithTimeout(metadata.AppendToOutgoingContext(s.Context(), "authorization", "Bearer "+token), testbed.Patience)
		defer cancel()
		var request pb.ExecutePlanRequest
		must(s.T, protojson.Unmarshal([]byte(`{"session_id": "00000000-0000-4000-8000-000000000000", "user_context": {"user_id": "u"},
			"plan": {"root": {"sql": {"query": "SELECT DISTINCT sensor FROM parquet.\u0060s3a://lake/means\u0060"}}}}`), &request))
		call, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, "/spark.connect.SparkConnectService/ExecutePlan")
		must(s.T, err)
		_ = call.SendMsg(&request) // RecvMsg gives the reason
		for err == nil {
			var response pb.ExecutePlanResponse
			err = call.RecvMsg(&response)
			rows += response.GetArrowBatch().GetRowCount()
		}
		return rows, err
	}
	if _, err := count("wrong"); status.Code(err) != codes.Unauthenticated {
		s.Errorf("Spark Connect with a wrong token: %v", err)
	}
	if rows, err := count(s.secret("connect-secret", "token")); rows != 20 || !errors.Is(err, io.EOF) {
		s.Errorf("Spark Connect gives %d sensors, and %v", rows, err)
	}
}

func panelQueries(t *testing.T) (queries []string) {
	paths, _ := filepath.Glob("grafana/dashboards/*.json")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must(t, err)
		var dashboard struct {
			Panels []struct{ Targets []struct{ Expr string } }
		}
		must(t, json.Unmarshal(text, &dashboard))
		before := len(queries)
		for _, panel := range dashboard.Panels {
			for _, target := range panel.Targets {
				queries = append(queries, strings.ReplaceAll(target.Expr, "$__rate_interval", "20s")) // as Grafana does at this scrape interval
			}
		}
		if want := strings.Count(string(text), `"expr"`); len(queries)-before != want {
			t.Errorf("found %d of the %d queries in %s", len(queries)-before, want, path)
		}
	}
	if len(queries) == 0 {
		t.Error("there is no dashboard")
	}
	return queries
}

func (s *stack) findData(query string) error {
	var answer struct {
		Data struct{ Result []struct{ Value [2]any } }
	}
	if err := s.get("http://prometheus:9090/api/v1/query?query="+url.QueryEscape(query), &answer); err != nil {
		return err
	}
	for _, series := range answer.Data.Result {
		if series.Value[1] != "NaN" {
			return nil
		}
	}
	return fmt.Errorf("no data for %s", query)
}

func (s *stack) wantRulesLoaded() {
	var answer struct {
		Data struct {
			Groups []struct {
				Rules []struct{ Name, LastError string }
			}
		}
	}
	must(s.T, s.get("http://prometheus:9090/api/v1/rules", &answer))
	text, err := os.ReadFile("prometheus/rules.yml")
	must(s.T, err)
	missing := strings.Count(string(text), "- alert:")
	for _, group := range answer.Data.Groups {
		for _, rule := range group.Rules {
			if missing--; rule.LastError != "" {
				s.Errorf("%s: %s", rule.Name, rule.LastError)
			}
		}
	}
	if missing != 0 {
		s.Errorf("%d rules are not loaded", missing)
	}
}

var direct = &http.Client{Transport: &http.Transport{}, Timeout: 10 * time.Second}

func (s *stack) get(address string, answer any) error {
	response, err := direct.Get(address)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s: %s", address, response.Status, body)
	}
	if err != nil || answer == nil {
		return err
	}
	return json.Unmarshal(body, answer)
}

func (s *stack) eventually(try func() error) {
	s.Helper()
	for deadline := time.Now().Add(testbed.Patience); ; time.Sleep(time.Second) {
		if err := try(); err == nil || time.Now().After(deadline) {
			must(s.T, err)
			return
		}
	}
}
