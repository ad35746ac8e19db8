package grpcapi

import (
	"cmp"
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
)

// receiver is a goroutine that calls RecvMsg for a handler. RecvMsg has no deadline of its own, so a handler that
// called it could not give up on a sender that has stalled.
type receiver struct {
	streams chan grpc.ServerStream // closed to end the goroutine
	pieces  mem.BufferSlice
	result  chan error // has room for RecvMsg's error and the watchdog's
}

// idleReceivers keep their grown stacks for the next call.
var idleReceivers = make(chan *receiver, 64)

func takeReceiver() *receiver {
	select {
	case r := <-idleReceivers:
		return r
	default:
	}
	r := &receiver{streams: make(chan grpc.ServerStream, 1), result: make(chan error, 2)}
	go func() {
		for stream := range r.streams {
			r.result <- stream.RecvMsg(&r.pieces)
		}
	}()
	return r
}

func (r *receiver) release() {
	r.pieces = nil
	select {
	case idleReceivers <- r:
	default:
		close(r.streams)
	}
}

// receive waits for the call's next message, or until crowded is closed.
func (x *exchange) receive(crowded <-chan struct{}) (_ mem.BufferSlice, err error) {
	r := takeReceiver()
	x.server.watchdog.watch(r, x.conn)
	r.streams <- x.stream
	select {
	case err = <-r.result:
	case <-crowded:
		err = errCrowded
	}
	if late := x.server.watchdog.unwatch(r); late != nil || err != nil {
		close(r.streams) // if its RecvMsg has not returned, it will when the call ends
		return nil, asClientError(cmp.Or(late, err))
	}
	pieces := r.pieces
	r.release()
	return pieces, nil
}

// asClientError reports a broken stream as cancelled, so that it does not count as the server's failure.
func asClientError(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, errCrowded) {
		return err
	}
	if code := status.Code(err); code != codes.Internal && code != codes.Unknown && code != codes.Unavailable {
		return err
	}
	return status.Errorf(codes.Canceled, "the message broke off: %v", err)
}
