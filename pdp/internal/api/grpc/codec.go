package grpcapi

import (
	"io"

	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
)

// codec leaves requests encoded, so that they can be weighed first, and says when a large reply has left memory.
type codec struct{}

var protoCodec = encoding.GetCodecV2(protocodec.Name)

func (codec) Name() string { return protocodec.Name }

// Unmarshal fills a *mem.BufferSlice, which the receiver must free.
func (codec) Unmarshal(data mem.BufferSlice, target any) error {
	data.Ref()
	*target.(*mem.BufferSlice) = data
	return nil
}

func (codec) Marshal(message any) (mem.BufferSlice, error) {
	reply, isSized := message.(*sizedReply)
	if !isSized {
		return protoCodec.Marshal(message)
	}
	encoded, err := proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(make([]byte, 0, reply.size), reply.message)
	switch {
	case reply.release == nil:
		return mem.BufferSlice{mem.SliceBuffer(encoded)}, err
	case err != nil:
		reply.release()
		return nil, err
	default:
		return mem.BufferSlice{mem.NewBuffer(new(encoded), releasingPool(reply.release))}, nil
	}
}

// sizedReply is a reply that proto.Size has been called on.
type sizedReply struct {
	message proto.Message
	size    int
	// release gives back a large reply's room, once it has been written or dropped. It is nil for a small one.
	release func()
}

// releasingPool is the pool of one buffer. grpc-go puts the buffer back when it has no more use for it.
type releasingPool func()

func (releasingPool) Get(length int) *[]byte { return new(make([]byte, length)) }

func (release releasingPool) Put(*[]byte) { release() }

// noGzip stands in for gzip, which other packages register for the whole process. A few bytes of it could otherwise
// cost megabytes. It does not fail, because grpc-go would then answer the call itself, as an internal error.
type noGzip struct{}

// wasCompressed is what noGzip makes of any message. No valid message starts with a zero byte.
const wasCompressed = "\x00gzip"

func (noGzip) Type() string { return "gzip" }

func (noGzip) Do(io.Reader) ([]byte, error) { return []byte(wasCompressed), nil }
