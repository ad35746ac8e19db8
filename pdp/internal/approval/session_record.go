package approval

import "google.golang.org/protobuf/encoding/protowire"

// SessionRecord is a whole session, or a change to one. It is stored as the message assent.ledger.v2.Session.
type SessionRecord struct {
	// PreviousEntry is, in a stored change, the index of the entry that holds the record before.
	PreviousEntry *int64

	values         []*sessionValue
	time, restored int64
}

// These are the numbers of the fields of Session, SessionValue and Lifetime.
const (
	valuesField, timeField, restoredField, previousEntryField = 1, 2, 3, 4

	jsonField, entryField, byPermitField, bySuccessField = 1, 2, 3, 4
	reservationsField, reservedUntilField                = 5, 6

	untilField, untilIdleField = 1, 2
)

// Append encodes the record.
func (r *SessionRecord) Append(b []byte) []byte {
	for _, v := range r.values {
		rest := appendNumber(make([]byte, 0, 80), entryField, v.entry)
		rest = v.bySuccess.append(v.byPermit.append(rest, byPermitField), bySuccessField)
		rest = appendNumber(appendNumber(rest, reservationsField, v.reservations), reservedUntilField, v.reservedUntil)
		size := protowire.SizeTag(jsonField) + protowire.SizeBytes(len(v.json)) + len(rest)
		b = protowire.AppendVarint(protowire.AppendTag(b, valuesField, protowire.BytesType), uint64(size))
		b = append(protowire.AppendString(protowire.AppendTag(b, jsonField, protowire.BytesType), v.json), rest...)
	}
	b = appendNumber(appendNumber(b, timeField, r.time), restoredField, r.restored)
	if r.PreviousEntry != nil { // which may be 0
		b = protowire.AppendTag(b, previousEntryField, protowire.VarintType)
		b = protowire.AppendVarint(b, uint64(*r.PreviousEntry))
	}
	return b
}

func (l lifetime) append(b []byte, field protowire.Number) []byte {
	if !l.isSet() {
		return b
	}
	fields := appendNumber(make([]byte, 0, 16), untilField, l.until)
	fields = appendNumber(fields, untilIdleField, int64(protowire.EncodeBool(l.untilIdle)))
	return protowire.AppendBytes(protowire.AppendTag(b, field, protowire.BytesType), fields)
}

// ParseSessionRecord undoes Append.
func ParseSessionRecord(b []byte) (*SessionRecord, error) {
	r, wire := &SessionRecord{values: make([]*sessionValue, 0, 4)}, wireReader{}
	for len(b) > 0 {
		switch field, number, message := wire.next(&b); field {
		case valuesField:
			r.values = append(r.values, wire.value(message))
		case timeField:
			r.time = number
		case restoredField:
			r.restored = number
		case previousEntryField:
			r.PreviousEntry = new(number)
		}
	}
	return r, wire.err
}

func (w *wireReader) value(b []byte) *sessionValue {
	v := &sessionValue{}
	for len(b) > 0 {
		switch field, number, bytes := w.next(&b); field {
		case jsonField:
			v.jsonValue = intern(bytes)
		case entryField:
			v.entry = number
		case byPermitField:
			v.byPermit = w.lifetime(bytes)
		case bySuccessField:
			v.bySuccess = w.lifetime(bytes)
		case reservationsField:
			v.reservations = number
		case reservedUntilField:
			v.reservedUntil = number
		}
	}
	return v
}

func (w *wireReader) lifetime(b []byte) (l lifetime) {
	for len(b) > 0 {
		switch field, number, _ := w.next(&b); field {
		case untilField:
			l.until = number
		case untilIdleField:
			l.untilIdle = number != 0
		}
	}
	return l
}
