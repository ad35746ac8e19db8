//go:build !unix

package shell

import "os"

var passedSignals = []os.Signal{os.Interrupt}

// terminalSent is always true here: a console sends Ctrl-C to each of its programs.
func terminalSent(os.Signal) bool { return true }
