package builtin

import "slices"

// declared holds this package's functions. Each family's file adds its own when the program starts.
var declared []Function

func register(families ...[]Function) { declared = append(declared, slices.Concat(families...)...) }

// Library is the functions and operators that SQL can name. It is filled while the server starts,
// and only read afterwards.
type Library struct {
	all    []*Function
	byName map[qualifiedName][]*Function
}

type qualifiedName struct {
	schema, name string
	inExtension  bool
}

// NewLibrary returns a library of everything that this package declares.
func NewLibrary() *Library {
	library := &Library{byName: map[qualifiedName][]*Function{}}
	for _, function := range declared {
		if !function.isRelabel() {
			library.Add(function)
		}
		if named, isNamed := underOwnName(function); isNamed {
			library.Add(named)
		}
	}
	return library
}

// Add declares more functions.
func (l *Library) Add(functions ...Function) {
	for _, function := range functions {
		name := qualify(function.Schema, function.Name)
		name.inExtension = function.Extension != ""
		l.all = append(l.all, &function)
		l.byName[name] = append(l.byName[name], &function)
	}
}

// Lookup lists the overloads of a name. The empty schema is pg_catalog.
func (l *Library) Lookup(schema, name string) []*Function { return l.byName[qualify(schema, name)] }

// InExtensions lists the overloads of a name in all extensions.
func (l *Library) InExtensions(name string) []*Function {
	return l.byName[qualifiedName{name: name, inExtension: true}]
}

// All lists every function, in the order of declaration.
func (l *Library) All() []*Function { return l.all }

func qualify(schema, name string) qualifiedName {
	if schema == "pg_catalog" {
		schema = ""
	}
	return qualifiedName{schema: schema, name: name}
}
