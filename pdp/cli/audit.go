package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
)

type auditCmd struct {
	List       auditListCmd       `cmd:"" help:"List, search, count or follow the log's entries."`
	Checkpoint auditCheckpointCmd `cmd:"" help:"Print the log's size and root, signed, to keep elsewhere."`
	Key        auditKeyCmd        `cmd:"" help:"Print the public key that verifies the log."`
	Export     auditExportCmd     `cmd:"" help:"Write the log as JSON Lines, which outsiders can verify."`
	Verify     auditVerifyCmd     `cmd:"" help:"Check that nothing in a server's log, or an export, was changed."`
	Prune      auditPruneCmd      `cmd:"" help:"Erase what old entries say, for good. The log still verifies."`
}

func (*auditCmd) Help() string {
	return example("assent audit list --since 1h", "assent audit verify --public-key assent.pub")
}

// timeFlag is a time on the command line.
type timeFlag struct {
	at *timestamppb.Timestamp
}

func (m *timeFlag) UnmarshalText(text []byte) error {
	if ago, err := time.ParseDuration(string(text)); err == nil && ago >= 0 {
		m.at = timestamppb.New(time.Now().Add(-ago))
		return nil
	}
	if number, isDays := strings.CutSuffix(string(text), "d"); isDays {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			m.at = timestamppb.New(time.Now().UTC().AddDate(0, 0, -int(days)))
			return nil
		}
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, string(text)); err == nil {
			m.at = timestamppb.New(t)
			return nil
		}
	}
	return fmt.Errorf("%q is not a time: write 90m, 48h or 30d (ago), 2026-01-31, or 2026-01-31T09:00:00Z", text)
}
