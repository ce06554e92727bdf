package system

import (
	"cmp"
	"iter"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
)

// The OIDs of the catalogs that other catalogs point into.
const (
	typeCatalog       catalog.OID = 1247
	procCatalog       catalog.OID = 1255
	classCatalog      catalog.OID = 1259
	roleCatalog       catalog.OID = 1260
	databaseCatalog   catalog.OID = 1262
	defaultCatalog    catalog.OID = 2604
	constraintCatalog catalog.OID = 2606
	namespaceCatalog  catalog.OID = 2615
	opclassCatalog    catalog.OID = 2616
	operatorCatalog   catalog.OID = 2617
	opfamilyCatalog   catalog.OID = 2753
	ruleCatalog       catalog.OID = 2618
	extensionCatalog  catalog.OID = 3079
)

// Env is what the system relations and functions need of the statement that reads them.
type Env interface {
	bind.Resolver
	Txn() *storage.Txn
	Draft() *catalog.Draft
	Conform(t *types.Type, value types.Value) error
}

// reader reads one version of the catalog for a statement. It keeps the first error, which its maker
// checks at the end.
type reader struct {
	Env
	cat      *catalog.Catalog
	builtIns func() *routineList
	err      error
	// filling is set while a view's rows are made to be kept, and earlier if it has had others before.
	filling, earlier *contents
}

func (s *source) reader(env Env) *reader {
	return &reader{Env: env, cat: env.Catalog(), builtIns: s.routines}
}

// fail records an error, if it is one, and gives NULL.
func (r *reader) fail(err error) types.Value {
	r.err = cmp.Or(r.err, err)
	return types.Null
}

// objects gives the current database's schemas, each followed by what it holds.
func (r *reader) objects() iter.Seq[catalog.Descriptor] {
	return func(yield func(catalog.Descriptor) bool) {
		for schema := range r.cat.Schemas(r.Path().Database) {
			if !yield(schema) {
				return
			}
			for child := range r.cat.Children(schema.ID) {
				if !yield(child) {
					return
				}
			}
		}
	}
}

// all gives the current database's objects of one Go type.
func all[D catalog.Descriptor](r *reader) iter.Seq[D] {
	return func(yield func(D) bool) {
		for object := range r.objects() {
			if d, ok := object.(D); ok && !yield(d) {
				return
			}
		}
	}
}

func (r *reader) relations() iter.Seq[*catalog.Relation] { return all[*catalog.Relation](r) }

// eachRelation makes rows from each relation, and eachOfKind from each of one kind.
func eachRelation(rows func(r *reader, table *catalog.Relation, emit func(row))) func(*reader, func(row)) {
	return func(r *reader, emit func(row)) {
		for table := range r.relations() {
			r.part(table, func(r *reader) { rows(r, table, emit) })
		}
	}
}

func eachOfKind(kind catalog.Kind, one func(r *reader, table *catalog.Relation) row) func(*reader, func(row)) {
	return eachRelation(func(r *reader, table *catalog.Relation, emit func(row)) {
		if table.Kind() == kind {
			emit(one(r, table))
		}
	})
}

// nameOf is NULL for an object that does not exist.
func (r *reader) nameOf(id catalog.OID) types.Value {
	if object := r.cat.Get(id); object != nil {
		return text(object.Head().Name)
	}
	return types.Null
}

func (r *reader) databaseName() types.Value { return r.nameOf(r.Path().Database) }

// find reads a name as regclass or one of its kin does.
func (r *reader) find(regType *types.Type, name string) catalog.OID {
	value, err := regType.Parse(r.Env, name)
	r.fail(err)
	return oidOf(value)
}

func quote(name string) string { return syntax.QuoteName(name) }

func columnOf(table *catalog.Relation, id catalog.ColumnID) *catalog.Column {
	if position := table.Position(id); position >= 0 {
		return &table.Columns[position]
	}
	return nil
}

// catalogOf is the catalog that lists an object, or zero if none does.
func catalogOf(d catalog.Descriptor) catalog.OID {
	switch d := d.(type) {
	case *catalog.Database:
		return databaseCatalog
	case *catalog.Role:
		return roleCatalog
	case *catalog.Schema:
		return namespaceCatalog
	case *catalog.Relation:
		return either(d.Kind() == catalog.CompositeKind, typeCatalog, classCatalog)
	case *catalog.Enum, *catalog.Domain, *catalog.Range:
		return typeCatalog
	case *catalog.Collation:
		return collationCatalog
	case *catalog.Extension:
		return extensionCatalog
	case *catalog.Routine:
		return procCatalog
	}
	return 0
}
