package main

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"sync"
)

const maxRememberedReplacements = 256

type replaceRequest struct {
	fileRequest
	// A repeat with this id and fingerprint replaces nothing more.
	ID, Fingerprint  string
	OldText, NewText string
	All              bool
	MaxBytes         int64
}

type replacement struct {
	id, fingerprint string
	Count           int `json:"count"`
}

// replacements are made one at a time, so that two edits of a file both hold.
var replacements struct {
	sync.Mutex
	recent []replacement
}

func (a *agent) replaceInFile(st *stream, request replaceRequest) error {
	replacements.Lock()
	defer replacements.Unlock()
	if at := slices.IndexFunc(replacements.recent, func(r replacement) bool { return r.id == request.ID }); at >= 0 {
		if replacements.recent[at].fingerprint != request.Fingerprint {
			return faultf("idempotency_mismatch", "This Idempotency-Key was used for another request. Use a new key for each.")
		}
		return st.queueMessage(replacements.recent[at])
	}
	options := writeOptions{sync: !a.vmmWaitsForRoom}
	return request.act(func(a actor) error {
		path, info, err := findTarget(a.path(request.Path))
		if err != nil {
			return err
		}
		if info != nil && info.Size() > request.MaxBytes {
			return faultf("EFBIG", "%s has over %d bytes. Edit it with a command", path, request.MaxBytes)
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		content, count, err := request.applyTo(content)
		if err != nil {
			return err
		}
		if err := writeInPlace(path, bytes.NewReader(content), int64(len(content)), options); err != nil {
			return aboutFile(path, err)
		}
		done := replacement{request.ID, request.Fingerprint, count}
		replacements.recent = append(replacements.recent[max(0, len(replacements.recent)-maxRememberedReplacements+1):], done)
		return st.queueMessage(done)
	})
}

// applyTo leaves every other byte as it was, whatever the file's encoding.
func (r replaceRequest) applyTo(content []byte) ([]byte, int, error) {
	if bytes.HasPrefix(content, []byte{0xff, 0xfe}) || bytes.HasPrefix(content, []byte{0xfe, 0xff}) {
		return nil, 0, faultf("invalid_request", "The file is in UTF-16. Convert it to UTF-8 first.")
	}
	// People and models write plain line ends, whatever the file has.
	if count := bytes.Count(content, []byte("\r\n")); count > 0 && count == bytes.Count(content, []byte("\n")) {
		asInFile := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
		r.OldText, r.NewText = asInFile.Replace(r.OldText), asInFile.Replace(r.NewText)
	}
	count := bytes.Count(content, []byte(r.OldText))
	switch {
	case count == 0:
		return nil, 0, faultf("invalid_request", "oldText isn't in the file. Read the file, and copy the text exactly.")
	case count > 1 && !r.All:
		return nil, 0, faultf("invalid_request", "oldText is in the file %d times. Give more of what is around it, or set replaceAll.", count)
	case int64(len(content))+int64(count)*int64(len(r.NewText)-len(r.OldText)) > r.MaxBytes:
		return nil, 0, faultf("EFBIG", "The file would have over %d bytes. Edit it with a command", r.MaxBytes)
	}
	return bytes.ReplaceAll(content, []byte(r.OldText), []byte(r.NewText)), count, nil
}
