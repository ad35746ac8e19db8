package server

import (
	"os"
	"runtime/debug"
)

// ballast counts toward the heap size that the GC sees. It is never touched, so it takes no real memory.
var ballast [][]byte

// TuneGC lets garbage grow to 28 MiB plus a quarter of the live heap. Under Go's default, a small heap is
// collected hundreds of times a second, and an overloaded one doubles. Call it only in a process that is nothing
// but a server.
func TuneGC() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return // the operator's setting wins
	}
	debug.SetGCPercent(-1)
	defer debug.SetGCPercent(25)
	for range 56 { // in pieces, because Go zeroes a whole allocation if any of its pages was used before
		ballast = append(ballast, make([]byte, 2<<20))
	}
}
