package catalog

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/collation"
	"github.com/freshetdb/freshet/storage/kv"
)

// Duplicate adds copies of some descriptors, which the caller has locked, to a new database. Each OID that they
// define, and each space, is replaced throughout by a new one; it gives the OIDs by the old. References to roles
// and to other databases stay.
//
// It goes by the fields' types, so that no new kind of reference can be forgotten.
func (d *Draft) Duplicate(objects []Descriptor, from, to OID) (map[OID]OID, error) {
	copies := make([]Descriptor, len(objects))
	ids := map[OID]OID{}
	for i, object := range objects {
		stored, err := encode(object)
		if err == nil {
			copies[i], err = decode(stored, func(string) Definition { return nil })
		}
		if err != nil {
			return nil, err
		}
		eachField(reflect.ValueOf(copies[i]), func(id *OID) { ids[*id] = *id })
	}
	if err := d.renumber(ids, from, to); err != nil {
		return nil, err
	}
	for _, object := range copies {
		eachField(reflect.ValueOf(object), func(id *OID) { *id = ids[*id] })
		eachField(reflect.ValueOf(object), func(c *collation.Collation) { c.ID = cmp.Or(uint32(ids[OID(c.ID)]), c.ID) })
		eachField(reflect.ValueOf(object), func(space *kv.SpaceID) {
			if *space != 0 {
				*space = d.NewSpace()
			}
		})
		object.Head().revision = 1
		d.apply(change{object.Head().ID, object})
	}
	return ids, nil
}

// renumber gives new values to those of the OIDs that belong to a database, in their old order.
func (d *Draft) renumber(ids map[OID]OID, from, to OID) (err error) {
	ids[from] = to
	for _, id := range slices.Sorted(maps.Keys(ids)) {
		switch holder := d.view.holder(id); {
		case id == from || id < FirstUserID || types.ByOID(id) != nil:
		case holder != nil && d.view.DatabaseOf(holder) != from:
			err = d.holdReferences(nil, &Extra{Uses: []OID{holder.Head().ID}})
		case holder != nil && id == rowArrayID(holder.Head().ID):
			ids[id] = rowArrayID(ids[holder.Head().ID])
		default:
			ids[id], err = d.NewOID()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// eachField visits every value of a type that is within a descriptor as it has been decoded.
func eachField[T any](v reflect.Value, visit func(*T)) {
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[T]() && v.CanSet():
		visit(v.Addr().Interface().(*T))
	case (kind == reflect.Pointer || kind == reflect.Interface) && !v.IsNil():
		eachField(v.Elem(), visit)
	case kind == reflect.Struct:
		for i := range v.NumField() {
			eachField(v.Field(i), visit)
		}
	case kind == reflect.Slice:
		for i := range v.Len() {
			eachField(v.Index(i), visit)
		}
	}
}
