package approval

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// filled gives a message in which every field is set at random, so a field that is added to it later is tested too.
func filled[M proto.Message](m M, random *rand.Rand) M {
	message := m.ProtoReflect()
	value := func(field protoreflect.FieldDescriptor, blank protoreflect.Value) protoreflect.Value {
		number := 1 + random.Int64()>>random.IntN(63)>>1
		switch field.Kind() {
		case protoreflect.MessageKind:
			filled(blank.Message().Interface(), random)
			return blank
		case protoreflect.StringKind:
			return protoreflect.ValueOf(strconv.Itoa(int(number)) + string(make([]byte, random.IntN(200))))
		case protoreflect.BoolKind:
			return protoreflect.ValueOf(true)
		case protoreflect.EnumKind:
			return protoreflect.ValueOfEnum(1)
		case protoreflect.Int32Kind:
			return protoreflect.ValueOf(int32(1 + number%1e9))
		default:
			return protoreflect.ValueOf(number)
		}
	}
	fields := message.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		if !field.IsList() {
			message.Set(field, value(field, message.NewField(field)))
			continue
		}
		list := message.Mutable(field).List()
		for range 1 + random.IntN(3) {
			list.Append(value(field, list.NewElement()))
		}
	}
	return m
}

func encoded(t *testing.T, m proto.Message) []byte {
	t.Helper()
	b, err := proto.Marshal(m)
	require.NoError(t, err)
	return b
}

func TestSessionRecord_IsStoredAsItsMessageIs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	messages := []*ledgerv2.Session{
		{},
		{PreviousEntry: proto.Int64(0), Time: -1},
		{Values: []*ledgerv2.SessionValue{
			{Json: "null", ByPermit: &ledgerv2.Lifetime{UntilIdle: true}},
			{Json: "1", BySuccess: &ledgerv2.Lifetime{Until: 1}},
		}},
	}
	for range 100 {
		messages = append(messages, filled(&ledgerv2.Session{}, random))
	}
	for _, message := range messages {
		record, err := ParseSessionRecord(encoded(t, message))
		require.NoError(t, err)
		assert.Equal(t, encoded(t, message), record.Append([]byte{}))
	}
}

func TestParseSessionRecord_ReadsEachFieldAsItself(t *testing.T) {
	record, err := ParseSessionRecord(encoded(t, &ledgerv2.Session{
		Time: 1, Restored: 2, PreviousEntry: proto.Int64(3),
		Values: []*ledgerv2.SessionValue{{
			Json: `"a"`, Entry: 4, Reservations: 5, ReservedUntil: 6,
			ByPermit: &ledgerv2.Lifetime{Until: 7}, BySuccess: &ledgerv2.Lifetime{UntilIdle: true},
		}},
	}))
	require.NoError(t, err)
	assert.Equal(t, &SessionRecord{time: 1, restored: 2, PreviousEntry: proto.Int64(3), values: []*sessionValue{{
		jsonValue: intern([]byte(`"a"`)), entry: 4, reservations: 5, reservedUntil: 6,
		byPermit: lifetime{until: 7}, bySuccess: lifetime{untilIdle: true},
	}}}, record)
}

func TestParseGrantInBrief_LeavesOutOnlyWhatNoUseNeeds(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 100 {
		grant := filled(&ledgerv2.Grant{}, random)
		shown := grant.GetShown()
		if i%2 == 0 {
			shown.Ending = nil
		}
		brief, err := ParseGrantInBrief(encoded(t, grant))
		require.NoError(t, err)

		shown.Runner, shown.Actor, shown.Requester, shown.Session = "", "", "", ""
		shown.Tools, shown.Requirement, shown.CreatedAt, shown.Uses = nil, nil, nil, 0
		for _, vote := range shown.GetVotes() {
			vote.Time, vote.Grant = nil, nil
		}
		if shown.GetEnding() != nil {
			shown.Ending = &assentv1.Ending{}
		}
		assert.True(t, proto.Equal(grant, brief), "want %v, not %v", grant, brief)
	}
}

func TestWire_ARecordThatIsCutShort_IsRefusedAsItsMessageIs(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	session, grant := encoded(t, filled(&ledgerv2.Session{}, random)), encoded(t, filled(&ledgerv2.Grant{}, random))
	for n := range session {
		_, err := ParseSessionRecord(session[:n])
		assert.Equal(t, proto.Unmarshal(session[:n], &ledgerv2.Session{}) != nil, err != nil, "at %d bytes", n)
	}
	for n := range grant {
		_, err := ParseGrantInBrief(grant[:n])
		assert.Equal(t, proto.Unmarshal(grant[:n], &ledgerv2.Grant{}) != nil, err != nil, "at %d bytes", n)
	}
}
