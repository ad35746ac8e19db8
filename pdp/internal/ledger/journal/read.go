package journal

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

// layer is rows that lie over a table. Layers are listed newest first and read before the table,
// since a row leaves memory only once the table has it.
type layer struct {
	lock *sync.RWMutex
	rows *rows
}

func get(
	ctx context.Context, base ledger.Reader, table ledger.Table, keys []string, layers []layer,
) (found []ledger.Row, _ error) {
	keys = slices.Clone(keys)
	for _, l := range layers {
		l.lock.RLock()
		keys = slices.DeleteFunc(keys, func(key string) bool {
			record, has := l.rows.Get(key)
			if record != nil {
				found = append(found, ledger.Row{Key: key, Record: record})
			}
			return has
		})
		l.lock.RUnlock()
	}
	if len(keys) == 0 {
		return found, nil
	}
	stored, err := base.Get(ctx, table, keys)
	return append(stored, found...), err
}

func scan(
	ctx context.Context, base ledger.Reader, table ledger.Table, from, to string, limit int, layers []layer,
) ([]ledger.Row, error) {
	if len(layers) == 0 {
		return base.Scan(ctx, table, from, to, limit)
	}
	// Each deletion may hide a row below, so read one more for each.
	var over []ledger.Row
	deletions := 0
	l := layers[0]
	l.lock.RLock()
	l.rows.Ascend(from, func(key string, record []byte) bool {
		if key >= to || len(over)-deletions == limit {
			return false
		}
		if over = append(over, ledger.Row{Key: key, Record: record}); record == nil {
			deletions++
		}
		return true
	})
	l.lock.RUnlock()
	under, err := scan(ctx, base, table, from, to, limit+deletions, layers[1:])
	if err != nil {
		return nil, err
	}

	merged := append(over, under...)
	slices.SortStableFunc(merged, func(a, b ledger.Row) int { return strings.Compare(a.Key, b.Key) })
	merged = slices.CompactFunc(merged, func(a, b ledger.Row) bool { return a.Key == b.Key })
	merged = slices.DeleteFunc(merged, func(row ledger.Row) bool { return row.Record == nil })
	return merged[:min(len(merged), limit)], nil
}
