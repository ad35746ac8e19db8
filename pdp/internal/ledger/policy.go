package ledger

import (
	"bytes"
	"context"
	"maps"

	"google.golang.org/protobuf/types/known/timestamppb"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// Activate makes a policy the active one and stores its source. Every live review has ended from
// this commit on, though each is written only when it is next touched or swept.
//
// Activating the active version ends no review. It logs and stores the files if they differ, as they can in comments,
// tests and signature. Activate reports whether it changed anything.
func (tx *Tx) Activate(version string, source *assentv1.PolicySource, origin assentv1.PolicyOrigin, by string) bool {
	if tx.isActive(version, source) {
		return false
	}
	tx.policies.Put(version, source)
	event := &assentv1.Event{What: &assentv1.Event_PolicyActivated{PolicyActivated: &assentv1.PolicyActivated{
		Version: version, PreviousVersion: tx.Policy.Version, Origin: origin, By: by,
	}}}
	tx.Log("", event)
	if version == tx.Policy.Version {
		return true
	}
	event.Time = timestamppb.New(tx.Now)
	tx.activations.Put(version, event)

	head := tx.EditHead()
	head.PolicyVersion = version
	head.Activation++
	tx.Policy = activation(head)
	return true
}

// HasActivated reports whether these very files are the active policy, and took the place of the version replaced.
func (tx *Tx) HasActivated(version string, source *assentv1.PolicySource, replaced string) bool {
	return tx.isActive(version, source) &&
		tx.activations.Get(version).GetPolicyActivated().GetPreviousVersion() == replaced
}

func (tx *Tx) isActive(version string, source *assentv1.PolicySource) bool {
	return version == tx.Policy.Version &&
		maps.EqualFunc(tx.policies.Get(version).GetFiles(), source.GetFiles(), bytes.Equal)
}

// PolicySource reads the files of a version that has been active, or gives nil.
func (l *Ledger) PolicySource(ctx context.Context, version string) (*assentv1.PolicySource, error) {
	return read[assentv1.PolicySource](ctx, l.store, Policies, version)
}

// LastActivation reads when and how a version last became active, or gives nil.
func (l *Ledger) LastActivation(ctx context.Context, version string) (*assentv1.Event, error) {
	return read[assentv1.Event](ctx, l.store, Activations, version)
}
