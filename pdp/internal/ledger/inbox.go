package ledger

import (
	"cmp"
	"context"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/words"
)

// Filter narrows an inbox. Status must be set.
type Filter struct {
	Status      assentv1.ReviewStatus
	Tool, Actor string
}

func (f Filter) query(addressee string) ReviewQuery {
	query := ReviewQuery{
		By:        ByInbox,
		Addressee: column(addressee),
		Status:    words.Name(f.Status),
		Actor:     column(f.Actor),
	}
	if f.Actor == "" { // no index has both, and an actor's is the shorter
		query.Tool = column(f.Tool)
	}
	return query
}

func (f Filter) matches(review *assentv1.Review) bool {
	c := review.GetCall()
	return review.GetStatus() == f.Status && cmp.Or(f.Tool, c.GetTool()) == c.GetTool() &&
		cmp.Or(f.Actor, c.GetActor().GetId()) == c.GetActor().GetId()
}

// token says where a page starts.
func (l Listing) token() string { return approval.Ordinal(l.Position) + l.ID }

func parseToken(token string) Listing {
	if len(token) < 8 {
		return Listing{Position: math.MinInt64}
	}
	return Listing{Position: approval.ParseOrdinal(token), ID: column(token[8:])}
}

// maxPassedOver bounds the reviews that one inbox page may read and not show.
const maxPassedOver = 2000

// Inbox gives the reviews that a person may answer, from a place that an earlier page gave as next.
// next is empty after the last page.
func (l *Ledger) Inbox(
	ctx context.Context, who approval.Reviewer, filter Filter, from string, limit int,
) (reviews []*assentv1.Review, next string, err error) {
	err = read(ctx, l.store, func(v *view) error {
		l.publish(v.head)
		for size, passed, now := 0, 0, l.moment(); ; {
			listings, err := v.inbox(who, filter, parseToken(from), limit+1)
			if err != nil {
				return err
			}
			for i, listing := range listings {
				if len(reviews) == limit || size >= pageBytes || passed == maxPassedOver {
					next = listing.token()
					return nil
				}
				if i == limit {
					break
				}
				r, err := v.listedReview(listing)
				if err != nil {
					return err
				}
				if r.AsOf(now); filter.matches(r.Shown) && who.MayAnswer(r.Shown) {
					reviews, size = appendListed(reviews, size, r)
				} else {
					passed++
				}
			}
			if len(listings) <= limit {
				return nil
			}
			from = listings[limit].token()
		}
	})
	return reviews, next, err
}

// inbox merges the first listings under each name that a person can be addressed by.
func (v *view) inbox(who approval.Reviewer, filter Filter, from Listing, limit int) (merged []Listing, _ error) {
	for _, name := range who.Names() {
		query := filter.query(name)
		query.From, query.Limit = from, limit
		listings, err := v.listings(query)
		if err != nil {
			return nil, err
		}
		merged = append(merged, listings...)
	}
	slices.SortFunc(merged, func(a, b Listing) int {
		return cmp.Or(cmp.Compare(a.Position, b.Position), cmp.Compare(a.ID, b.ID))
	})
	merged = slices.Compact(merged)
	return merged[:min(len(merged), limit)], nil
}

// maxListed is the largest review that a list gives whole, so that one cannot make a page too large to receive.
const maxListed = 32 << 10

func appendListed(page []*assentv1.Review, size int, r *approval.Review) ([]*assentv1.Review, int) {
	listed := r.Shown
	if proto.Size(listed) > maxListed {
		listed = approval.Abridged(listed)
	}
	return append(page, listed), size + proto.Size(listed)
}
