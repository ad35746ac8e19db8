package fault

import (
	"context"
	"math/rand/v2"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/assent-pdp/assent/pdp/pdptest"
	"github.com/assent-pdp/assent/test/process"
)

const (
	runner  = "till"
	auditor = "audrey"
)

var reviewers = []string{"ann", "bo", "cy"}

// cluster is the servers of one ledger.
type cluster struct {
	t        *testing.T
	replicas []*replica
	tokens   map[string]string
}

type replica struct {
	*process.Server
	conn atomic.Pointer[grpc.ClientConn] // nil while it is down
}

func startCluster(t *testing.T, size int, config process.Config) *cluster {
	config.DataDir = filepath.Join(t.TempDir(), "data") // replicas share the key and the principals
	config.Flags = append(config.Flags, "--policies", "testdata/policy", "--permit-ttl", "12h",
		"--max-pending-per-actor", "100000")
	c := &cluster{t: t, tokens: map[string]string{}}
	for range size {
		r := &replica{Server: process.Start(t, config)}
		c.connect(r)
		t.Cleanup(r.disconnect)
		c.replicas = append(c.replicas, r)
	}
	first := c.replicas[0]
	c.tokens[runner], c.tokens[auditor] = first.Token(t, runner,
		pdptest.Runner), first.Token(t, auditor, pdptest.Auditor)
	for _, name := range reviewers {
		c.tokens[name] = first.Token(t, name, pdptest.Reviewer)
	}
	return c
}

func (c *cluster) as(ctx context.Context, who string) context.Context {
	return metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+c.tokens[who])
}

func (c *cluster) connect(r *replica) {
	conn, err := grpc.NewClient("passthrough:///"+r.Addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(c.t, err)
	r.conn.Store(conn)
}

func (r *replica) disconnect() {
	if conn := r.conn.Swap(nil); conn != nil {
		_ = conn.Close()
	}
}

// anyUp returns a connection to a replica that is up, or nil.
func (c *cluster) anyUp(random *rand.Rand) *grpc.ClientConn {
	for _, i := range random.Perm(len(c.replicas)) {
		if conn := c.replicas[i].conn.Load(); conn != nil {
			return conn
		}
	}
	return nil
}

func (c *cluster) kill(r *replica) {
	require.True(c.t, r.Running(), "a server has died by itself")
	r.Kill()
	r.disconnect()
}

// revive starts a replica, and kills it again if that takes longer than within.
func (c *cluster) revive(r *replica, within time.Duration) (up bool) {
	ctx, stop := context.WithTimeout(c.t.Context(), within)
	defer stop()
	r.Addr, r.HTTPAddr = "", "" // another process may have taken its ports
	if err := r.Restart(ctx); err != nil {
		require.ErrorIs(c.t, err, context.DeadlineExceeded)
		return false
	}
	c.connect(r)
	return true
}
