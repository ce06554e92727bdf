package catalog

// Catalog is one immutable version of all descriptors.
type Catalog struct{}

// Draft is a transaction's DDL, laid over the latest committed Catalog.
type Draft struct{}

// Path is where a session looks for unqualified names.
type Path struct {
	Database OID
	// Schemas is the search path as it is searched: the temporary schema, if there is one, and
	// pg_catalog come first unless the setting places them.
	Schemas []OID
	// Creation is the schema of new objects, and Temporary that of temporary ones. Either may be zero.
	Creation, Temporary OID
}
