package ledger

import (
	"encoding/binary"
	"encoding/hex"
	"strings"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/mod/sumdb/tlog"
	"google.golang.org/protobuf/encoding/protowire"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
)

// The index is a sorted set of strings, called postings:
//
//	a record's key, or a trace's     the index of an entry that has it
//	kindTerm, a search term's hash   the index of the first entry of a group in which one matches
//	kindCharge, a budget's key       the charge's time, its entry's index, its place in that entry, its amount
//	kindTree, a level                a subtree's number at that level, and its hash
//
// Any two differ within their first maxBoundSize bytes.

const (
	indexSize    = 5
	maxBoundSize = 40

	// A search reads whole groups of entries, so a common term costs one posting for each group.
	groupLevel = 6
	groupSize  = 1 << groupLevel
)

// Most of the index would be the random bytes of ids. So in the postings of the kinds that every call writes, most of a
// key is left blank, and a lookup reads the entry to see whether it has the whole key.

// unusedBytes gives the two ranges of a name that are blank in a posting.
func unusedBytes(k kind) [4]int {
	const end = approval.KeySize
	switch k {
	case kindRequest: // its first half comes from its id alone
		return [4]int{4, end / 2, end/2 + 3, end}
	case kindPointer:
		return [4]int{6, end}
	case kindPermit:
		return [4]int{permitIndexSize, end}
	default:
		return [4]int{}
	}
}

// postingKey gives a record's or a trace's key, or the start of one, as postings have it.
func postingKey(key string) string {
	unused := unusedBytes(key[0])
	if unused[0] == 0 {
		return key
	}
	b := []byte(key)
	name := b[1:]
	clear(name[unused[0]:min(unused[1], len(name))])
	clear(name[min(unused[2], len(name)):min(unused[3], len(name))])
	return string(b)
}

func withIndex(key string, index int64) string {
	var b [8]byte
	binary.BigEndian.PutUint64(b[:], uint64(index))
	return key + string(b[8-indexSize:])
}

// indexIn reads the index that ends a posting.
func indexIn[P string | []byte](posting P) int64 {
	var b [8]byte
	copy(b[8-indexSize:], posting[len(posting)-indexSize:])
	return int64(binary.BigEndian.Uint64(b[:]))
}

func chargeKey(budget string) string { return string(rune(kindCharge)) + budget }

const chargeKeySize = 1 + approval.KeySize

func chargePosting(charge *ledgerv2.Charge, index int64, place uint32) string {
	posting := withIndex(chargeKey(string(charge.GetBudget()))+approval.Ordinal(charge.GetTime()), index)
	return string(binary.BigEndian.AppendUint32([]byte(posting), place)) + charge.GetAmount()
}

func parseCharge(posting string) (at int64, amount string) {
	return approval.ParseOrdinal(posting[chargeKeySize:]), posting[chargeKeySize+8+indexSize+4:]
}

func treeKey(level int, n int64) string { return withIndex(string([]byte{kindTree, byte(level)}), n) }

func treePosting(level int, n int64, hash []byte) string {
	return treeKey(level, n) + string(hash[:tlog.HashSize])
}

// filterKey is the part of a posting that a run's Bloom filter holds, if any. Permits need none, since their ids say
// which runs can have them.
func filterKey(posting []byte) []byte {
	switch k := posting[0]; {
	case k == kindCharge:
		return posting[:chargeKeySize]
	case hasOneValue(k) && k != kindPermit && posting[recordKeySize-1] == '=':
		return posting[:recordKeySize]
	default:
		return nil
	}
}

// A permit's id is "prm_" and 16 bytes in hex: the index of the entry that holds it, then 10 random bytes.
// The permit needs a posting only when a later entry changes it.

const (
	permitPrefix    = "prm_"
	permitIndexSize = 6
)

// permitKey is empty for what cannot be a permit's id.
func permitKey(id string) string {
	digits, isPermit := strings.CutPrefix(id, permitPrefix)
	name, err := hex.DecodeString(digits)
	if !isPermit || err != nil || len(name) != approval.KeySize || digits != strings.ToLower(digits) {
		return ""
	}
	return keyOf(kindPermit, string(name))
}

// packPermit replaces a permit's id by its bytes. It leaves any other id as it is.
func packPermit(id *string, packed *[]byte) {
	if key := permitKey(*id); key != "" {
		*id, *packed = "", []byte(key[1:1+approval.KeySize])
	}
}

func unpackPermit(id *string, packed *[]byte) {
	if len(*packed) > 0 {
		*id, *packed = permitPrefix+hex.EncodeToString(*packed), nil
	}
}

// issuedAt gives the index in a permit's key. In an id from format 1 it is a time, far beyond the end of any log.
func issuedAt(key string) int64 {
	var b [8]byte
	copy(b[8-permitIndexSize:], key[1:])
	return int64(binary.BigEndian.Uint64(b[:]))
}

// Field is a field by which the log can be searched.
type Field byte

// The fields. Their values are stored.
const (
	Actor     Field = 'a'
	Decision  Field = 'd'
	Reason    Field = 'c'
	Requester Field = 'q'
	Resource  Field = 'o'
	Reviewer  Field = 'v'
	Runner    Field = 'u'
	Session   Field = 's'
	Tool      Field = 't'

	// These are indexed for a Query's Kind and Figure.
	kindField   Field = 'k'
	figureField Field = 'f'
)

// Term is one value of a field.
type Term struct {
	Field Field
	Value string
}

// hash has 48 bits. Terms that share one only make a search read more.
func (t Term) hash() uint64 { return (xxhash.Sum64String(t.Value) + uint64(t.Field)<<56) >> 16 }

var eventKinds = new(assentv1.Event).ProtoReflect().Descriptor().Oneofs().ByName("what")

func kindTermOf(kind protowire.Number) Term { return Term{kindField, string(rune(kind))} }

func termKey(hash uint64) string {
	return string(binary.BigEndian.AppendUint64(make([]byte, 0, 8), uint64(kindTerm)<<56|hash<<8)[:7])
}

// TermsOf passes an event's terms to use.
func TermsOf(event *assentv1.Event, use func(Term)) {
	add := func(field Field, value string) {
		if value != "" {
			use(Term{field, value})
		}
	}
	add(Runner, event.GetRunner())
	add(Actor, event.GetActor())
	add(Tool, event.GetTool())
	add(Session, event.GetSession())

	// Entries from format 1 have these only in their call.
	c := CallOf(event)
	add(Resource, max(event.GetResource(), c.GetResource()))
	add(Requester, max(event.GetRequester(), c.GetActor().GetOnBehalfOf()))

	add(Reviewer, event.GetVoted().GetVote().GetReviewer())
	if ended := event.GetReviewEnded(); ended.GetStatus() != approval.Cancelled { // which its runner does
		add(Reviewer, ended.GetEnding().GetBy())
	}
	if decided := event.GetDecided(); decided != nil {
		add(Decision, decided.GetDecision().String())
	}
	for _, reason := range event.GetDecided().GetReasons() {
		add(Reason, reason.GetCode())
	}
	for _, reason := range event.GetReviewEnded().GetEnding().GetReasons() {
		add(Reason, reason.GetCode())
	}
}

// CallOf gives the call that an event holds, or nil.
func CallOf(event *assentv1.Event) *assentv1.Call {
	if decided := event.GetDecided(); decided != nil {
		return decided.GetCall()
	}
	return event.GetReviewOpened().GetCall()
}
