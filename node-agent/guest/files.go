package main

import (
	"io"
	"io/fs"
	"os"
	"syscall"
)

type fileRequest struct {
	scope
	Path string
	Mode *uint32
	// Extended attributes that a write gives the file.
	Attributes map[string]string
	// Whether entries are to have their detail.
	Detail bool
}

type readRequest struct {
	fileRequest
	// A negative start counts from the end.
	Start  int64
	Length *int64
}

type fileHeader struct {
	SizeBytes int64 `json:"sizeBytes"`
}

func readFile(st *stream, request readRequest) error {
	return request.act(func(a actor) error {
		// Without O_NONBLOCK, opening a FIFO would wait for a writer.
		file, err := os.OpenFile(a.path(request.Path), os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		if err := requireRegular(file.Name(), info); err != nil {
			return err
		}
		if err := st.queueMessage(fileHeader{info.Size()}); err != nil {
			return err
		}
		var content io.Reader = struct{ io.Reader }{file}
		if request.Start < 0 {
			request.Start = max(0, info.Size()+request.Start)
		}
		if request.Length != nil {
			// No further than the size that was just announced, even if the file grows.
			content = io.NewSectionReader(file, request.Start, max(0, min(*request.Length, info.Size()-request.Start)))
		}
		_, err = io.CopyBuffer(st, content, make([]byte, maxPayloadBytes))
		return err
	})
}

func requireRegular(path string, info fs.FileInfo) error {
	if info.IsDir() {
		return &fs.PathError{Op: "open", Path: path, Err: syscall.EISDIR}
	}
	if !info.Mode().IsRegular() {
		return faultf("EINVAL", "%s is a device, socket or pipe, not a file. Use a command for it", path)
	}
	return nil
}
