package main

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	searchDepth = 128
	// Of a longer line, only the start is searched.
	maxSearchedLineBytes = 1 << 20
	maxShownLineBytes    = 1000
	// A file with a NUL this early is not text.
	sniffedBytes = 8000
)

var (
	errSearchCut = errors.New("the search has reached a limit")
	// They are searched only if the search starts in them.
	kernelFolders = []string{"/proc", "/sys", "/dev"}
)

type searchRequest struct {
	fileRequest
	// Without a pattern, each file or folder that the glob matches is a result.
	Pattern, Glob       string
	IgnoreCase, Literal bool
	Limit               int
	TimeoutMs           int64
}

type searchItem struct {
	Entry     *fileEntry `json:"entry,omitempty"`
	Match     *lineMatch `json:"match,omitempty"`
	Truncated bool       `json:"truncated,omitempty"`
}

type lineMatch struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	Text string `json:"text"`
}

func searchFiles(st *stream, request searchRequest) error {
	deadline, found := time.Now().Add(time.Duration(request.TimeoutMs)*time.Millisecond), 0
	goOn := func() error {
		if time.Now().After(deadline) {
			return errSearchCut
		}
		return st.ctx.Err()
	}
	report := func(item searchItem) error {
		if found++; found > request.Limit {
			return errSearchCut
		}
		return st.queueMessage(item)
	}
	return request.act(func(a actor) error {
		err := request.run(a.folderPath(request.Path), goOn, report)
		if err == errSearchCut {
			return st.queueMessage(searchItem{Truncated: true})
		}
		return err
	})
}

func (r searchRequest) run(root string, goOn func() error, report func(searchItem) error) error {
	expression, err := r.compile()
	if err != nil {
		return err
	}
	info, err := os.Stat(root)
	if err != nil {
		return err
	}
	reader := bufio.NewReaderSize(nil, maxSearchedLineBytes)
	if expression != nil && info.Mode().IsRegular() {
		return searchFile(root, reader, expression, goOn, report)
	}
	return walk(root, searchDepth, nil, func(entry fileEntry) error {
		err := goOn()
		if err == nil && r.matches(strings.TrimPrefix(entry.Path, childPath(root, ""))) {
			if expression == nil {
				err = report(searchItem{Entry: &entry})
			} else if entry.Type == "file" {
				// A file that can't be read has no matches.
				if err = searchFile(entry.Path, reader, expression, goOn, report); errors.As(err, new(*os.PathError)) {
					err = nil
				}
			}
		}
		if err == nil && (filepath.Base(entry.Path) == ".git" || slices.Contains(kernelFolders, entry.Path)) {
			return filepath.SkipDir
		}
		return err
	}, func(error) error { return nil })
}

func (r searchRequest) compile() (*regexp.Regexp, error) {
	if !doublestar.ValidatePattern(r.Glob) {
		return nil, faultf("invalid_request", "The glob has a bracket or a brace that isn't closed. Close it, or put a backslash before it.")
	}
	if r.Pattern == "" {
		return nil, nil
	}
	pattern := r.Pattern
	if r.Literal {
		pattern = regexp.QuoteMeta(pattern)
	}
	if r.IgnoreCase {
		pattern = "(?i)" + pattern
	}
	expression, err := regexp.Compile(pattern)
	if err != nil {
		return nil, faultf("invalid_request", "The pattern isn't a regular expression in RE2's syntax: %.200v. To find it as it is, set literal.", err)
	}
	return expression, nil
}

// matches takes a glob with no slash for a name at any depth, as .gitignore and ripgrep do.
func (r searchRequest) matches(relative string) bool {
	if !strings.Contains(r.Glob, "/") {
		relative = filepath.Base(relative)
	}
	return r.Glob == "" || doublestar.MatchUnvalidated(strings.TrimPrefix(r.Glob, "./"), relative)
}

func searchFile(path string, reader *bufio.Reader, expression *regexp.Regexp, goOn func() error, report func(searchItem) error) error {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	reader.Reset(file)
	if start, _ := reader.Peek(sniffedBytes); bytes.IndexByte(start, 0) >= 0 {
		return nil
	} else if bytes.HasPrefix(start, []byte("\uFEFF")) {
		reader.Discard(len("\uFEFF"))
	}
	for number, midLine := 0, false; ; {
		line, goesOn, err := reader.ReadLine()
		if err == io.EOF {
			return nil
		}
		if err == nil && (midLine || number%256 == 0) {
			err = goOn()
		}
		if err == nil && !midLine {
			number++
			if at := expression.FindIndex(line); at != nil {
				err = report(searchItem{Match: &lineMatch{path, number, excerpt(line, at[0])}})
			}
		}
		if midLine = goesOn; err != nil {
			return err
		}
	}
}

// excerpt gives a long line from a little before its match.
func excerpt(line []byte, matchAt int) string {
	if len(line) <= maxShownLineBytes {
		return string(line)
	}
	line = line[max(0, min(matchAt-maxShownLineBytes/4, len(line)-maxShownLineBytes)):]
	return strings.ToValidUTF8(string(line[:maxShownLineBytes]), "")
}
