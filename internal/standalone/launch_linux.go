package standalone

import "syscall"

// ChildAttributes puts a child out of the reach of Ctrl-C, and has the kernel end it with its parent even if it has hung.
func ChildAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}
