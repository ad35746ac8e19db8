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

// sendTimeout frees the read slot of a sender that has stalled.
const sendTimeout = 30 * time.Second

// transportStream is grpc-go's own stream. Its documented API cannot tell a message's size before it has read it all.
type transportStream interface {
	ReadMessageHeader(header []byte) error
	Read(n int) (mem.BufferSlice, error)
	WriteStatus(*status.Status) error
}

var errCompressed = status.Error(codes.Unimplemented, "this server takes no compressed messages: turn compression off")

// Read decodes the request of a unary call whose handler has not done so, and reserves memory for it.
func Read(ctx context.Context, request proto.Message, limit int) (admission.Reservation, error) {
	reserved, err := readNext(ctx, request, limit)
	if errors.Is(err, io.EOF) {
		err = service.BadRequest(errors.New("the call has no request message"))
	}
	return reserved, err
}

// readNext is Read for any message of a call. After the last, the error is io.EOF.
func readNext(ctx context.Context, message proto.Message, limit int) (admission.Reservation, error) {
	stream := grpc.ServerTransportStreamFromContext(ctx).(transportStream)
	var header [5]byte
	if err := stream.ReadMessageHeader(header[:]); err != nil {
		return admission.Reservation{}, asClientError(err)
	}
	size := int64(binary.BigEndian.Uint32(header[1:]))
	if header[0] != 0 {
		return admission.Reservation{}, errCompressed
	}
	if size > int64(limit) {
		err := fmt.Errorf("the message is %d bytes, over the limit of %d", size, limit)
		return admission.Reservation{}, service.BadRequest(err)
	}
	var sending *time.Timer
	if size > admission.SmallBytes {
		slot, err := admission.ReadSlot(ctx, size)
		if err != nil {
			return admission.Reservation{}, err
		}
		defer slot.Release()
		sending = time.AfterFunc(sendTimeout, func() {
			late := status.Newf(codes.DeadlineExceeded, "the message did not arrive within %s", sendTimeout)
			_ = stream.WriteStatus(late) // the stream may have ended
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
		return admission.Reservation{}, asClientError(err)
	}
	whole := pieces.MaterializeToBuffer(mem.DefaultBufferPool())
	pieces.Free()
	defer whole.Free()

	reserved, err := reserve(ctx, whole.ReadOnlyData(), message)
	if err != nil {
		return admission.Reservation{}, err
	}
	if err := proto.Unmarshal(whole.ReadOnlyData(), message); err != nil {
		reserved.Release()
		return admission.Reservation{}, service.BadRequest(fmt.Errorf("the message cannot be read: %w", err))
	}
	return reserved, nil
}

func reserve(ctx context.Context, encoded []byte, message proto.Message) (admission.Reservation, error) {
	var c fieldCounter
	if len(encoded) > admission.TinyBytes {
		if err := c.count(encoded, message.ProtoReflect().Descriptor(), 0); err != nil {
			return admission.Reservation{}, service.BadRequest(err)
		}
	}
	return admission.Reserve(ctx, encoded, c.fields)
}

// asClientError reports a broken stream as cancelled, so that it does not count as the server's failure.
func asClientError(err error) error {
	if _, isStatus := status.FromError(err); isStatus || errors.Is(err, io.EOF) {
		return err
	}
	return status.Errorf(codes.Canceled, "the message broke off: %v", err)
}
