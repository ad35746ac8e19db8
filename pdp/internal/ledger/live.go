package ledger

import (
	"context"

	"google.golang.org/protobuf/proto"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/words"
)

func (l *Ledger) liveQuery(status assentv1.ReviewStatus, from string, limit int) ReviewQuery {
	return ReviewQuery{
		By: ByAge, Activation: l.Active().Number, Status: words.Name(status), From: parseToken(from), Limit: limit,
	}
}

// LiveReviews gives pending reviews and then approved ones, oldest first. It pages as Inbox does.
func (l *Ledger) LiveReviews(
	ctx context.Context, from string, limit int,
) (reviews []*assentv1.Review, next string, _ error) {
	status := approval.Pending
	if from != "" {
		status, from = max(status, assentv1.ReviewStatus(from[0])), from[1:]
	}
	for seen, size := 0, 0; status <= approval.Approved && next == ""; status, from = status+1, "" {
		err := l.eachListed(ctx, l.liveQuery(status, from, limit+1), func(listing Listing, r *approval.Review) bool {
			if seen == limit || size >= pageBytes {
				next = string(rune(status)) + listing.token()
				return false
			}
			if seen++; r.Live() {
				reviews, size = appendListed(reviews, size, r)
			}
			return true
		})
		if err != nil {
			return nil, "", err
		}
	}
	return reviews, next, nil
}

// CountLive counts the reviews that are stored as pending, or as approved.
func (l *Ledger) CountLive(ctx context.Context, status assentv1.ReviewStatus) (int64, error) {
	n, err := l.store.CountLive(ctx, l.Active().Number, words.Name(status))
	if err != nil {
		return 0, unavailable(err)
	}
	return n, nil
}

// OldestPending passes pending reviews to use, whole and oldest first, until it has read limit of them or maxBytes.
// use must not read the ledger.
func (l *Ledger) OldestPending(ctx context.Context, limit, maxBytes int, use func(*assentv1.Review)) error {
	return l.eachListed(ctx, l.liveQuery(approval.Pending, "", limit), func(_ Listing, r *approval.Review) bool {
		if r.Shown.GetStatus() == approval.Pending {
			use(r.Shown)
		}
		maxBytes -= proto.Size(r.Shown)
		return maxBytes > 0
	})
}
