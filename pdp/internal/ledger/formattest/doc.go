// Package formattest tests that a ledger written by an earlier release still opens with nothing lost.
//
// Each folder in testdata holds a ledger of one stored format, with a key used nowhere else. To write the current
// format's folder:
//
//	go test ./pdp/internal/ledger/formattest -update
//
// Once a release has a format, its folder must never be written again.
package formattest
