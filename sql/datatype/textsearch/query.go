package textsearch

import (
	"cmp"
	"encoding/binary"
	"strings"

	"github.com/freshetdb/freshet/internal/legacycrc"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

const (
	// maxNodes bounds a query's size, and so every recursion over one.
	maxNodes    = 1 << 15
	maxDistance = 1 << 14
)

// operator is a node's kind. The numbers are those of the binary form.
type operator uint8

const (
	operand operator = iota
	not
	and
	or
	followedBy
	// stopWord holds the place of a word that a query leaves out, until the distances around it have been adjusted.
	stopWord
)

// node is a query or a part of one. The empty query is nil.
type node struct {
	op operator
	// not has only right.
	left, right *node
	distance    int

	lexeme  string
	weights weightSet
	prefix  bool
}

// names reports whether an operand stands for a lexeme, whatever its weight.
func (n *node) names(lexeme string) bool {
	return lexeme == n.lexeme || n.prefix && strings.HasPrefix(lexeme, n.lexeme)
}

// all gives each node, then those on its right, and then those on its left. That is the order of the binary form.
func (n *node) all(yield func(*node) bool) {
	for pending := []*node{n}; len(pending) > 0; {
		n, pending = pending[len(pending)-1], pending[:len(pending)-1]
		if n != nil {
			if !yield(n) {
				return
			}
			pending = append(pending, n.left, n.right)
		}
	}
}

func (n *node) operands() (operands []*node) {
	for part := range n.all {
		if part.op == operand {
			operands = append(operands, part)
		}
	}
	return operands
}

// join gives one side alone if the other is empty.
func join(op operator, distance int, left, right *node) *node {
	if left == nil || right == nil {
		return cmp.Or(left, right)
	}
	return &node{op: op, distance: distance, left: left, right: right}
}

func errQueryTooLarge() error {
	return pgerr.New(pgerr.ProgramLimitExceeded, "tsquery is too large (max %d words and operators)", maxNodes)
}

// pack gives the protocol's binary form, which is how a query is held.
func (n *node) pack() (string, error) {
	packed, count := make([]byte, 4, 64), 0
	for part := range n.all {
		if count++; count > maxNodes {
			return "", errQueryTooLarge()
		}
		switch part.op {
		case operand:
			packed = append(append(append(packed, 1, byte(part.weights), byteOf(part.prefix)), part.lexeme...), 0)
		case followedBy:
			distance := uint16(min(part.distance, maxDistance))
			packed = binary.BigEndian.AppendUint16(append(packed, 2, byte(part.op)), distance)
		default:
			packed = append(packed, 2, byte(part.op))
		}
	}
	binary.BigEndian.PutUint32(packed, uint32(count))
	return string(packed), nil
}

func byteOf(truth bool) byte {
	if truth {
		return 1
	}
	return 0
}

// unpack reads what pack wrote.
func unpack(packed string) *node {
	n, _ := readQuery(packed) // which is well formed
	return n
}

func readQuery(packed string) (n *node, _ error) {
	r := binaryReader{rest: packed}
	left := r.number(4)
	if left > maxNodes {
		return nil, errQueryTooLarge()
	}
	if left > 0 {
		n = r.node(&left)
	}
	if left != 0 {
		r.fail()
	}
	return n, r.end()
}

// node reads a tree, of at most so many nodes as are left.
func (r *binaryReader) node(left *int) *node {
	n := &node{}
	*left--
	switch kind := r.number(1); {
	case *left >= 0 && kind == 1:
		n.weights, n.prefix, n.lexeme = weightSet(r.number(1)), r.number(1) != 0, r.lexeme()
	case *left >= 0 && kind == 2:
		if n.op = operator(r.number(1)); n.op == followedBy {
			n.distance = r.number(2)
		}
		if n.right = r.node(left); n.op != not {
			n.left = r.node(left)
		}
	default:
		r.fail()
	}
	if n.op > followedBy || n.op == operand && n.lexeme == "" || n.weights > 0xf || n.distance > maxDistance {
		r.fail()
	}
	return n
}

// lastQuery remembers the tree of a call's last query, which is as a rule the same for every row.
type lastQuery struct {
	packed string
	tree   *node
}

func (q *lastQuery) unpack(packed string) *node {
	if packed != q.packed {
		q.packed, q.tree = packed, unpack(packed)
	}
	return q.tree
}

// appendQueryKey follows PostgreSQL's order: by size, and then by structure. Weights and prefixes make no difference.
func appendQueryKey(buf []byte, packed string) []byte {
	n, size := unpack(packed), 0
	for _, operand := range n.operands() {
		size += len(operand.lexeme) + 1
	}
	return n.appendKey(binary.BigEndian.AppendUint32(append(buf, packed[:4]...), uint32(size)))
}

func (n *node) appendKey(buf []byte) []byte {
	switch {
	case n == nil:
		return buf
	case n.op == operand:
		return appendOperandKey(buf, n.lexeme)
	}
	buf = n.left.appendKey(n.right.appendKey(append(buf, ^byte(n.op))))
	return binary.BigEndian.AppendUint16(buf, ^uint16(n.distance))
}

// appendOperandKey goes first by a checksum, downwards and with a sign.
func appendOperandKey(buf []byte, lexeme string) []byte {
	buf = binary.BigEndian.AppendUint32(append(buf, ^byte(operand)), ^legacycrc.Sum(lexeme)^1<<31)
	return types.AppendTextKey(buf, lexeme)
}
