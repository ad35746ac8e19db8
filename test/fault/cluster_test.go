package fault

import (
	"cmp"
	"context"
	"math/rand/v2"
	"os/exec"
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
	admin   = "ada"
)

var reviewers = []string{"ann", "bo", "cy"}

// cluster is the servers of one ledger.
type cluster struct {
	t        *testing.T
	replicas []*replica
	tokens   map[string]string
	database string // empty for SQLite
}

type replica struct {
	*process.Server
	cluster *cluster
	conn    atomic.Pointer[grpc.ClientConn] // nil while it is down
	since   time.Time                       // when it came up
}

// startCluster starts servers that share a data folder, and so the key and the principals.
func startCluster(t *testing.T, size int, database string, config process.Config) *cluster {
	config.DataDir = cmp.Or(config.DataDir, filepath.Join(t.TempDir(), "data"))
	config.Flags = append([]string{"--policies", "testdata/policy", "--permit-ttl", "12h",
		"--max-pending-per-actor", "100000"}, config.Flags...)
	if database != "" {
		config.Flags = append(config.Flags, "--database", database)
	}
	c := &cluster{t: t, tokens: map[string]string{}, database: database}
	for range size {
		c.add(config)
	}
	first := c.replicas[0]
	for name, role := range map[string]pdptest.Role{
		runner: pdptest.Runner, auditor: pdptest.Auditor, admin: pdptest.Admin,
	} {
		c.tokens[name] = first.Token(t, name, role)
	}
	for _, name := range reviewers {
		c.tokens[name] = first.Token(t, name, pdptest.Reviewer)
	}
	return c
}

func (c *cluster) add(config process.Config) *replica {
	r := &replica{Server: process.Start(c.t, config), cluster: c}
	c.connect(r)
	c.t.Cleanup(r.disconnect)
	c.replicas = append(c.replicas, r)
	return r
}

// ledgerCommand prepares `assent ledger` for the cluster's store. The end of ctx is a kill -9.
func (c *cluster) ledgerCommand(ctx context.Context, args ...string) *exec.Cmd {
	if c.database != "" {
		args = append(args, "--database", c.database)
	}
	return c.replicas[0].Command(ctx, "", append([]string{"ledger"}, args...)...)
}

func (c *cluster) runLedger(args ...string) {
	c.t.Helper()
	output, err := c.ledgerCommand(c.t.Context(), args...).CombinedOutput()
	require.NoError(c.t, err, "%s", output)
}

func (c *cluster) as(ctx context.Context, who string) context.Context {
	return metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+c.tokens[who])
}

func (c *cluster) connect(r *replica) {
	conn, err := grpc.NewClient("passthrough:///"+r.Addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(c.t, err)
	r.since = time.Now()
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
