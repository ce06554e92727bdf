package sql

import "github.com/freshetdb/freshet/sql/plug"

// No statement makes a temporary table yet, so there is none to empty or drop.

func beforeCommit(plug.Session) error { return nil }

func dropTemporary(plug.Session) error { return nil }
