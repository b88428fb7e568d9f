package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
)

type trustRequest struct {
	Certificate string
	// A file for the certificate alone, and the system's bundle, to which it is added.
	Own, Bundle string
}

// trust is safe to repeat.
func trust(_ *stream, request trustRequest) error {
	certificate := []byte(request.Certificate)
	bundle, _ := os.ReadFile(request.Bundle)
	if !bytes.Contains(bundle, certificate) {
		bundle = append(append(bundle, '\n'), certificate...)
	}
	write := func(path string, text []byte) error {
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, text, 0o644))
	}
	return errors.Join(write(request.Own, certificate), write(request.Bundle, bundle))
}
