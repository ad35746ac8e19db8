package ledger

import (
	"context"
	"fmt"

	"github.com/cespare/xxhash/v2"
	"google.golang.org/protobuf/proto"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	"github.com/assent-pdp/assent/pdp/internal/approval"
)

// Check reads a whole ledger, which may be in use, and compares its indexes with its log. A difference is an
// ErrDamaged that says what to do. It gives the head that it checked.
func Check(ctx context.Context, store Store, progress Progress) (head *ledgerv2.Head, err error) {
	err = read(ctx, store, func(v *view) error {
		head = v.head
		c := checker{view: v, segment: newSegment(0, nil), activity: counts{}, reviews: map[string]uint64{}}
		c.grants = map[string]GrantRow{}
		return c.check(progress)
	})
	return head, err
}

// checker derives the indexes as a rebuild does. It compares sums of hashes, so that it need not hold or sort them.
type checker struct {
	*view
	segment *segment

	nextRun  int
	postings uint64              // of the next run
	activity counts              // of the indexed entries
	reviews  map[string]uint64   // the hash of each one's row
	grants   map[string]GrantRow // those that are live
	fault    error               // the first in an index; one in the log matters more
}

func (c *checker) check(progress Progress) error {
	_, c.fault = c.loadTail()
	for e, err := range verifiedEntries(c.ctx, c.store, c.head, progress) {
		if err == nil {
			err = c.add(e)
		}
		if err != nil {
			return err
		}
	}
	if err := checkRoot(c.segment.frontier, c.head); err != nil {
		return err
	}
	for _, compare := range []func() error{c.compareActivity, c.compareReviews, c.compareGrants, c.readNotes} {
		if c.fault == nil {
			c.fault = compare()
		}
	}
	return c.fault
}

func (c *checker) add(e *Entry) error {
	if err := c.segment.addStored(e); err != nil {
		return err
	}
	if err := c.activity.addRetained(e); err != nil {
		return err
	}
	err := e.eachReview(func(r *approval.Review) { c.reviews[r.Shown.GetId()] = hashRow(reviewRow(r, e.Index)) })
	if err != nil {
		return err
	}
	err = e.eachGrant(func(g *approval.Grant) {
		delete(c.grants, g.Shown.GetId())
		if g.Live() {
			c.grants[g.Shown.GetId()] = grantRow(g)
		}
	})
	if err != nil {
		return err
	}
	endsRun := c.nextRun < len(c.runs()) && c.runs()[c.nextRun].GetToIndex() == e.Index+1
	if endsRun || e.Index+1 == c.head.GetSize() || c.segment.bytes >= tailBytes && (e.Index+1)%groupSize == 0 {
		c.endSegment(endsRun)
	}
	return nil
}

func (c *checker) endSegment(endsRun bool) {
	s := c.segment
	c.segment = newSegment(s.end(), s.frontier)
	for h, activity := range s.activity {
		AddActivity(c.activity.of(h), activity, 1)
	}
	if c.nextRun == len(c.runs()) || c.fault != nil {
		return
	}
	run := c.runs()[c.nextRun]
	for _, posting := range s.sortedPostings() {
		if c.isExact(posting) {
			c.postings += xxhash.Sum64String(posting)
		} else if c.fault == nil {
			c.fault = c.lookFor(run, posting)
		}
	}
	if endsRun && c.fault == nil {
		c.fault, c.postings = c.compareRun(run), 0
		c.nextRun++
	}
}

// isExact says that a posting is in the index only if the log gives it. A run can keep those of what has been erased.
func (c *checker) isExact(posting string) bool {
	isTrace := posting[0] == kindRequest && posting[recordKeySize-1] == '~'
	return posting[0] == kindCharge || posting[0] == kindTree || isTrace || indexIn(posting) >= c.head.GetErased()
}

func (c *checker) lookFor(run *ledgerv2.Run, posting string) error {
	found := false
	err := c.ascend(run, posting, posting+"\x00", func(string) bool { found = true; return false })
	if err == nil && !found {
		err = damagedIndex("the index lacks a record of entry %d", indexIn(posting))
	}
	return err
}

func (c *checker) compareRun(run *ledgerv2.Run) error {
	f, err := readFilter(c.ctx, c.store, run)
	if err != nil {
		return err
	}
	r, sum, isWhole := runReader{store: c.store, run: run}, uint64(0), true
	for isWhole {
		if err := r.advance(c.ctx); err != nil {
			return err
		}
		if r.posting == nil {
			break
		}
		if c.isExact(string(r.posting)) {
			sum += xxhash.Sum64(r.posting)
		}
		key := filterKey(r.posting)
		isWhole = key == nil || f.mayHold(xxhash.Sum64(key))
	}
	if !isWhole || sum != c.postings {
		return damagedIndex("the index of entries %d to %d differs from the log", run.GetFromIndex(),
			run.GetToIndex()-1)
	}
	return nil
}

func (c *checker) compareActivity() error {
	stored := c.tail.activity
	if err := stored.addStored(c.ctx, c.store, "", approval.After("")); err != nil {
		return err
	}
	for h, activity := range c.activity {
		AddActivity(stored.of(h), activity, -1)
	}
	for h, difference := range stored {
		if proto.Size(difference) > 0 {
			return damagedIndex("the activity of tool %+q differs from the log", h.Tool)
		}
	}
	return nil
}

func hashRow(row ReviewRow) uint64 { return xxhash.Sum64(fmt.Appendf(nil, "%#v", row)) }

func (c *checker) compareReviews() error {
	for after := ""; ; {
		rows, err := c.store.Reviews(c.ctx, after, 1024)
		if err != nil {
			return unavailable(err)
		}
		for _, row := range rows {
			if c.reviews[row.ID] != hashRow(row) {
				return damagedIndex("the row of review %+q differs from the log", row.ID)
			}
			delete(c.reviews, row.ID)
			after = row.ID
		}
		if len(rows) == 0 {
			break
		}
	}
	for id := range c.reviews {
		return damagedIndex("review %s has no row", id)
	}
	return nil
}

func (c *checker) compareGrants() error {
	rows, err := c.store.Grants(c.ctx, parseToken(""), len(c.grants)+1)
	if err != nil {
		return unavailable(err)
	}
	for _, row := range rows {
		if c.grants[row.ID] != row {
			return damagedIndex("the row of grant %+q differs from the log", row.ID)
		}
		delete(c.grants, row.ID)
	}
	for id := range c.grants {
		return damagedIndex("grant %s has no row", id)
	}
	return nil
}

func (c *checker) readNotes() error {
	return scanAllRows(c.ctx, c.store, Notes, "", approval.After(""), func([]Row) error { return nil })
}
