package approval

import (
	"google.golang.org/protobuf/types/known/timestamppb"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// These are the numbers of the fields that a use needs: of the stored Grant, the API's Grant, Vote and Timestamp.
const (
	shownField, activationField, setBackField = 1, 2, 3

	idField, reviewIDField, votesField        = 1, 2, 9
	expiresAtField, maxUsesField, endingField = 11, 12, 14

	reviewerField, groupsField, rationaleField = 1, 2, 3
	issuerField, relayField, asRequesterField  = 5, 6, 7

	secondsField, nanosField = 1, 2
)

// ParseGrantInBrief reads what a use needs of a stored grant: its ids, who voted for it and why, and when it ends. It
// leaves out each vote's time and terms, and of an ending it reads only that there is one.
func ParseGrantInBrief(b []byte) (*ledgerv2.Grant, error) {
	parts, wire := &grantParts{}, wireReader{}
	g := &parts.stored
	for len(b) > 0 {
		switch field, number, message := wire.next(&b); field {
		case shownField:
			g.Shown = wire.grant(message, parts)
		case activationField:
			g.Activation = number
		case setBackField:
			g.SetBack = number
		}
	}
	return g, wire.err
}

// grantParts lets the messages of a grant share one allocation.
type grantParts struct {
	stored    ledgerv2.Grant
	shown     assentv1.Grant
	expiresAt timestamppb.Timestamp
	votes     [2]*assentv1.Vote
}

func (w *wireReader) grant(b []byte, parts *grantParts) *assentv1.Grant {
	g := &parts.shown
	g.Votes = parts.votes[:0]
	for len(b) > 0 {
		switch field, number, bytes := w.next(&b); field {
		case idField:
			g.Id = string(bytes)
		case reviewIDField:
			g.ReviewId = string(bytes)
		case votesField:
			g.Votes = append(g.Votes, w.vote(bytes))
		case expiresAtField:
			g.ExpiresAt = w.timestamp(bytes, &parts.expiresAt)
		case maxUsesField:
			g.MaxUses = int32(number)
		case endingField:
			g.Ending = &assentv1.Ending{}
		}
	}
	return g
}

func (w *wireReader) vote(b []byte) *assentv1.Vote {
	v := &assentv1.Vote{}
	for len(b) > 0 {
		switch field, number, bytes := w.next(&b); field {
		case reviewerField:
			v.Reviewer = string(bytes)
		case groupsField:
			v.Groups = append(v.Groups, string(bytes))
		case rationaleField:
			v.Rationale = string(bytes)
		case issuerField:
			v.Issuer = string(bytes)
		case relayField:
			v.Relay = string(bytes)
		case asRequesterField:
			v.AsRequester = number != 0
		}
	}
	return v
}

func (w *wireReader) timestamp(b []byte, t *timestamppb.Timestamp) *timestamppb.Timestamp {
	for len(b) > 0 {
		switch field, number, _ := w.next(&b); field {
		case secondsField:
			t.Seconds = number
		case nanosField:
			t.Nanos = int32(number)
		}
	}
	return t
}
