package audit_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/assent-pdp/assent/pdp/internal/audit"
)

// edit changes an entry's line, and writes it again in another spelling, as jq would.
func edit(t *testing.T, lines []string, index int, change func(map[string]any)) []string {
	var fields map[string]any
	require.NoError(t, json.Unmarshal([]byte(lines[index+1]), &fields))
	change(fields)
	text, err := json.Marshal(fields)
	require.NoError(t, err)
	return slices.Replace(slices.Clone(lines), index+1, index+2, string(text)+"\n")
}

func otherAmount(payload []byte) []byte {
	return bytes.ReplaceAll(payload, []byte(":17}"), []byte(":99}"))
}

func alterPayload(fields map[string]any) {
	payload, _ := base64.StdEncoding.DecodeString(fields["payload"].(string))
	fields["payload"] = otherAmount(payload)
}

func alterAndRehash(fields map[string]any) {
	alterPayload(fields)
	hash := sha256.Sum256(fields["payload"].([]byte))
	fields["payload_hash"] = hash[:]
}

func TestVerifyExport_Tampered_NamesThePlace(t *testing.T) {
	g := start(t, 20)
	lines := g.export()
	sound(t, g.verifyExport(lines))
	replaced := func(index int, old, with string) []string {
		require.Contains(t, lines[index+1], old)
		return slices.Replace(slices.Clone(lines), index+1, index+2, strings.Replace(lines[index+1], old, with, 1))
	}
	for name, c := range map[string]struct {
		lines       []string
		kind        audit.Kind
		index, line int64
	}{
		"payload altered":              {edit(t, lines, 9, alterPayload), audit.Altered, 9, 11},
		"payload altered and rehashed": {edit(t, lines, 10, alterAndRehash), audit.Altered, 10, 12},
		"the same, ending a subtree":   {edit(t, lines, 15, alterAndRehash), audit.Altered, 15, 17},
		"the same, last":               {edit(t, lines, 19, alterAndRehash), audit.Altered, 19, 21},
		"time altered": {
			edit(t, lines, 8, func(f map[string]any) { f["time_micros"] = 1 }), audit.Altered, 8, 10,
		},
		"hash cut short": {
			edit(t, lines, 8, func(f map[string]any) { f["payload_hash"] = "AAAA" }), audit.Altered, 8, 10,
		},
		"removed": {slices.Concat(lines[:10], lines[11:]), audit.Missing, 9, 11},
		"reordered": {
			slices.Concat(lines[:10], lines[11:12], lines[10:11], lines[12:]), audit.Missing, 9, 11,
		},
		"duplicated": {slices.Concat(lines[:11], lines[10:]), audit.Repeated, 9, 12},
		"appended": {
			slices.Concat(lines, replaced(19, `"index":19`, `"index":20`)[20:]), audit.Appended, 20, 22,
		},
		"event altered":          {replaced(9, "DECISION_ALLOW", "DECISION_DENY"), audit.WrongEvent, 9, 11},
		"event spelt to hide it": {replaced(9, "args_json", "argsJson"), audit.WrongEvent, 9, 11},
		"event removed": {
			edit(t, lines, 9, func(f map[string]any) { delete(f, "event") }), audit.WrongEvent, 9, 11,
		},
		"event given twice": {replaced(9, `"event":`, `"event":{},"event":`), audit.Unreadable, 9, 11},
		"member added": {
			edit(t, lines, 9, func(f map[string]any) { f["approved"] = true }), audit.Unreadable, 9, 11,
		},
		"cut off between lines":        {lines[:15], audit.CutOff, 14, 0},
		"cut off within a line":        {slices.Concat(lines[:15], []string{lines[15][:100]}), audit.CutOff, 14, 16},
		"checkpoint made to fit a cut": {replaced(-1, `\n20\n`, `\n14\n`)[:15], audit.Unsigned, 0, 1},
		"erased with no prune": {edit(t, lines, 9, func(f map[string]any) {
			event := f["event"].(map[string]any)
			f["event"], f["payload"] = map[string]any{"index": event["index"], "time": event["time"]}, nil
		}), audit.Erased, 9, 0},
	} {
		t.Run(name, func(t *testing.T) {
			report := g.verifyExport(c.lines)
			faulty(t, c.kind, c.index, report)
			assert.Equal(t, c.line, report.Fault.Line)
		})
	}
}

func TestVerifyExport_SavedAgainByOtherPrograms_StillVerifies(t *testing.T) {
	g := start(t, 10)
	earlier := g.checkpoint().GetCheckpoint()
	lines := g.export()
	for index := range 10 {
		lines = edit(t, lines, index, func(map[string]any) {})
	}
	windows := strings.ReplaceAll(strings.Join(lines, ""), "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	require.NoError(t, err)
	g.options.Earlier = strings.TrimSpace(strings.ReplaceAll(earlier, "\n", " \r\n"))
	for _, text := range []string{windows + "\r\n", "\uFEFF" + strings.TrimSpace(windows), wide} {
		sound(t, g.verifyExport([]string{text}))
	}
}

func TestVerifyExport_NotAnExport_IsAnErrorAndNoPass(t *testing.T) {
	g := start(t, 10)
	for _, text := range []string{"", "\n", "hello", "{}", strings.Join(g.export()[1:], "")} {
		_, err := audit.VerifyExport(t.Context(), strings.NewReader(text), g.options)
		assert.ErrorContains(t, err, "does not begin with a checkpoint")
	}
}

func TestVerify_LogOfAnotherKey_PassesOnlyOnTrust_AndSaysSo(t *testing.T) {
	g, forged := start(t, 10), start(t, 10)
	forged.options = g.options
	faulty(t, audit.Unsigned, 0, forged.verifyBoth()...)
	forged.options.Key = nil
	for _, report := range forged.verifyBoth() {
		assert.True(t, report.Verified && report.KeyOnTrust)
	}
	g.options.Earlier = forged.checkpoint().GetCheckpoint()
	_, err := audit.VerifyServer(t.Context(), g.auditor, g.options)
	assert.ErrorContains(t, err, "the earlier checkpoint: it is signed by another key")
}

func BenchmarkLog(b *testing.B) {
	const size = 20_000
	g := start(b, size)
	export := strings.Join(g.export(), "")
	for _, c := range []struct {
		name string
		run  func() (*audit.Report, error)
	}{
		{"Export", func() (*audit.Report, error) { return audit.Export(b.Context(), g.auditor, io.Discard, nil) }},
		{"VerifyServer", func() (*audit.Report, error) {
			return audit.VerifyServer(b.Context(), g.auditor, g.options)
		}},
		{"VerifyExport", func() (*audit.Report, error) {
			return audit.VerifyExport(b.Context(), strings.NewReader(export), g.options)
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				report, err := c.run()
				require.NoError(b, err)
				sound(b, report)
			}
			b.ReportMetric(float64(size*b.N)/b.Elapsed().Seconds(), "entries/s")
			b.ReportMetric(float64(len(export))/size, "bytes/line")
		})
	}
}

func TestVerifyExport_FromTheFirstRelease_StillVerifies(t *testing.T) {
	export, err := os.Open("testdata/format1.jsonl")
	require.NoError(t, err)
	defer export.Close()
	report, err := audit.VerifyExport(t.Context(), export, audit.Options{})
	require.NoError(t, err)
	sound(t, report)
	assert.Positive(t, report.Erased)
}
