//go:build !linux

package watch

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"time"
)

const lsofTimeout = 5 * time.Second

// openForWriting gives one of paths that some process has open for writing, or "". It asks lsof, which macOS has,
// and which sees this user's processes.
func openForWriting(paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	program, err := exec.LookPath("lsof")
	if err != nil {
		program = "/usr/sbin/lsof" // a service's PATH may lack that folder
	}
	ctx, cancel := context.WithTimeout(context.Background(), lsofTimeout)
	defer cancel()
	// Its status is 1 unless every file is open. Each line is a field: "a" for the access mode, then "n" for the name.
	output, _ := exec.CommandContext(ctx, program, append([]string{"-w", "-F", "an", "--"}, paths...)...).Output()
	writing := false
	for line := range strings.SplitSeq(string(output), "\n") {
		if mode, ok := strings.CutPrefix(line, "a"); ok {
			writing = mode == "w" || mode == "u"
		} else if name, ok := strings.CutPrefix(line, "n"); ok && writing {
			return asGiven(name, paths)
		}
	}
	return ""
}

// asGiven finds the path that leads to a file which lsof has named.
func asGiven(name string, paths []string) string {
	named, _ := os.Stat(name)
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, named) {
			return path
		}
	}
	return name
}

// Only Linux reports that a writer has closed a file.

func trackWrites(string, bool) {}

func readWrites() {}
