package server

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/notify"
)

func (s *Server) startNotifier(ctx context.Context) error {
	if s.config.NotifyFile == "" {
		return nil
	}
	notifier, err := notify.Start(ctx, s.Ledger, s.destinations, s.PublicURL, s.Logger)
	if err != nil {
		return err
	}
	s.onClose(notifier.Close)
	return nil
}

// destinationStatuses reads from the ledger, so it also covers destinations that only another replica sends to.
func (s *Server) destinationStatuses(ctx context.Context) ([]*assentv1.Destination, error) {
	statuses, err := notify.Statuses(ctx, s.Ledger)
	destinations := make([]*assentv1.Destination, len(statuses))
	for i, status := range statuses {
		d := &assentv1.Destination{Name: status.Name, Undelivered: status.Undelivered, Abandoned: status.GivenUp}
		if status.Undelivered > 0 {
			d.OldestUndelivered = timestamppb.New(status.OldestUndelivered)
			if !status.LastErrorAt.Before(status.OldestUndelivered) { // an older error did not cause this backlog
				d.LastError = status.LastError
			}
		}
		destinations[i] = d
	}
	return destinations, err
}
