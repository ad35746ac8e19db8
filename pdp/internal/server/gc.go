package server

import (
	"os"
	"runtime/debug"
)

// floor is counted by the collector, but never touched, so it takes no memory.
var floor [][]byte

// TuneGC lets garbage grow to 28 MiB and a quarter of what is in use. By Go's own rule, as much
// as is in use, a small heap is collected hundreds of times a second and an overloaded one doubles.
// It is for a process that is only a server.
func TuneGC() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return // the operator's rule holds
	}
	debug.SetGCPercent(-1)
	defer debug.SetGCPercent(25)
	for range 56 { // in pieces, because one that lies on any used page is cleared whole
		floor = append(floor, make([]byte, 2<<20))
	}
}
