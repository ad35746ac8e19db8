//go:build full

package sdk

import (
	"context"
	"encoding/json"
	"os/exec"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/client"
)

// BenchmarkGuardedCall times calls that policy allows, one at a time: the state, Verify, an effect
// that does nothing, and Report. Each makes two durable commits.
func BenchmarkGuardedCall(b *testing.B) {
	s := setStage(b, "--policies", "testdata/policy")
	b.Run("Go", func(b *testing.B) {
		call := client.Call{
			Actor:    client.Actor{ID: "agent-a"},
			Tool:     "echo",
			Resource: "invoice-42",
			Args:     map[string]int{"amount": 40},
		}
		read := func(context.Context) (client.State, error) {
			return client.State{Facts: map[string]string{"status": "paid"}}, nil
		}
		var micros []float64
		for b.Loop() {
			start := time.Now()
			_, err := s.runner.Run(b.Context(), call, read, func(context.Context, *client.Permit) error { return nil })
			micros = append(micros, float64(time.Since(start).Microseconds()))
			require.NoError(b, err)
		}
		summarise(b, micros)
	})
	b.Run("Python", func(b *testing.B) { measure(b, s.python(b, "bench.py", "blocking")) })
	b.Run("PythonAsyncio", func(b *testing.B) { measure(b, s.python(b, "bench.py", "asyncio")) })
	b.Run("TypeScript", func(b *testing.B) { measure(b, s.node(b, "bench.js")) })
}

// measure runs a program that makes b.N calls and prints the microseconds of each.
func measure(b *testing.B, cmd *exec.Cmd) {
	cmd.Args = append(cmd.Args, strconv.Itoa(b.N))
	var micros []float64
	require.NoError(b, json.Unmarshal([]byte(output(b, cmd)), &micros))
	summarise(b, micros)
}

func summarise(b *testing.B, micros []float64) {
	slices.Sort(micros)
	b.ReportMetric(0, "ns/op") // it would count the program's start
	b.ReportMetric(micros[len(micros)/2], "p50-µs")
	b.ReportMetric(micros[len(micros)*99/100], "p99-µs")
}
