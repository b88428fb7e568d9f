package main

import (
	"errors"
	"fmt"
	"syscall"
)

const maxFaultBytes = 2048

// fault is an error as the host sees it. Its code is an errno's name, or one of ours in lower case.
type fault struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (f *fault) Error() string { return f.Message }

func faultf(code, format string, arguments ...any) error {
	return &fault{code, fmt.Sprintf(format, arguments...)}
}

var errnoNames = map[syscall.Errno]string{
	syscall.EACCES: "EACCES", syscall.EAGAIN: "EAGAIN", syscall.EBUSY: "EBUSY", syscall.EEXIST: "EEXIST",
	syscall.EFBIG: "EFBIG", syscall.EINVAL: "EINVAL", syscall.EIO: "EIO", syscall.EISDIR: "EISDIR",
	syscall.ELOOP: "ELOOP", syscall.EMFILE: "EMFILE", syscall.ENAMETOOLONG: "ENAMETOOLONG", syscall.ENOENT: "ENOENT",
	syscall.ENOMEM: "ENOMEM", syscall.ENOSPC: "ENOSPC", syscall.ENOTDIR: "ENOTDIR", syscall.ENOTEMPTY: "ENOTEMPTY",
	syscall.EPERM: "EPERM", syscall.EROFS: "EROFS", syscall.EXDEV: "EXDEV",
}

func describe(err error) fault {
	described := fault{"internal", err.Error()}
	var known *fault
	var errno syscall.Errno
	if errors.As(err, &known) {
		described.Code = known.Code
	} else if errors.As(err, &errno) {
		if described.Code = errnoNames[errno]; described.Code == "" {
			described.Code = "EIO"
		}
	}
	// The cause comes last in a Go error, after a path that may be long.
	if extra := len(described.Message) - maxFaultBytes; extra > 0 {
		described.Message = "..." + described.Message[extra:]
	}
	return described
}
