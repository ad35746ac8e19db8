package cli

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/notify"
	"github.com/assent-pdp/assent/pdp/internal/server"
)

type serveNotify struct {
	File string `name:"notify" placeholder:"FILE" help:"A YAML file of webhooks and Slack channels to tell about reviews. It is read at the start."`
}

func (n *serveNotify) configure(_ context.Context, config *server.Config) error {
	reportDestinations(config)
	if n.File == "" {
		return nil
	}
	destinations, err := notify.ReadFile(n.File)
	if err != nil {
		return err
	}
	config.Doors = append(config.Doors, func(ctx context.Context, s *server.Server) error {
		notifier, err := notify.Start(ctx, s.Ledger, destinations, s.PublicURL, s.Logger)
		if err == nil {
			s.OnClose(notifier.Close)
		}
		return err
	})
	return nil
}

// reportDestinations puts the ledger's destinations in the status, whichever server sends to them.
func reportDestinations(config *server.Config) {
	var opened *ledger.Ledger
	config.Doors = append(config.Doors, func(_ context.Context, s *server.Server) error {
		opened = s.Ledger
		return nil
	})
	config.Service.Destinations = func(ctx context.Context) ([]*assentv1.Destination, error) {
		statuses, err := notify.Statuses(ctx, opened)
		destinations := make([]*assentv1.Destination, len(statuses))
		for i, status := range statuses {
			d := &assentv1.Destination{Name: status.Name, Undelivered: status.Undelivered, Abandoned: status.GivenUp}
			if status.Undelivered > 0 {
				d.OldestUndelivered = timestamppb.New(status.OldestUndelivered)
				if !status.LastErrorAt.Before(status.OldestUndelivered) { // an earlier error is over
					d.LastError = status.LastError
				}
			}
			destinations[i] = d
		}
		return destinations, err
	}
}
