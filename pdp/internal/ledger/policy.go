package ledger

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// Activate makes a policy the active one and stores its source. Every live review has ended from
// this commit on, though each is written only when it is next touched or swept. Activating the
// active version only replaces its files, which can differ in comments, tests and signature.
func (tx *Tx) Activate(version string, source *assentv1.PolicySource, origin assentv1.PolicyOrigin, by string) {
	tx.policies.Put(version, source)
	if version == tx.Policy.Version {
		return
	}
	event := &assentv1.Event{What: &assentv1.Event_PolicyActivated{PolicyActivated: &assentv1.PolicyActivated{
		Version: version, PreviousVersion: tx.Policy.Version, Origin: origin, By: by,
	}}}
	tx.Log("", event)
	event.Time = timestamppb.New(tx.Now)
	tx.activations.Put(version, event)

	head := tx.EditHead()
	head.PolicyVersion = version
	head.Activation++
	tx.Policy = activation(head)
}

// PolicySource reads the files of a version that has been active, or gives nil.
func (l *Ledger) PolicySource(ctx context.Context, version string) (*assentv1.PolicySource, error) {
	return read[assentv1.PolicySource](ctx, l.store, Policies, version)
}

// LastActivation reads when and how a version last became active, or gives nil.
func (l *Ledger) LastActivation(ctx context.Context, version string) (*assentv1.Event, error) {
	return read[assentv1.Event](ctx, l.store, Activations, version)
}
