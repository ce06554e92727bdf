// Package datastream is MatrixOne's DataStream protocol, and the engine that reads external tables
// through it. The server's side is package gateway.
//
// The protocol is one gRPC method, whose messages are generated from datastream.proto.
package datastream

//go:generate protoc --go_out=. --go_opt=paths=source_relative datastream.proto

// The service, and its one method.
const (
	ServiceName = "datastream.v1.DataStream"
	MethodName  = "Read"
)

// MaxChunkBytes is the largest chunk that a client accepts.
const MaxChunkBytes = 32 << 20

// The kinds of failure.
const (
	UnknownError    = ErrorCode_ERROR_UNKNOWN
	TableNotFound   = ErrorCode_ERROR_TABLE_NOT_FOUND
	DatasourceError = ErrorCode_ERROR_DATASOURCE_ERROR
	Unauthenticated = ErrorCode_ERROR_UNAUTHENTICATED
)

// ChunkFrame is a response with rows.
func ChunkFrame(data []byte) *ReadResponse {
	return &ReadResponse{Payload: &ReadResponse_Chunk{&Chunk{Data: data}}}
}

// ErrorFrame is the response that fails a read.
func ErrorFrame(code ErrorCode, message string) *ReadResponse {
	return &ReadResponse{Payload: &ReadResponse_Error{&Error{Code: code, Message: []byte(message)}}}
}
