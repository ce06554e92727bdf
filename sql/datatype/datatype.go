// Package datatype lists the types that are packages of their own. Each declares its forms, casts, operators and
// functions when the program starts. docs/extending.md shows how to add one.
package datatype

import (
	_ "github.com/freshetdb/freshet/sql/datatype/bitstring"  // bit, bit varying
	_ "github.com/freshetdb/freshet/sql/datatype/inet"       // inet, cidr
	_ "github.com/freshetdb/freshet/sql/datatype/jsonpath"   // jsonpath
	_ "github.com/freshetdb/freshet/sql/datatype/lsn"        // pg_lsn
	_ "github.com/freshetdb/freshet/sql/datatype/macaddr"    // macaddr, macaddr8
	_ "github.com/freshetdb/freshet/sql/datatype/money"      // money
	_ "github.com/freshetdb/freshet/sql/datatype/ranges"     // int4range and its kin
	_ "github.com/freshetdb/freshet/sql/datatype/textsearch" // tsvector, tsquery, regconfig
	_ "github.com/freshetdb/freshet/sql/datatype/timetz"     // time with time zone
	_ "github.com/freshetdb/freshet/sql/datatype/xid8"       // xid8
)
