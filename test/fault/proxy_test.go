//go:build full

package fault

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// cut is a moment at which to break a connection to the database.
type cut int32

const (
	noCut        cut = iota
	beforeCommit     // the database never gets the COMMIT
	lateCommit       // it gets it after the server has seen the connection break
	afterCommit      // it has committed, and the server never hears so
)

// proxy sits between the servers and PostgreSQL, and parses just enough of the protocol to find a COMMIT.
type proxy struct {
	listener   net.Listener
	database   string
	armed      atomic.Int32 // a cut for the next COMMIT
	generation atomic.Pointer[generation]
}

// generation is a set of connections that are all cut together.
type generation struct {
	ctx context.Context
	end context.CancelFunc
}

func startProxy(t *testing.T, database string) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	p := &proxy{listener: listener, database: database}
	p.cutAll()
	t.Cleanup(func() { _ = listener.Close(); p.cutAll() })
	go func() {
		for server, err := listener.Accept(); err == nil; server, err = listener.Accept() {
			go p.join(server)
		}
	}()
	return p
}

func (p *proxy) cutAll() {
	ctx, end := context.WithCancel(context.Background())
	if last := p.generation.Swap(&generation{ctx, end}); last != nil {
		last.end()
	}
}

// cutNextCommit returns once a COMMIT has been cut.
func (p *proxy) cutNextCommit(t *testing.T, moment cut) {
	p.armed.Store(int32(moment))
	require.Eventually(t, func() bool { return p.armed.Load() == int32(noCut) }, patience, time.Millisecond,
		"no COMMIT came")
}

func (p *proxy) fires(moment cut) bool { return p.armed.CompareAndSwap(int32(moment), int32(noCut)) }

func (p *proxy) join(server net.Conn) {
	defer server.Close()
	database, err := net.Dial("tcp", p.database)
	if err != nil {
		return
	}
	defer database.Close()
	ctx, hangUp := context.WithCancel(p.generation.Load().ctx)
	go func() { p.ask(server, database); hangUp() }()
	go func() { p.reply(database, server); hangUp() }()
	<-ctx.Done()
}

func (p *proxy) ask(server, database net.Conn) {
	from, to := bufio.NewReader(server), bufio.NewWriter(database)
	commits := map[string]bool{} // by prepared statement
	late := false
	for kindBytes := 0; ; kindBytes = 1 { // the first message has no kind
		message, body, err := readMessage(from, kindBytes)
		if err != nil {
			break
		}
		isCommit := false
		switch text := bytes.SplitN(body, []byte{0}, 3); message[0] {
		case 'P': // Parse: a statement's name and text
			commits[string(text[0])] = string(text[1]) == "COMMIT"
		case 'B': // Bind: a portal's name and a statement's
			isCommit = commits[string(text[1])]
		case 'Q': // Query: a text
			isCommit = string(text[0]) == "COMMIT"
		}
		if isCommit && p.fires(beforeCommit) {
			return
		}
		late = late || (isCommit && p.fires(lateCommit))
		_, _ = to.Write(message) // Flush has the error
		if from.Buffered() > 0 {
			continue
		}
		if late {
			_ = server.Close()
			time.Sleep(10 * pause)
		}
		if to.Flush() != nil {
			return
		}
	}
	if late { // the database must not find the connection gone before it has read the COMMIT
		time.Sleep(10 * pause)
	}
}

func (p *proxy) reply(database, server net.Conn) {
	from, to := bufio.NewReader(database), bufio.NewWriter(server)
	for {
		message, body, err := readMessage(from, 1)
		if err != nil || (message[0] == 'C' && string(body) == "COMMIT\x00" && p.fires(afterCommit)) {
			return
		}
		_, _ = to.Write(message) // Flush has the error
		if from.Buffered() == 0 && to.Flush() != nil {
			return
		}
	}
}

// readMessage reads a kind, a length that counts itself, and a body.
func readMessage(from *bufio.Reader, kindBytes int) (message, body []byte, _ error) {
	head, err := from.Peek(kindBytes + 4)
	if err != nil {
		return nil, nil, err
	}
	message = make([]byte, kindBytes+int(binary.BigEndian.Uint32(head[kindBytes:])))
	_, err = io.ReadFull(from, message)
	return message, message[kindBytes+4:], err
}
