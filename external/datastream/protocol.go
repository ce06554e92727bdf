// Package datastream is MatrixOne's DataStream protocol, and the engine that reads external tables
// through it. The server's side is package gateway.
//
// The protocol is one gRPC method, datastream.v1.DataStream/Read. Its four small messages are
// encoded by hand, which spares the build a protobuf compiler.
package datastream

import (
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
)

// The service, and its one method.
const (
	ServiceName = "datastream.v1.DataStream"
	MethodName  = "Read"
)

// MaxChunkBytes is the largest chunk that a client accepts.
const MaxChunkBytes = 32 << 20

// Request is a ReadRequest.
type Request struct{ Table, Filter, APIKey string }

// Response is a ReadResponse: a chunk of rows, unless it has a Failure.
type Response struct {
	Chunk   []byte
	Failure *Failure
}

// Failure is an Error frame. The stream then ends with status OK.
type Failure struct {
	Code    ErrorCode
	Message string
}

func (f *Failure) Error() string { return f.Message }

// ErrorCode is the kind of a Failure.
type ErrorCode uint64

// The codes.
const (
	UnknownError ErrorCode = iota
	TableNotFound
	DatasourceError
	Unauthenticated
)

// Codec is the gRPC codec of *Request and *Response.
type Codec struct{}

type message interface {
	encode() []byte
	decode(data []byte) error
}

// Name is the content subtype that every peer expects.
func (Codec) Name() string { return "proto" }

// Marshal encodes a message.
func (Codec) Marshal(v any) ([]byte, error) { return v.(message).encode(), nil }

// Unmarshal decodes a message, which may keep slices of data: gRPC gives this kind of codec a copy.
func (Codec) Unmarshal(data []byte, v any) error { return v.(message).decode(data) }

func (r *Request) encode() (data []byte) {
	for i, value := range []string{r.Table, r.Filter, r.APIKey} {
		if value != "" {
			data = protowire.AppendString(protowire.AppendTag(data, protowire.Number(i+1), protowire.BytesType), value)
		}
	}
	return data
}

func (r *Request) decode(data []byte) error {
	fields, err := splitFields(data)
	*r = Request{Table: string(fields[1].bytes), Filter: string(fields[2].bytes), APIKey: string(fields[3].bytes)}
	return err
}

func (r *Response) encode() []byte {
	if r.Failure != nil {
		failure := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), uint64(r.Failure.Code))
		return appendField(nil, 2, appendField(failure, 2, []byte(r.Failure.Message)))
	}
	// The inner message is written in place, to copy the chunk only once.
	inner := protowire.SizeTag(1) + protowire.SizeBytes(len(r.Chunk))
	data := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.BytesType), uint64(inner))
	return appendField(data, 1, r.Chunk)
}

func (r *Response) decode(data []byte) error {
	payload, outerErr := splitFields(data)
	chunk, chunkErr := splitFields(payload[1].bytes)
	failure, failureErr := splitFields(payload[2].bytes)
	*r = Response{Chunk: chunk[1].bytes}
	if payload[2].present {
		r.Failure = &Failure{ErrorCode(failure[1].varint), string(failure[2].bytes)}
	}
	return errors.Join(outerErr, chunkErr, failureErr)
}

func appendField(data []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(data, number, protowire.BytesType), value)
}

type field struct {
	present bool
	bytes   []byte
	varint  uint64
}

// splitFields indexes a message's fields by number, and skips those that the protocol lacks.
func splitFields(data []byte) (fields [4]field, err error) {
	for len(data) > 0 {
		number, kind, tagSize := protowire.ConsumeTag(data)
		if tagSize < 0 {
			return fields, protowire.ParseError(tagSize)
		}
		data = data[tagSize:]
		size := protowire.ConsumeFieldValue(number, kind, data)
		if size < 0 {
			return fields, protowire.ParseError(size)
		}
		if int(number) < len(fields) {
			fields[number].present = true
			switch kind {
			case protowire.BytesType:
				fields[number].bytes, _ = protowire.ConsumeBytes(data)
			case protowire.VarintType:
				fields[number].varint, _ = protowire.ConsumeVarint(data)
			}
		}
		data = data[size:]
	}
	return fields, nil
}
