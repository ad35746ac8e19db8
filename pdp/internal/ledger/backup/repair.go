package backup

import (
	"context"
	"errors"

	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore"
)

// Checked says what a check found.
type Checked struct {
	Snapshot
	Whole bool `json:"whole"`
	// Rebuilt says that the indexes were derived again before the check.
	Rebuilt bool `json:"rebuilt"`
	// Fault is the first damage that was found, and what to do about it.
	Fault string `json:"fault,omitempty"`
}

// Check compares a ledger's indexes with its log. Damage is no error, but a Fault.
func Check(ctx context.Context, place Place, progress ledger.Progress) (checked Checked, _ error) {
	err := place.openCurrent(ctx, func(store *sqlstore.Store) error {
		head, err := ledger.Check(ctx, store, progress)
		checked.Snapshot = snapshotOf(head)
		return checked.keepFault(err)
	})
	return checked, err
}

// Rebuild derives a ledger's indexes from its log again, and then checks it.
func Rebuild(ctx context.Context, place Place, rebuilding, checking ledger.Progress) (checked Checked, _ error) {
	err := place.openCurrent(ctx, func(store *sqlstore.Store) error {
		if _, err := ledger.Rebuild(ctx, store, rebuilding); err != nil {
			head, _ := ledger.ReadHead(ctx, store) // it may be what is damaged
			checked.Snapshot = snapshotOf(head)
			return checked.keepFault(err)
		}
		head, err := ledger.Check(ctx, store, checking)
		checked = Checked{Snapshot: snapshotOf(head), Rebuilt: true}
		return checked.keepFault(err)
	})
	return checked, err
}

func (c *Checked) keepFault(err error) error {
	c.Whole = err == nil
	if !errors.Is(err, ledger.ErrDamaged) {
		return err
	}
	c.Fault = err.Error()
	return nil
}

// Accepted says what accepting a loss did.
type Accepted struct {
	// Kept is the last commit that the store had.
	Kept Snapshot `json:"kept"`
	// Origin is the log's new origin.
	Origin string `json:"origin"`
	Voided
}

// AcceptLoss lets a store be served that is behind its data folder's high-water mark.
func AcceptLoss(ctx context.Context, place Place) (accepted Accepted, _ error) {
	err := place.openCurrent(ctx, func(store *sqlstore.Store) error {
		head, err := ledger.ReadHead(ctx, store)
		if err != nil {
			return err
		}
		accepted.Kept = snapshotOf(head)
		if err := accepted.count(ctx, store, head); err != nil {
			return err
		}
		head, err = ledger.AcceptLoss(ctx, store, place.markFile())
		accepted.Origin = head.GetOrigin()
		return err
	})
	return accepted, err
}
