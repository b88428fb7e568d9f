package main

import (
	"io"
	"os"

	"github.com/pkg/sftp"
)

// sftpMode is run as any other command is, and so as its user. An image then needs no SFTP server of its own.
const sftpMode = "sftp"

func serveSFTP() error {
	server, err := sftp.NewServer(struct {
		io.Reader
		io.WriteCloser
	}{os.Stdin, os.Stdout}, sftp.WithAllocator())
	if err != nil {
		return err
	}
	if err := server.Serve(); err != io.EOF {
		return err
	}
	return nil
}
