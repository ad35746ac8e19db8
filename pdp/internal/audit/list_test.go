package audit_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/audit"
)

// readOn reads to the end of the log from a cursor, which it moves on.
func (g *fixture) readOn(cursor *audit.Cursor) (events []*assentv1.Event, warnings []string) {
	listing := audit.Listing{
		Server: g.auditor, Request: &assentv1.ListEventsRequest{PageSize: 7},
		Warn: func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) },
	}
	listing.Resume(cursor)
	for more := true; more; {
		page, err := listing.Next(g.t.Context())
		require.NoError(g.t, err)
		events, more = append(events, page.GetEvents()...), page.GetMore()
		*cursor = listing.CursorAt(page.GetNextIndex())
	}
	return events, warnings
}

func TestListing_AfterRestores_GoesOnFromWhereTheLogsPart(t *testing.T) {
	g := start(t, 20)
	var early, late audit.Cursor
	g.readOn(&early)
	g.decide(2)
	restored := g.restoredFrom(func() { g.decide(8) })
	g.readOn(&late)
	require.EqualValues(t, 30, late.NextIndex)
	restored.decide(20)
	twice := restored.restoredFrom(func() {})

	events, warnings := twice.readOn(&late)
	assert.EqualValues(t, 22, events[0].GetIndex())
	assert.NotNil(t, events[0].GetRestored())
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "Going on from entry #22")

	events, _ = twice.readOn(&early)
	assert.EqualValues(t, 20, events[0].GetIndex(), "a reader who had not got as far as the restore")

	events, _ = g.restoredFrom(func() {}).readOn(&late)
	assert.EqualValues(t, 22, events[0].GetIndex(), "a later backup brings back what the first restore dropped")
}

func TestListing_PrunedPastTheCursor_SaysSoOnce(t *testing.T) {
	g := start(t, 20)
	var cursor audit.Cursor
	g.readOn(&cursor)
	g.decide(30)
	g.pruneAll()
	_, warnings := g.readOn(&cursor)
	assert.Equal(t, []string{"Entries #20 to #49 were pruned before they were read."}, warnings)

	g.pruneAll()
	_, warnings = g.readOn(&cursor)
	assert.Empty(t, warnings)
}

func TestListing_CursorOfAnotherLog_IsRefused(t *testing.T) {
	var cursor audit.Cursor
	start(t, 10).readOn(&cursor)
	listing := audit.Listing{Server: start(t, 10).auditor, Request: &assentv1.ListEventsRequest{}}
	listing.Resume(&cursor)
	_, err := listing.Next(t.Context())
	assert.ErrorContains(t, err, "use another cursor file")
}

func TestReadCursor_NotACursor_IsRefused(t *testing.T) {
	file := filepath.Join(t.TempDir(), "cursor")
	for _, text := range []string{"", "42", "{}", `{"next_index":4}`, `{"origins":[{"name":"a"}]}`, `{"next_ind`} {
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		_, err := audit.ReadCursor(file)
		assert.ErrorContains(t, err, file, text)
	}
}
