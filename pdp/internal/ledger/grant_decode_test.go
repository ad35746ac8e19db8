package ledger

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"google.golang.org/protobuf/proto"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
)

func TestGrantPointerAndCount_AreReadAsTheirMessagesAre(t *testing.T) {
	for _, encoded := range []string{
		"", "\x08", "\x08\x05", "\x08\xac\x02", "\x08\xac", "\x10\x05", "\x08\x05\x08\x06",
		"\x0a\x03grt", "\x0a\x04grt", "\x12\x03grt", "\x0a\x01a\x12\x01b",
	} {
		wantCount, wantErr := decode[ledgerv2.Count]([]byte(encoded))
		count, err := decodeCount([]byte(encoded))
		assert.Equal(t, wantErr != nil, err != nil, "%q", encoded)
		assert.True(t, proto.Equal(wantCount, count), "%q", encoded)

		wantPointer, wantErr := decode[ledgerv2.Pointer]([]byte(encoded))
		pointer, err := decodeGrantPointer([]byte(encoded))
		assert.Equal(t, wantErr != nil, err != nil, "%q", encoded)
		assert.True(t, proto.Equal(wantPointer, pointer), "%q", encoded)
	}
}
