package replay

import (
	"context"
	"sync"

	"google.golang.org/protobuf/proto"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
)

// maxBaseBytes bounds the bases that are kept. One that has been dropped is fetched again.
const maxBaseBytes = 16 << 20

// memories reads the memory that a decision logged. A large one is logged as its difference from that of an earlier
// decision, its base, which may lie on another page or before the range.
type memories struct {
	audit assentv1.AuditServiceClient

	mu    sync.Mutex
	bases map[int64]*assentv1.MemoryRead // nil for one that is pruned
	bytes int
}

// of gives the memory of the decision at an index. It is not known if its base has been pruned.
func (m *memories) of(
	ctx context.Context, index int64, read *assentv1.MemoryRead,
) (values []any, known bool, err error) {
	var base *assentv1.MemoryRead
	if read != nil && read.BaseIndex != nil {
		if base, err = m.base(ctx, read.GetBaseIndex()); base == nil {
			return nil, false, err
		}
	} else if proto.Size(read) > approval.SmallMemory { // it may be the base of later ones
		m.mu.Lock()
		m.keep(index, read)
		m.mu.Unlock()
	}
	values, err = approval.LoggedMemory(read, base)
	return values, err == nil, err
}

func (m *memories) base(ctx context.Context, index int64) (*assentv1.MemoryRead, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if base, known := m.bases[index]; known {
		return base, nil
	}
	reply, err := m.audit.ExportLog(ctx, &assentv1.ExportLogRequest{StartIndex: index, EndIndex: index + 1})
	if err != nil {
		return nil, err
	}
	var event assentv1.Event
	for _, entry := range reply.GetEntries() {
		if err := proto.Unmarshal(entry.GetPayload(), &event); err != nil {
			return nil, err
		}
	}
	base := event.GetDecided().GetMemory()
	m.keep(index, base)
	return base, nil
}

func (m *memories) keep(index int64, base *assentv1.MemoryRead) {
	if m.bases == nil || m.bytes > maxBaseBytes {
		m.bases, m.bytes = map[int64]*assentv1.MemoryRead{}, 0
	}
	m.bases[index], m.bytes = base, m.bytes+proto.Size(base)+64
}
