//go:build !linux

package standalone

import "syscall"

// ChildAttributes puts a child out of the reach of Ctrl-C.
func ChildAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
