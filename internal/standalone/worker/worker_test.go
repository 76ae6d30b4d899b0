package worker

import (
	"bytes"
	"context"
	"log/slog"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/rpc"
)

func TestALogKeepsItsEndWhateverTheWrites(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		l := &rollingLog{dir: t.TempDir(), stream: "stderr", fileBytes: 50 + random.Int64N(200), retained: random.IntN(3), log: slog.Default()}
		text := []byte(strings.Repeat("noise\n", random.IntN(200)) + "[CAUSE] first\n" + strings.Repeat("x", 900) + "\npanic: last\n  at line 1\n")
		for part := range slices.Chunk(text, 1+random.IntN(300)) {
			_, _ = l.Write(part)
		}
		l.Close()
		var kept []byte
		for offset := int64(0); offset < int64(len(text)); {
			part, err := readPart(l.dir, l.stream, offset)
			if err != nil || len(part.Data) == 0 || offset > 0 && part.Offset != offset {
				t.Fatalf("seed %d: at %d got %+v, %v", seed, offset, part, err)
			}
			kept, offset = append(kept, part.Data...), part.Offset+int64(len(part.Data))
		}
		if full := l.retained * int(l.fileBytes); !bytes.HasSuffix(text, kept) || len(kept) <= full || len(kept) > full+int(l.fileBytes) || l.complaint != "panic: last" {
			t.Errorf("seed %d: %d bytes are kept, and the complaint is %q", seed, len(kept), l.complaint)
		}
	}
}

func TestTheCauseOfAFailureIsFound(t *testing.T) {
	for text, want := range map[string]string{
		"time=1 level=INFO msg=started\n":                                       "",
		"2026/01/02 03:04:05 no such bucket\n\ntime=1 level=INFO msg=stopped\n": "2026/01/02 03:04:05 no such bucket",
		"time=1 level=ERROR msg=lost\n":                                         "msg=lost",
		"no such file\nRun 'driver run --help' for usage.\n":                    "no such file",
		"panic: boom\n\ngoroutine 1 [running]:\nmain.main()\n":                  "panic: boom",
	} {
		l := &rollingLog{}
		if l.scan([]byte(text)); l.cause() != want {
			t.Errorf("%q: got %q", text, l.cause())
		}
	}
}

func TestARefusedWorkerDoesNotFloodTheLogs(t *testing.T) {
	secret := func(text string) conf.Conf {
		return conf.Conf{conf.Authenticate.Key: "true", conf.AuthSecret.Key: text}
	}
	quiet := slog.New(slog.DiscardHandler)
	master, err := rpc.NewEnv(rpc.Config{Listen: true, Settings: secret("one"), Logger: quiet})
	if err != nil {
		t.Fatal(err)
	}
	defer master.Close()
	w, err := Start(Options{Masters: master.Address().String(), Dir: t.TempDir(), Conf: secret("another"), Logger: quiet})
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 10*retryPause)
	defer cancel()
	if err := w.Run(ctx); err != nil || w.unanswered > 2 { // the first, and one to say that it drains
		t.Errorf("%d heartbeats, and %v", w.unanswered, err)
	}
}

func TestAWorkerKeepsItsIdentity(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	for session := uint64(9000000000001); session < 9000000000003; session++ {
		id, err := openIdentity(dir)
		if err != nil || id.nextSession() != nil || id.ID != "worker-fixture" || id.Session != session {
			t.Fatalf("got %+v, %v", id, err)
		}
		if _, err := openIdentity(dir); err == nil || !strings.Contains(err.Error(), "another worker uses") {
			t.Errorf("a second worker in the folder: %v", err)
		}
		id.lock.Close()
	}
}
