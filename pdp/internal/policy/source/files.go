// Package source reads a policy's files, and parses them into rules and data. Each problem has its file and line.
package source

import (
	"path"
	"strings"
)

// Files is a policy's files by their slash-separated paths: what the ledger stores, and what push
// and pull carry.
type Files map[string][]byte

// fileKind is what a file's name makes it.
type fileKind int

const (
	otherFile fileKind = iota
	rulesFile
	dataFile
	testFile
	bundleFile
)

func kindOf(name string) fileKind {
	if name == ".manifest" || name == ".signatures.json" {
		return bundleFile
	}
	extension := path.Ext(name)
	isTest := strings.HasSuffix(name, "_test"+extension)
	switch {
	case isHidden(name):
		return otherFile
	case isTest && (extension == ".rego" || extension == ".yaml" || extension == ".yml"):
		return testFile
	case extension == ".rego":
		return rulesFile
	case extension == ".json" || extension == ".yaml" || extension == ".yml":
		return dataFile
	default:
		return otherFile
	}
}

func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.Contains(name, "/.")
}
