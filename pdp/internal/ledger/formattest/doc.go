// Package formattest tests that a ledger which was written before still opens whole.
//
// Each folder in testdata holds a ledger of one stored format, with a key that protects nothing else.
// This writes the present format's:
//
//	go test ./pdp/internal/ledger/formattest -update
//
// Once a release has a format, its folder must never be written again.
package formattest
