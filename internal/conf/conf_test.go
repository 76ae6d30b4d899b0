package conf

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gnista-io/gnista/internal/manualtest"
)

func TestFallbacks(t *testing.T) {
	for _, tc := range []struct {
		conf   Conf
		want   time.Duration
		source string
	}{
		{nil, 120 * time.Second, "spark.rpc.io.connectionCreationTimeout"},
		{Conf{"spark.network.timeout": "7"}, 7 * time.Second, "spark.network.timeout"},
		{Conf{"spark.network.timeout": "7", "spark.rpc.io.connectionTimeout": " 2MIN "}, 2 * time.Minute, "spark.rpc.io.connectionTimeout"},
	} {
		s := RPCConnectionCreationTimeout
		if got, source := s.Get(tc.conf), s.Source(tc.conf); got != tc.want || source != tc.source {
			t.Errorf("%v: got %v from %s, want %v from %s", tc.conf, got, source, tc.want, tc.source)
		}
	}
	if got := ExecutorMemory.Get(Conf{"spark.executor.memory": "512"}); got != 512*MiB {
		t.Errorf("512 without a unit is %d bytes", got)
	}
}

func TestCheck(t *testing.T) {
	for _, tc := range [][3]string{
		{"spark.network.timeout", "1.5s", `bad value "1.5s" for spark.network.timeout: use a whole number with a unit`},
		{"spark.network.timeout", "0", "use a value above 0"},
		{"spark.executor.memory", "99999999p", "too large"},
		{"spark.authenticate", "yes", "use true or false"},
		{"spark.rpc.message.maxSize", "2048", "from 1 to 2047"},
		{"spark.authenticate.enableSaslEncryption", "true", "spark.network.crypto.enabled=true instead"},
		{"spark.authenticate.enableSaslEncryption", "false", ""},
		{"my.variable", "anything", ""},
	} {
		err := Check(tc[0], tc[1])
		if (err == nil) != (tc[2] == "") || err != nil && !strings.Contains(err.Error(), tc[2]) {
			t.Errorf("%s=%s: got %v, want %q", tc[0], tc[1], err, tc[2])
		}
	}
}

func TestDefaultsPassTheirOwnChecks(t *testing.T) {
	for _, info := range All() {
		if err := Check(info.Key, info.Default); info.Default != "" && err != nil {
			t.Error(err)
		}
	}
}

func TestRedact(t *testing.T) {
	for key, want := range map[string]string{
		"spark.authenticate.secret": Redacted, "db.PASSWORD": Redacted, "spark.hadoop.fs.s3a.access.key": Redacted,
		"spark.authenticate.secret.file": "v", "spark.master": "v",
	} {
		if got := Redact(key, "v"); got != want {
			t.Errorf("%s shows as %q", key, got)
		}
	}
}

func TestLoadOrder(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("SPARK_CONF_DIR", dir)
	if c, err := Load("", nil, nil); err != nil || len(c) != 0 {
		t.Fatalf("without a file: %v, %v", c, err)
	}
	file := "\ufeff# note\r\na 1\r\nb=1\r\n  c : 1  \r\n\r\nd\\ e = x\\\r\n   y\\t\\u00e9\\ud83d\\ude00\r\n"
	if err := os.WriteFile(filepath.Join(dir, "spark-defaults.conf"), []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := Load("", []string{"b=2=2", "c=2"}, Conf{"c": "3"})
	if want := (Conf{"a": "1", "b": "2=2", "c": "3", "d e": "xy\té😀"}); err != nil || !maps.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := Load(filepath.Join(dir, "absent"), nil, nil); err == nil {
		t.Error("a missing properties file passed")
	}
	if _, err := Load("", []string{"spark.authenticate.secret hunter2"}, nil); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a flag without '=': %v", err)
	}
}

func FuzzProperties(f *testing.F) {
	f.Add("a=b\\\n c\n\\u0041:\\")
	f.Fuzz(func(t *testing.T, text string) {
		c, err := parseProperties(text)
		if lines := strings.Count(text, "\n") + strings.Count(text, "\r") + 1; err == nil && len(c) > lines {
			t.Errorf("%d entries from %d lines", len(c), lines)
		}
	})
}

func TestManualIsCurrent(t *testing.T) {
	manualtest.Generated(t, "../../docs/settings.md", tables())
}

func TestFirstFolder(t *testing.T) {
	for list, want := range map[string]string{"": "", "/a b": "/a b", "/a,/b": "/a", "/a , /b": "/a"} {
		if got := FirstFolder(list); got != want {
			t.Errorf("%q: got %q, want %q", list, got, want)
		}
	}
}
