// Package jsonpath is the SQL/JSON path language: the type jsonpath, and the functions and operators that search
// jsonb with it.
//
// A value of the type is held as its printed text, which reads back as the same path. A [Path] is that text parsed.
// It is immutable, and so is shared among statements.
package jsonpath

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/freshetdb/freshet/internal/nesting"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// Type is jsonpath.
var Type = types.Declare(&types.Type{
	OID: 4072, Name: "jsonpath", Category: types.CategoryUser, Rep: types.RepText, Size: -1,
}, 4073)

func init() {
	types.Define(Type, codec())
	builtin.Register(functions())
}

// binaryVersion leads the binary form. In version 1, the text follows.
const binaryVersion = 1

func codec() types.Codec[string] {
	c, parseBody := types.TextCodec(), types.ParseBinaryAsText(normalize)
	c.Parse = func(_ types.Env, text string) (string, error) { return normalize(text) }
	c.ParseBinary = func(env types.Env, data []byte) (string, error) {
		if len(data) == 0 || data[0] != binaryVersion {
			return "", pgerr.New(pgerr.InvalidBinaryRepresentation, "unsupported jsonpath version number")
		}
		return parseBody(env, data[1:])
	}
	c.AppendBinary = func(_ types.Env, buf []byte, text string) []byte {
		return append(append(buf, binaryVersion), text...)
	}
	c.Compare, c.AppendKey = nil, nil
	return c
}

func normalize(text string) (string, error) {
	path, err := parse(text, nesting.Limit())
	if err != nil {
		return "", err
	}
	return path.String(), nil
}

// recent has the paths that were loaded lately, by their text. It is emptied when it is full.
var recent struct {
	paths sync.Map
	bytes atomic.Int64
}

const maxRecentBytes = 4 << 20

// Load parses a value of the type.
func Load(text string) (*Path, error) {
	if path, found := recent.paths.Load(text); found {
		return path.(*Path), nil
	}
	text = strings.Clone(text) // the value may be a small part of a large buffer
	path, err := parse(text, nesting.Ceiling)
	if err != nil || path.bytes > maxRecentBytes {
		return path, err
	}
	if recent.bytes.Add(int64(path.bytes)) > maxRecentBytes {
		recent.paths.Clear()
		recent.bytes.Store(int64(path.bytes))
	}
	recent.paths.Store(text, path)
	return path, nil
}
