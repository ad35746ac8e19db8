//go:build full

package fault

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/pdptest"
	"github.com/assent-pdp/assent/test/process"
)

const ledgerSource = "pdp/internal/ledger/"

// The released server spends little of its time on its index, so few kills meet that work. This one does little else.
func TestIndex_WrittenAndMergedAllTheTime_SurvivesKills(t *testing.T) {
	const tailEntries = 32
	program, err := process.Variant(t.TempDir(),
		process.Change{
			File:    ledgerSource + "append.go",
			Was:     "tailEntries = 4096",
			Becomes: fmt.Sprint("tailEntries = ", tailEntries),
		},
		process.Change{File: ledgerSource + "merge.go", Was: "pagesPerStep = 128", Becomes: "pagesPerStep = 2"},
		process.Change{File: ledgerSource + "sweep.go", Was: "pollEvery = 250", Becomes: "pollEvery = 5"},
	)
	require.NoError(t, err)
	c := startCluster(t, 1, "", process.Config{Program: program})
	requireNone(t, runWithFaults(t, c, *kills, nil))
	runs := pdptest.IndexRuns(t, c.replicas[0].DataDir, "")
	t.Logf("the index has runs of %v entries", runs)
	require.Greater(t, slices.Max(runs), int64(10*tailEntries), "the index was hardly merged")
}

// shiftedClocks adds the two durations in a file to the wall clock and the uptime.
const shiftedClocks = `package ledger

import (
	"fmt"
	"os"
	"time"
)

func shifts() (wall, up time.Duration) {
	text, _ := os.ReadFile(os.Getenv("CLOCK_FILE"))
	fmt.Sscan(string(text), &wall, &up)
	return wall, up
}

func shiftedClock() time.Time { wall, _ := shifts(); return time.Now().Round(0).Add(wall) }

func shiftedUptime() time.Duration { _, up := shifts(); return uptime() + up }
`

type clocks struct {
	t            *testing.T
	file         string
	wall, uptime time.Duration
}

func (c *clocks) jump(by time.Duration) {
	c.wall += by
	require.NoError(c.t, os.WriteFile(c.file+".new", fmt.Appendf(nil, "%d %d", c.wall, c.uptime), 0o600))
	require.NoError(c.t, os.Rename(c.file+".new", c.file))
}

func (c *clocks) pass(d time.Duration) {
	c.uptime += d
	c.jump(d)
}

func TestClock_Jumps_DurationsStillElapse(t *testing.T) {
	program, err := process.Variant(t.TempDir(),
		process.Change{File: ledgerSource + "shifted.go", Becomes: shiftedClocks},
		process.Change{
			File: ledgerSource + "ledger.go", Was: "c.Clock = time.Now",
			Becomes: "c.Clock, c.Uptime = shiftedClock, shiftedUptime",
		},
	)
	require.NoError(t, err)
	const year = 365 * 24 * time.Hour
	creditOf := func(number, amount int) *request { return &request{number: number, tool: credit, amount: amount} }
	early, late := refundOf(1), &request{number: 2, tool: refund, amount: 1}

	for name, by := range map[string]time.Duration{"ahead": year, "back": -year} {
		t.Run(name, func(t *testing.T) {
			clock := &clocks{t: t, file: filepath.Join(t.TempDir(), "clock")}
			c := startCluster(t, 1, "", process.Config{Program: program, Env: []string{"CLOCK_FILE=" + clock.file}})
			r := c.replicas[0]
			r.requireAnswer(allowed, creditOf(0, budgetMax))

			clock.jump(by)
			r.requireAnswer(needsReview, creditOf(3, 1))
			r.approve(early)
			r.approve(late)
			clock.jump(-by)
			r.requireAnswer(needsReview, creditOf(4, 2))
			c.kill(r)
			require.True(t, c.revive(r, patience))

			// An approval lasts 12 hours, and the window 24. A jump ahead may end an approval early.
			clock.pass(11 * time.Hour)
			if by > 0 {
				r.requireAnswer(allowed, early)
			}
			clock.pass(2 * time.Hour)
			r.requireAnswer(needsReview, late)
			r.requireAnswer(needsReview, creditOf(5, 3))
			clock.pass(12 * time.Hour)
			r.requireAnswer(allowed, creditOf(6, budgetMax))
			r.requireAnswer(alreadyUsed, creditOf(0, budgetMax))
			c.runLedger("check")
		})
	}
}
