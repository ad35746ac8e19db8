// Assent decides whether an AI agent's tool call may run. This is its server and its command line.
package main

import "github.com/assent-pdp/assent/pdp/cli"

func main() { cli.Main() }
