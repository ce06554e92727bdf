// Package datatype lists the types that are packages of their own. Each declares its forms, casts, operators and
// functions when the program starts, and nothing else names it. docs/extending.md shows how to add one.
package datatype

import (
	_ "github.com/freshetdb/freshet/sql/datatype/lsn" // pg_lsn
)
