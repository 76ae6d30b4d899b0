package socket

import (
	"bufio"
	"bytes"
	"net"
	"strings"
	"sync"
	"time"
)

// inbox holds the lines that have arrived and are in no batch yet.
type inbox struct {
	connection net.Conn
	done       chan struct{}

	mu     sync.Mutex
	room   sync.Cond
	queue  lines
	size   int
	closed bool
	err    error
}

func listen(connection net.Conn, onEnd func()) *inbox {
	in := &inbox{connection: connection, done: make(chan struct{})}
	in.room.L = &in.mu
	go func() {
		defer close(in.done)
		err := in.receive()
		in.mu.Lock()
		defer in.mu.Unlock()
		if in.closed {
			return
		}
		if in.err = err; err == nil {
			onEnd()
		}
	}()
	return in
}

func (in *inbox) receive() error {
	scanner := bufio.NewScanner(in.connection)
	scanner.Buffer(nil, maxLineBytes)
	scanner.Split(func(data []byte, atEnd bool) (int, []byte, error) {
		return bufio.ScanLines(data, atEnd && (scanner.Err() == nil || bytes.IndexByte(data, '\n') >= 0)) // half a line before a break is no line
	})
	for first := true; scanner.Scan(); first = false {
		text := scanner.Text()
		if first {
			text = strings.TrimPrefix(text, "\ufeff")
		}
		if !in.add(text) {
			return nil
		}
	}
	return scanner.Err()
}

func (in *inbox) add(text string) (open bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for in.size >= maxQueuedBytes && !in.closed {
		in.room.Wait()
	}
	in.queue.Texts, in.queue.Times = append(in.queue.Texts, text), append(in.queue.Times, time.Now().UnixMilli()*1000)
	in.size += len(text) + lineOverhead
	return !in.closed
}

// peek returns the lines of the next range, how many follow them, and what has ended the connection.
func (in *inbox) peek() (next lines, left int, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	count := 0
	for size := 0; count < len(in.queue.Texts) && size < fullRangeBytes; count++ {
		size += len(in.queue.Texts[count]) + lineOverhead
	}
	return lines{storedVersion, in.queue.Texts[:count], in.queue.Times[:count]}, len(in.queue.Texts) - count, in.err
}

func (in *inbox) drop(count int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, text := range in.queue.Texts[:count] {
		in.size -= len(text) + lineOverhead
	}
	in.queue.Texts, in.queue.Times = in.queue.Texts[count:], in.queue.Times[count:]
	in.room.Signal()
}

// close ends the connection, and keeps the lines.
func (in *inbox) close() {
	in.mu.Lock()
	in.closed = true
	in.room.Signal()
	in.mu.Unlock()
	_ = in.connection.Close() // a second close fails, and nothing was written
	<-in.done
}
