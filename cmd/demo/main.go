// Demo tells Assent's stories against a real server. Name stories to hear only those: go run ./cmd/demo reminder
package main

import "github.com/assent-pdp/assent/pdp/cli"

func main() { cli.Demo() }
