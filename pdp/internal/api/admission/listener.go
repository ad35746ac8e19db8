package admission

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
)

// Listen returns a listener whose connections can admit calls. It limits those that have shown no credential by
// closing an old one, never by refusing a new one, so that a probe or a runner gets in during a flood.
func (c *Controller) Listen(inner net.Listener) net.Listener {
	return &listener{Listener: inner, controller: c, bySource: map[netip.Prefix]int{}}
}

type listener struct {
	net.Listener
	controller *Controller

	// The controller's mutex guards these.
	anonymous []*Conn // oldest first
	bySource  map[netip.Prefix]int
	closed    bool
}

func (l *listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c, conn := l.controller, newConn(accepted, l)
	c.mu.Lock()
	var evicted *Conn
	if len(l.anonymous) >= c.limits.AnonymousConnections {
		evicted = l.leastDeserving()
	}
	l.anonymous = append(l.anonymous, conn)
	l.bySource[conn.source]++
	c.conns++
	closed := l.closed
	c.mu.Unlock()

	if evicted != nil {
		_ = c.refusals.anonymousConnections.refuse(c.anonymous) // there is no call to tell
		_ = evicted.Close()
	}
	if closed {
		_ = conn.Close()
		return nil, net.ErrClosed
	}
	return conn, nil
}

// leastDeserving returns the oldest connection of the source that has the most. Age alone decides within a source,
// because a connection that is new has had no time to show that it is a good one.
func (l *listener) leastDeserving() *Conn {
	return slices.MaxFunc(l.anonymous, func(a, b *Conn) int { // which returns the first of equals
		return cmp.Compare(l.bySource[a.source], l.bySource[b.source])
	})
}

// forget stops counting a connection as anonymous.
func (l *listener) forget(conn *Conn) {
	i := slices.Index(l.anonymous, conn)
	l.anonymous = slices.Delete(l.anonymous, i, i+1)
	l.bySource[conn.source]--
	if l.bySource[conn.source] == 0 {
		delete(l.bySource, conn.source)
	}
}

// Close also closes the connections that have sent no call. Both servers would wait for those before they stopped.
func (l *listener) Close() error {
	err := l.Listener.Close()
	l.controller.mu.Lock()
	l.closed = true
	unused := slices.DeleteFunc(slices.Clone(l.anonymous), func(conn *Conn) bool { return conn.used.Load() })
	l.controller.mu.Unlock()
	for _, conn := range unused {
		_ = conn.Close()
	}
	return err
}

// sourceOf takes a whole IPv6 network as one source, since one host can use any address in it.
func sourceOf(remote net.Addr) netip.Prefix {
	tcp, _ := remote.(*net.TCPAddr)
	address := tcp.AddrPort().Addr().Unmap()
	source, _ := address.Prefix(min(address.BitLen(), 64)) // the length is always valid
	return source
}
