// Package extension lists what CREATE EXTENSION can add to a database. Each extension is a package that declares its
// types and functions when the program starts. docs/extending.md shows how to add one. The package statements,
// which has state, is instead registered with each engine.
package extension

import (
	_ "github.com/freshetdb/freshet/sql/extension/citext"   // text that ignores case
	_ "github.com/freshetdb/freshet/sql/extension/hstore"   // keys with values
	_ "github.com/freshetdb/freshet/sql/extension/ltree"    // paths of labels
	_ "github.com/freshetdb/freshet/sql/extension/pgcrypto" // digests and password hashes
	_ "github.com/freshetdb/freshet/sql/extension/trigram"  // pg_trgm
	_ "github.com/freshetdb/freshet/sql/extension/unaccent" // text without accents
	_ "github.com/freshetdb/freshet/sql/extension/uuidossp" // UUIDs of versions 1, 3, 4 and 5
)
