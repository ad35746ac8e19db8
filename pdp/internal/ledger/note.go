package ledger

import (
	"context"

	"google.golang.org/protobuf/types/known/wrapperspb"
)

// Note reads a committed value of Tx.Notes, or gives nil.
func (l *Ledger) Note(ctx context.Context, key string) ([]byte, error) {
	note, err := read[wrapperspb.BytesValue](ctx, l.store, Notes, key)
	return note.GetValue(), err
}

// ScanNotes reads the first committed values of Tx.Notes whose keys are in [from, to).
func (l *Ledger) ScanNotes(ctx context.Context, from, to string, limit int) ([]Row, error) {
	rows, err := l.store.Scan(ctx, Notes, from, to, limit)
	if err != nil {
		return nil, unavailable(err)
	}
	for i, row := range rows {
		note, err := decode[wrapperspb.BytesValue](row.Record)
		if err != nil {
			return nil, err
		}
		rows[i].Record = note.GetValue()
	}
	return rows, nil
}
