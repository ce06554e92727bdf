package jsonb

import (
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// Concat is the operator ||: two objects are merged, and anything else is joined as arrays.
func (v *Value) Concat(other *Value) (*Value, error) {
	if v.kind == Object && other.kind == Object {
		return NewObject(slices.Concat(v.Members(), other.Members()))
	}
	return NewArray(slices.Concat(v.asElements(), other.asElements()))
}

func (v *Value) asElements() []Member {
	if v.kind == Array {
		return v.Members()
	}
	return []Member{{Value: v}}
}

func cannot(what string) error { return pgerr.New(pgerr.InvalidParameterValue, "cannot %s", what) }

// Without drops an object's members with these keys, or an array's strings.
func (v *Value) Without(keys ...string) (*Value, error) {
	if v.IsScalar() {
		return nil, cannot("delete from scalar")
	}
	keys = slices.Sorted(slices.Values(keys))
	return newContainer(v.kind, slices.DeleteFunc(slices.Clone(v.Members()), func(m Member) bool {
		if v.kind == Array {
			m.Key = m.Value.text
		}
		_, listed := slices.BinarySearch(keys, m.Key)
		return listed && (v.kind == Object || m.Value.kind == String)
	})), nil
}

// WithoutElement drops an array's element, counted as Element counts.
func (v *Value) WithoutElement(index int64) (*Value, error) {
	switch {
	case v.IsScalar():
		return nil, cannot("delete from scalar")
	case v.kind == Object:
		return nil, cannot("delete from object using integer index")
	case v.Element(index) == nil:
		return v, nil
	}
	return v.splice(v.position(index), 1), nil
}

// Edit is what to do at the end of a path.
type Edit uint8

// The edits. Set and the inserts add a member that is missing, at the nearer end of an array.
const (
	Delete Edit = iota
	Replace
	Set
	InsertBefore
	InsertAfter
)

// NullStep stands for SQL's NULL in a path, as no text can. It is an error only if it is reached.
const NullStep = "\x00"

// Edit changes the place that a path leads to. A path that breaks off earlier changes nothing.
func (v *Value) Edit(path []string, edit Edit, value *Value) (*Value, error) {
	switch {
	case v.IsScalar() && edit == Delete:
		return nil, cannot("delete path in scalar")
	case v.IsScalar():
		return nil, cannot("set path in scalar")
	case len(v.Members()) == 0 && edit <= Replace:
		return v, nil
	}
	edited, err := v.edit(path, 0, edit, value)
	if err != nil {
		return nil, err
	}
	return edited.checked()
}

func (v *Value) edit(path []string, level int, edit Edit, value *Value) (_ *Value, err error) {
	if level < len(path) && path[level] == NullStep {
		return nil, pgerr.New(pgerr.NullValueNotAllowed, "path element at position %d is null", level+1)
	}
	if v.IsScalar() || level == len(path) {
		return v, nil
	}
	i, key, found, err := v.locate(path[level], level)
	last := level == len(path)-1
	switch {
	case err != nil:
		return nil, err
	case !found && (!last || edit <= Replace):
		return v, nil
	case !found:
		return v.splice(i, 0, Member{key, value}), nil
	case !last:
		if value, err = v.Members()[i].Value.edit(path, level+1, edit, value); err != nil {
			return nil, err
		}
		return v.splice(i, 1, Member{key, value}), nil
	case edit == Delete:
		return v.splice(i, 1), nil
	case edit <= Set:
		return v.splice(i, 1, Member{key, value}), nil
	case v.kind == Object:
		return nil, pgerr.New(pgerr.InvalidParameterValue, "cannot replace existing key").
			WithHint("Try using the function jsonb_set to replace key value.")
	case edit == InsertAfter:
		i++
	}
	return v.splice(i, 0, Member{key, value}), nil
}

// maxPadding bounds the nulls that one assignment may add to an array.
const maxPadding = 1 << 20

// Assign is an assignment through subscripts. Unlike Edit, it makes whatever the path lacks, the
// document included, and pads an array with nulls.
func Assign(document *Value, path []string, value *Value) (*Value, error) {
	if len(path) > MaxDepth {
		return nil, tooDeep()
	}
	return assign(document, path, 0, value)
}

func assign(v *Value, path []string, level int, value *Value) (*Value, error) {
	if level == len(path) {
		return value, nil
	}
	index, isIndex := parseIndex(path[level])
	switch {
	case v == nil && isIndex:
		v = newContainer(Array, nil)
	case v == nil:
		v = newContainer(Object, nil)
	case v.IsScalar():
		return nil, cannot("replace existing key")
	}
	i, key, found, err := v.locate(path[level], level)
	if err != nil {
		return nil, err
	}
	var old *Value
	var replaced, padding int
	if found {
		old, replaced = v.Members()[i].Value, 1
	} else if v.kind == Array {
		padding = int(index) - i
		if padding < 0 || padding > maxPadding {
			return nil, pgerr.New(pgerr.InvalidParameterValue,
				"path element at position %d is out of range: %d", level+1, index)
		}
	}
	if value, err = assign(old, path, level+1, value); err != nil {
		return nil, err
	}
	return v.splice(i, replaced,
		append(slices.Repeat([]Member{{Value: null}}, padding), Member{key, value})...).checked()
}

// locate finds the member that a step names, or where it would go.
func (v *Value) locate(step string, level int) (position int, key string, found bool, err error) {
	if v.kind == Object {
		position, found = v.search(step)
		return position, step, found, nil
	}
	index, ok := parseIndex(step)
	if !ok {
		return 0, "", false, pgerr.New(pgerr.InvalidTextRepresentation,
			`path element at position %d is not an integer: "%s"`, level+1, step)
	}
	return min(max(v.position(index), 0), len(v.Members())), "", v.Element(index) != nil, nil
}

func parseIndex(step string) (int64, bool) {
	if step == "" || step[0] > '9' {
		return 0, false // spares a key the cost of strconv's error
	}
	index, err := strconv.ParseInt(strings.TrimLeft(step, " "), 10, 32)
	return index, err == nil
}

func (v *Value) splice(at, remove int, insert ...Member) *Value {
	return newContainer(v.kind, slices.Concat(v.Members()[:at], insert, v.Members()[at+remove:]))
}
