package grpcapi

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/assent-pdp/assent/pdp/internal/api/admission"
	"github.com/assent-pdp/assent/pdp/internal/service"
)

// sendWithin ends the turn of a sender who has stopped.
const sendWithin = 30 * time.Second

// wire is grpc-go's own stream. Its documented API cannot tell a message's size before it has read it all.
type wire interface {
	ReadMessageHeader(header []byte) error
	Read(n int) (mem.BufferSlice, error)
	WriteStatus(*status.Status) error
}

var errCompressed = status.Error(codes.Unimplemented, "this server takes no compressed messages: turn compression off")

// Read fills in the request of a unary call whose handler has not decoded it, and gives the room that it takes.
func Read(ctx context.Context, request proto.Message, limit int) (admission.Share, error) {
	taken, err := readNext(ctx, request, limit)
	if errors.Is(err, io.EOF) {
		err = service.BadRequest(errors.New("the call has no request message"))
	}
	return taken, err
}

// readNext is Read for any message of a call. After the last, the error is io.EOF.
func readNext(ctx context.Context, message proto.Message, limit int) (admission.Share, error) {
	stream := grpc.ServerTransportStreamFromContext(ctx).(wire)
	var header [5]byte
	if err := stream.ReadMessageHeader(header[:]); err != nil {
		return admission.Share{}, brokenOff(err)
	}
	size := int64(binary.BigEndian.Uint32(header[1:]))
	if header[0] != 0 {
		return admission.Share{}, errCompressed
	}
	if size > int64(limit) {
		return admission.Share{}, service.BadRequest(fmt.Errorf("the message is %d bytes, over the limit of %d", size, limit))
	}
	var sending *time.Timer
	if size > admission.SmallBytes {
		turn, err := admission.Turn(ctx, size)
		if err != nil {
			return admission.Share{}, err
		}
		defer turn.GiveBack()
		sending = time.AfterFunc(sendWithin, func() {
			_ = stream.WriteStatus(status.Newf(codes.DeadlineExceeded, "the message did not arrive within %s", sendWithin)) // it may have ended
		})
	}
	pieces, err := stream.Read(int(size))
	if sending != nil {
		sending.Stop()
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return admission.Share{}, brokenOff(err)
	}
	whole := pieces.MaterializeToBuffer(mem.DefaultBufferPool())
	pieces.Free()
	defer whole.Free()

	taken, err := admit(ctx, whole.ReadOnlyData(), message)
	if err != nil {
		return admission.Share{}, err
	}
	if err := proto.Unmarshal(whole.ReadOnlyData(), message); err != nil {
		taken.GiveBack()
		return admission.Share{}, service.BadRequest(fmt.Errorf("the message cannot be read: %w", err))
	}
	return taken, nil
}

func admit(ctx context.Context, encoded []byte, message proto.Message) (admission.Share, error) {
	var c census
	if len(encoded) > admission.TinyBytes {
		if err := c.count(encoded, message.ProtoReflect().Descriptor(), 0); err != nil {
			return admission.Share{}, service.BadRequest(err)
		}
	}
	return admission.Admit(ctx, encoded, c.fields)
}

// brokenOff keeps a sender's fault from passing for the server's.
func brokenOff(err error) error {
	if _, isStatus := status.FromError(err); isStatus || errors.Is(err, io.EOF) {
		return err
	}
	return status.Errorf(codes.Canceled, "the message broke off: %v", err)
}
