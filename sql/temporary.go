package sql

import "github.com/freshetdb/freshet/sql/ddl"

var beforeCommit, dropTemporary = ddl.BeforeCommit, ddl.DropTemporary
