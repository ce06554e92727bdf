// Package uuidossp is the extension uuid-ossp, which makes UUIDs of versions 1, 3, 4 and 5.
package uuidossp

import (
	"crypto/rand"

	"github.com/google/uuid"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/types"
)

func init() {
	uuid.SetNodeID(randomNode()) // in place of a hardware address, which no client should learn
	builtin.RegisterExtension(builtin.Extension{
		Name: "uuid-ossp", Version: "1.1", Trusted: true, Comment: "generate universally unique identifiers (UUIDs)",
	}, []builtin.Function{
		constant("uuid_nil", uuid.Nil),
		constant("uuid_ns_dns", uuid.NameSpaceDNS),
		constant("uuid_ns_url", uuid.NameSpaceURL),
		constant("uuid_ns_oid", uuid.NameSpaceOID),
		constant("uuid_ns_x500", uuid.NameSpaceX500),
		generator("uuid_generate_v1", uuid.NewUUID),
		generator("uuid_generate_v1mc", withRandomNode),
		hashed("uuid_generate_v3", uuid.NewMD5),
		generator("uuid_generate_v4", uuid.NewRandom),
		hashed("uuid_generate_v5", uuid.NewSHA1),
	})
}

func generator(name string, generate func() (uuid.UUID, error)) builtin.Function {
	return builtin.Fn(name, types.UUID, builtin.OnValues(func(*builtin.Call, []types.Value) (types.Value, error) {
		id, err := generate()
		return types.Of(string(id[:])), err
	})).With(builtin.Volatile)
}

func constant(name string, id uuid.UUID) builtin.Function {
	return generator(name, func() (uuid.UUID, error) { return id, nil }).With(builtin.Immutable)
}

func hashed(name string, hash func(uuid.UUID, []byte) uuid.UUID) builtin.Function {
	function := builtin.Fn(name, types.UUID, builtin.Pure2(func(namespace, name string) string {
		id := hash(uuid.UUID([]byte(namespace)), []byte(name))
		return string(id[:])
	}), types.UUID, types.Text)
	function.ArgNames = []string{"namespace", "name"}
	return function
}

const nodeBytes = 6

// randomNode is marked as multicast and locally administered, so that it is no network card's.
func randomNode() []byte {
	node := make([]byte, nodeBytes)
	_, _ = rand.Read(node) // it never fails
	node[0] |= 0b11
	return node
}

func withRandomNode() (uuid.UUID, error) {
	id, err := uuid.NewUUID()
	copy(id[len(id)-nodeBytes:], randomNode())
	return id, err
}
