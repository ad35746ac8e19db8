package ledger

import (
	"context"

	"google.golang.org/protobuf/types/known/wrapperspb"
)

// Setting reads a committed value of Tx.Settings, or gives nil.
func (l *Ledger) Setting(ctx context.Context, name string) (value []byte, _ error) {
	err := readWithTail(ctx, l.store, func(v *view) error {
		stored, err := lookUp[wrapperspb.BytesValue](v, hashed(kindSetting)(name))
		value = stored.GetValue()
		return err
	})
	return value, err
}
