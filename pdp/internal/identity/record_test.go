package identity

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"google.golang.org/protobuf/proto"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
)

func TestRecord_RemovalWasAmongLostCommits_IsRecordedAgain(t *testing.T) {
	lee, bob := &Entry{Principal: Principal{ID: "lee"}}, &Entry{Principal: Principal{ID: "bob"}}
	file := func(entries ...*Entry) *Snapshot { return snapshotOf(&file{entries: entries}) }
	rights := &ledgerv2.Rights{}
	baseline := Reading{File: file(lee)}.Record(rights, 1)
	baseline = Reading{File: file(lee, bob), Before: baseline}.Record(rights, 2)
	rewound := proto.CloneOf(rights)
	baseline = Reading{File: file(lee), Before: baseline, RecordedAt: 1}.Record(rights, 3)

	Reading{File: file(lee), Before: baseline, RecordedAt: 1}.Record(rewound, 3)
	assert.Contains(t, rewound.GetRemoved(), bob.right(kindID, ""))
}
