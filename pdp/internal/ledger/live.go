package ledger

import (
	"context"
	"slices"

	ledgerv1 "github.com/assent-pdp/assent/gen/assent/ledger/v1"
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

// OldestPending passes pending reviews to use, whole and oldest first, until it has read limit of them or maxBytes.
func (l *Ledger) OldestPending(ctx context.Context, limit, maxBytes int, use func(*assentv1.Review)) error {
	index := liveIndex(l.Active().Number) + statusKey(approval.Pending)
	listings, err := l.store.Scan(ctx, Listings, index, approval.After(index), limit)
	if err != nil {
		return unavailable(err)
	}
	for batch := range slices.Chunk(listings, 16) { // each review can be megabytes
		ids := make([]string, len(batch))
		for i, listing := range batch {
			ids[i] = listing.Key[len(index)+orderSize:]
		}
		rows, err := l.store.Get(ctx, Reviews, ids)
		if err != nil {
			return unavailable(err)
		}
		slices.SortFunc(rows, func(a, b Row) int { return slices.Index(ids, a.Key) - slices.Index(ids, b.Key) })
		for _, row := range rows {
			record, err := decode[ledgerv1.Review](row.Record)
			if err != nil {
				return err
			}
			r := approval.ReviewOf(record)
			r.AsOf(l.Now(), l.Active())
			if r.Shown.GetStatus() == approval.Pending {
				use(r.Shown)
			}
			maxBytes -= len(row.Record)
		}
		if maxBytes <= 0 {
			break
		}
	}
	return nil
}
