package approval

import (
	"cmp"

	"google.golang.org/protobuf/encoding/protowire"
)

// Sessions and grants are read at each call that uses them, and the generated code would take several times as long
// over that. So their fields are read by number. Tests hold those numbers to the messages' definitions.

// wireReader reads the fields of encoded messages, and keeps the first error.
type wireReader struct{ err error }

// next takes the first field from a message. After an error, it takes the whole message and gives no field.
func (w *wireReader) next(message *[]byte) (field protowire.Number, number int64, bytes []byte) {
	field, kind, n := protowire.ConsumeTag(*message)
	if n >= 0 {
		*message = (*message)[n:]
		switch kind {
		case protowire.VarintType:
			var varint uint64
			varint, n = protowire.ConsumeVarint(*message)
			number = int64(varint)
		case protowire.BytesType:
			bytes, n = protowire.ConsumeBytes(*message)
		default:
			n = protowire.ConsumeFieldValue(field, kind, *message)
		}
	}
	if n < 0 {
		w.err, *message = cmp.Or(w.err, protowire.ParseError(n)), nil
		return 0, 0, nil
	}
	*message = (*message)[n:]
	return field, number, bytes
}

func appendNumber(b []byte, field protowire.Number, n int64) []byte {
	if n == 0 {
		return b
	}
	return protowire.AppendVarint(protowire.AppendTag(b, field, protowire.VarintType), uint64(n))
}
