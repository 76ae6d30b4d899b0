package storage_test

import (
	"errors"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/storage"
	"github.com/gnista-io/gnista/internal/storage/storagetest"
)

func localDisk(t *testing.T) (storage.FS, string) {
	dir := t.TempDir()
	disk, err := storage.For(t.Context(), dir, conf.Conf{})
	if err != nil {
		t.Fatal(err)
	}
	return disk, dir
}

func TestOneRacingWriterWins(t *testing.T) {
	disk, dir := localDisk(t)
	var wins atomic.Int32
	var racers sync.WaitGroup
	for range 8 {
		racers.Go(func() {
			if err := disk.PutIfAbsent(t.Context(), "file://"+dir+"/a/b/entry", []byte("x")); err == nil {
				wins.Add(1)
			} else if !errors.Is(err, fs.ErrExist) {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	if infos, err := disk.List(t.Context(), dir+"/a/b"); wins.Load() != 1 || err != nil || len(infos) != 1 {
		t.Fatalf("%d winners, listing %v, error %v", wins.Load(), infos, err)
	}
}

func TestRenameCanBeRepeated(t *testing.T) {
	disk, dir := localDisk(t)
	if err := storage.WriteFile(t.Context(), disk, dir+"/a", []byte("rows")); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if err := disk.(storage.Renamer).Rename(t.Context(), []storage.Move{{From: dir + "/a", To: dir + "/x/b"}}); err != nil {
			t.Fatal(err)
		}
	}
	if data, err := storage.ReadFile(t.Context(), disk, dir+"/x/b"); string(data) != "rows" {
		t.Fatalf("read %q, %v", data, err)
	}
	err := disk.(storage.Renamer).Rename(t.Context(), []storage.Move{{From: dir + "/a", To: dir + "/c"}})
	if !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("moving a lost file gave %v", err)
	}
}

func TestFullDiskLeavesNoFile(t *testing.T) {
	for n, fired := 0, true; fired; n++ {
		dir := t.TempDir()
		ctx, full := storagetest.FailFrom(t.Context(), n)
		disk, _ := storage.For(ctx, dir, conf.Conf{})
		err := storage.WriteFile(ctx, disk, dir+"/a", []byte("rows"))
		_, absent := disk.Stat(ctx, dir+"/a")
		if fired = full.Fired(); errors.Is(err, syscall.ENOSPC) != fired || (absent != nil) != fired {
			t.Fatalf("call %d: write gave %v, stat gave %v", n, err, absent)
		}
	}
}

func TestPaths(t *testing.T) {
	for path, want := range map[string]string{
		"file:///a/b/": "/a/b", "file:/a/../c": "/c", "/a//b": "/a/b", "s3a://bucket/key/": "s3a://bucket/key", "/t=1://x": "/t=1:/x",
	} {
		if got := storage.Absolute(path); got != want {
			t.Errorf("Absolute(%q) = %q, want %q", path, got, want)
		}
	}
	if got := storage.Join("s3a://bucket/", "a", "", "b"); got != "s3a://bucket/a/b" {
		t.Errorf("Join gave %q", got)
	}
	if _, err := storage.For(t.Context(), "hdfs://host/a", conf.Conf{}); err == nil || !strings.Contains(err.Error(), `"hdfs"`) {
		t.Errorf("an unknown scheme gave %v", err)
	}
}
