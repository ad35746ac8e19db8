package ledger

import (
	"context"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	ledgerv1 "github.com/assent-pdp/assent/gen/assent/ledger/v1"
	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
)

// A listing is a review's key in an index: the index's name, eight bytes that order it, and the review's
// id. An inbox page reads one index for each name that a person can be addressed by, and nothing else.

const orderSize = 8

var dueIndex = approval.Key("due")

func statusKey(status assentv1.ReviewStatus) string { return string(rune(status)) }

// Filter narrows an inbox. Status must be set.
type Filter struct {
	Status      assentv1.ReviewStatus
	Tool, Actor string
}

func (f Filter) index(addressee string) string {
	if f.Actor != "" {
		f.Tool = "" // no index has both, and an actor's is the shorter
	}
	return approval.Key("inbox", addressee, statusKey(f.Status), f.Tool, f.Actor)
}

func (f Filter) matches(review *assentv1.Review) bool {
	return review.GetStatus() == f.Status && (f.Tool == "" || review.GetCall().GetTool() == f.Tool)
}

func listingsOf(record *ledgerv1.Review) []string {
	r, shown := approval.ReviewOf(record), record.GetShown()
	var listings []string
	order := -shown.GetEnding().GetTime().AsTime().UnixMicro()
	if r.Live() {
		order = shown.GetExpiresAt().AsTime().UnixMicro()
		created := approval.Ordinal(shown.GetCreatedAt().AsTime().UnixMicro())
		listings = append(listings,
			dueIndex+approval.Ordinal(r.GetActivation())+approval.Ordinal(r.Due().UnixMicro())+shown.GetId(),
			liveIndex(r.GetActivation())+statusKey(shown.GetStatus())+created+shown.GetId())
	}
	status, c := shown.GetStatus(), shown.GetCall()
	for _, addressee := range approval.Addressees(shown) {
		for _, filter := range []Filter{
			{Status: status}, {Status: status, Tool: c.GetTool()}, {Status: status, Actor: c.GetActor().GetId()},
		} {
			listings = append(listings, filter.index(addressee)+approval.Ordinal(order)+shown.GetId())
		}
	}
	return listings
}

// Review reads a review as it stands now.
func (l *Ledger) Review(ctx context.Context, id string) (*approval.Review, error) {
	record, err := read[ledgerv1.Review](ctx, l.store, Reviews, id)
	if err != nil {
		return nil, err
	}
	if record == nil {
		return nil, approval.NoSuchReview(id)
	}
	r := approval.ReviewOf(record)
	r.AsOf(l.Now(), l.Active())
	return r, nil
}

// maxPassedOver bounds the reviews that one inbox page may read and not show.
const maxPassedOver = 2000

// Inbox gives the reviews that a person may answer, from a place that an earlier page gave as next.
// next is empty after the last page.
func (l *Ledger) Inbox(
	ctx context.Context, who approval.Reviewer, filter Filter, from string, limit int,
) (reviews []*assentv1.Review, next string, _ error) {
	for size, passed := 0, 0; ; {
		places, err := l.places(ctx, who, filter, from, limit+1)
		if err != nil {
			return nil, "", err
		}
		for _, place := range places {
			if len(reviews) == limit || size >= pageBytes || passed == maxPassedOver {
				return reviews, place, nil
			}
			r, err := l.Review(ctx, place[orderSize:])
			if err != nil {
				return nil, "", err
			}
			if filter.matches(r.Shown) && who.MayAnswer(r.Shown) {
				reviews, size = appendListed(reviews, size, r)
			} else {
				passed++
			}
		}
		if len(places) <= limit {
			return reviews, "", nil
		}
		from = places[limit] + "\x00"
	}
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

// places merges the first listings of a person's indexes, without the indexes' names.
func (l *Ledger) places(
	ctx context.Context, who approval.Reviewer, filter Filter, from string, limit int,
) ([]string, error) {
	var places []string
	for _, name := range who.Names() {
		index := filter.index(name)
		rows, err := l.store.Scan(ctx, Listings, index+from, approval.After(index), limit)
		if err != nil {
			return nil, unavailable(err)
		}
		for _, row := range rows {
			places = append(places, strings.TrimPrefix(row.Key, index))
		}
	}
	slices.Sort(places)
	places = slices.Compact(places)
	return places[:min(len(places), limit)], nil
}
