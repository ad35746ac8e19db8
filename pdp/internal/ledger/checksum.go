package ledger

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"google.golang.org/protobuf/proto"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
)

// ErrDamaged says that something stored is not as it was written.
var ErrDamaged = errors.New("the ledger is damaged")

func damagedLog(format string, args ...any) error {
	return fmt.Errorf("%w: %s; restore a backup with `assent ledger restore`", ErrDamaged, fmt.Sprintf(format, args...))
}

func damagedIndex(format string, args ...any) error {
	return fmt.Errorf("%w: %s; repair it with `assent ledger check --rebuild`", ErrDamaged,
		fmt.Sprintf(format, args...))
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum covers a value's key too, so that a value which has moved is noticed.
func checksum(key string, value []byte) uint32 {
	return crc32.Update(crc32.Checksum([]byte(key), castagnoli), castagnoli, value)
}

// withChecksum may append to value.
func withChecksum(key string, value []byte) []byte {
	return binary.BigEndian.AppendUint32(value, checksum(key, value))
}

func withoutChecksum(key string, stored []byte) (value []byte, intact bool) {
	end := len(stored) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(stored[end:]) != checksum(key, stored[:end]) {
		return nil, false
	}
	return stored[:end], true
}

// scanRows reads the first rows in [from, to), and takes off their checksums.
func scanRows(ctx context.Context, store Reader, table Table, from, to string, limit int) ([]Row, error) {
	rows, err := store.Scan(ctx, table, from, to, limit)
	if err != nil {
		return nil, unavailable(err)
	}
	for i, row := range rows {
		var intact bool
		if rows[i].Value, intact = withoutChecksum(row.Key, row.Value); !intact {
			return nil, damagedIndex("a row of %s fails its checksum", table)
		}
	}
	return rows, nil
}

// scanAllRows passes the rows in [from, to) to use, some at a time.
func scanAllRows(ctx context.Context, store Reader, table Table, from, to string, use func([]Row) error) error {
	const atOnce = 1024
	for {
		rows, err := scanRows(ctx, store, table, from, to, atOnce)
		if err != nil || len(rows) == 0 {
			return err
		}
		if err := use(rows); err != nil || len(rows) < atOnce {
			return err
		}
		from = rows[len(rows)-1].Key + "\x00"
	}
}

// readRow gives nil if there is no such row.
func readRow(ctx context.Context, store Reader, table Table, key string) ([]byte, error) {
	rows, err := scanRows(ctx, store, table, key, key+"\x00", 1)
	if len(rows) == 0 {
		return nil, err
	}
	return rows[0].Value, nil
}

// newRow adds the checksum. A nil value stays nil, and deletes.
func newRow(key string, value []byte) Row {
	if value == nil {
		return Row{Key: key}
	}
	return Row{Key: key, Value: withChecksum(key, value[:len(value):len(value)])}
}

// message is a pointer to a protobuf message of type R.
type message[R any] interface {
	*R
	proto.Message
}

func decode[R any, M message[R]](b []byte) (*R, error) {
	record := new(R)
	if err := (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(b, M(record)); err != nil {
		return nil, damagedLog("a stored %T cannot be read: %v", record, err)
	}
	return record, nil
}

func encodeHead(head *ledgerv2.Head) ([]byte, error) {
	b, err := proto.Marshal(head)
	return withChecksum("head", b), err
}

// decodeHead takes no bytes as the head of a new ledger.
func decodeHead(stored []byte) (*ledgerv2.Head, error) {
	b, intact := withoutChecksum("head", stored)
	if !intact && len(stored) > 0 {
		return nil, damagedLog("its head fails its checksum")
	}
	return decode[ledgerv2.Head](b)
}

// ReadHead reads a store's committed head.
func ReadHead(ctx context.Context, store Reader) (*ledgerv2.Head, error) {
	stored, _, err := store.Head(ctx)
	if err != nil {
		return nil, unavailable(err)
	}
	return decodeHead(stored)
}
