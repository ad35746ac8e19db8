package ledger

import (
	"context"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
)

// liveIndex holds an activation's live reviews by status, then by age.
func liveIndex(activation int64) string { return approval.Key("live") + approval.Ordinal(activation) }

// LiveReviews gives pending reviews and then approved ones, oldest first. It pages as Inbox does.
func (l *Ledger) LiveReviews(
	ctx context.Context, from string, limit int,
) (reviews []*assentv1.Review, next string, _ error) {
	index := liveIndex(l.Active().Number)
	rows, err := l.store.Scan(ctx, Listings, index+from, approval.After(index), limit+1)
	if err != nil {
		return nil, "", unavailable(err)
	}
	size := 0
	for i, row := range rows {
		place := row.Key[len(index):]
		if i == limit || size >= pageBytes {
			return reviews, place, nil
		}
		r, err := l.Review(ctx, place[1+orderSize:])
		if err != nil {
			return nil, "", err
		}
		if r.Live() {
			reviews, size = appendListed(reviews, size, r)
		}
	}
	return reviews, "", nil
}

// CountLive counts the reviews that are stored as pending, or as approved.
func (l *Ledger) CountLive(ctx context.Context, status assentv1.ReviewStatus) (n int64, _ error) {
	index := liveIndex(l.Active().Number) + statusKey(status)
	err := scanAll(ctx, l.store, Listings, index, approval.After(index), func(rows []Row) error {
		n += int64(len(rows))
		return nil
	})
	return n, err
}
