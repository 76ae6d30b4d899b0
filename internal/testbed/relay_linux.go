package testbed

import (
	"fmt"
	"io"
	"net"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Relay makes a loopback port of the isolated process answer on the host's loopback too, until that process ends.
func (h *Host) Relay(port string) error {
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", h.holder.Process.Pid))
	if err != nil {
		return err
	}
	defer namespace.Close()
	address, started := "127.0.0.1:"+port, make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so that nothing else runs in the host's namespace
		var listener net.Listener
		err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
		if err == nil {
			listener, err = net.Listen("tcp", address)
		}
		for started <- err; err == nil; {
			var near net.Conn
			if near, err = listener.Accept(); err == nil {
				go relay(near, address)
			}
		}
	}()
	return <-started
}

func relay(near net.Conn, address string) {
	defer near.Close()
	far, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer far.Close()
		_, _ = io.Copy(far, near) // either end's error ends both
	}()
	_, _ = io.Copy(near, far)
}
