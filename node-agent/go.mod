module kilnbox

go 1.24

require (
	github.com/bmatcuk/doublestar/v4 v4.10.7
	github.com/pkg/sftp v1.13.10
)

require (
	github.com/kr/fs v0.1.0 // indirect
	golang.org/x/crypto v0.41.0 // indirect
	golang.org/x/sys v0.35.0 // indirect
)
