package jsonpath

import (
	"errors"
	"unsafe"

	"github.com/freshetdb/freshet/internal/nesting"
	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

// Search is what paths are applied in. It is used by one goroutine at a time.
type Search struct {
	Env types.Env
	// Stop is asked now and then whether the statement has been cancelled.
	Stop builtin.Interruption
	// Variable gives the value of $name.
	Variable func(name string) (Item, bool)
	// UseZone lets the session's zone convert between times with a zone and times without.
	UseZone bool
}

// mismatch is an error that comes of the document, and not of the path or the server.
type mismatch struct{ error }

func (m mismatch) Unwrap() error { return m.error }

// Mismatch makes an error that a filter takes for unknown, and that silent and ON ERROR suppress.
func Mismatch(code pgerr.Code, format string, args ...any) error {
	return mismatch{pgerr.New(code, format, args...)}
}

// AsMismatch makes a mismatch of an error, which may be nil, unless it tells of the server's state or limits.
func AsMismatch(err error) error {
	if err == nil {
		return nil
	}
	switch pgerr.From(err).Code[:2] {
	case "22", "23", "3F", "42":
		return mismatch{err}
	}
	return err
}

// IsMismatch reports whether an error may be suppressed.
func IsMismatch(err error) bool {
	_, is := errors.AsType[mismatch](err)
	return is
}

// Query gives the items that a path finds. With an error, they are those found before it.
func (s *Search) Query(path *Path, document *jsonb.Value) ([]Item, error) {
	var found sequence
	err := s.start(path, document).apply(path.head, Item{JSON: document}, &found)
	return found.items, err
}

// Exists reports whether a path finds anything.
func (s *Search) Exists(path *Path, document *jsonb.Value) (bool, error) {
	return s.start(path, document).finds(path.head, Item{JSON: document})
}

func (s *Search) start(path *Path, document *jsonb.Value) *run {
	return &run{Search: s, root: Item{JSON: document}, lax: !path.strict, lenient: !path.strict}
}

// run is one application of a path to a document.
type run struct {
	*Search
	root, current Item
	// length is that of the array whose subscript is being computed.
	length int
	// lenient passes over an item that lacks the structure wanted. It holds in lax mode, and after .**
	lax, lenient bool
	depth, steps int
	// objects counts those that .keyvalue() has met.
	objects int64
}

// sequence collects the items that come out of a chain.
type sequence struct {
	items []Item
	bytes int
	// wantsAny ends the search at the first item, with errFound.
	wantsAny bool
	// unwraps takes the elements of an array in its place.
	unwraps bool
}

var errFound = errors.New("an item was found")

func (s *sequence) add(it Item) error {
	switch {
	case s.wantsAny:
		return errFound
	case s.unwraps && it.is(jsonb.Array):
		for _, element := range it.JSON.Members() {
			s.items = append(s.items, Item{JSON: element.Value})
		}
		s.bytes += len(it.JSON.Members()) * 2 * int(unsafe.Sizeof(it))
	case it.JSON.IsScalar(): // which may have been computed
		s.items, s.bytes = append(s.items, it), s.bytes+it.JSON.Bytes()
	default:
		s.items, s.bytes = append(s.items, it), s.bytes+containerBytes
	}
	return valuesize.Check(s.bytes)
}

// containerBytes allows for an object that .keyvalue() has made. Any other is a part of the document.
const containerBytes = 512

// finds looks no further than the first item, unless a later one could be an error.
func (r *run) finds(n *node, it Item) (bool, error) {
	found := sequence{wantsAny: r.lax}
	err := r.apply(n, it, &found)
	if errors.Is(err, errFound) {
		return true, nil
	}
	return len(found.items) > 0, err
}

// operand gives the items of an operator's operand.
func (r *run) operand(n *node, it Item) ([]Item, error) {
	found := sequence{unwraps: r.lax}
	err := r.apply(n, it, &found)
	return found.items, err
}

// maxDepth bounds the recursion through the path and, for .**, through the document.
const maxDepth = 8 * nesting.Ceiling

// tick counts a step of the work, which may grow exponentially with the path.
func (r *run) tick() error {
	if r.steps++; r.steps%256 == 0 {
		return r.Stop()
	}
	return nil
}

func (r *run) descend() error {
	if r.depth++; r.depth > maxDepth {
		return nesting.TooDeep("the search of a jsonpath", maxDepth)
	}
	return r.tick()
}

func (r *run) ascend() { r.depth-- }

// apply takes an item through a chain, which may be empty.
func (r *run) apply(n *node, it Item, out *sequence) error {
	if n == nil {
		return out.add(it)
	}
	defer r.ascend()
	if err := r.descend(); err != nil {
		return err
	}
	if !r.lax || !n.unwraps() || !it.is(jsonb.Array) {
		return r.step(n, it, out)
	}
	for _, element := range it.JSON.Members() {
		if err := r.tick(); err != nil {
			return err
		}
		if err := r.step(n, Item{JSON: element.Value}, out); err != nil {
			return err
		}
	}
	return nil
}

// unwraps reports whether lax mode applies a step to each element of an array, in place of the array.
func (n *node) unwraps() bool {
	return n.kind == member || n.kind == anyMember || n.kind == filter ||
		n.kind == method && n.text != "type" && n.text != "size"
}

func (r *run) step(n *node, it Item, out *sequence) error {
	switch n.kind {
	case member:
		return r.member(n, it, out)
	case anyMember, anyElement:
		return r.wildcard(n, it, out)
	case subscripts:
		return r.elements(n, it, out)
	case descendants:
		return r.descendants(n, it, 0, out)
	case filter:
		return r.filter(n, it, out)
	case sign:
		return r.sign(n, it, out)
	case method:
		return r.method(n, it, out)
	}
	result, err := r.single(n, it)
	if err != nil {
		return err
	}
	return r.apply(n.next, result, out)
}

// single computes a node that gives exactly one item.
func (r *run) single(n *node, it Item) (Item, error) {
	switch n.kind {
	case literal:
		return Item{JSON: n.value}, nil
	case root:
		return r.root, nil
	case current:
		return r.current, nil
	case lastIndex:
		return integer(int64(r.length - 1)), nil
	case arithmetic:
		return r.arithmetic(n, it)
	case variable:
		if value, found := r.Variable(n.text); found {
			return value, nil
		}
		return Item{}, pgerr.New(pgerr.UndefinedObject, `could not find jsonpath variable "%s"`, n.text)
	}
	truth, err := r.test(n, it)
	if truth == unknown {
		return Item{JSON: jsonb.NewNull()}, err
	}
	return Item{JSON: jsonb.NewBool(truth == yes)}, err
}
