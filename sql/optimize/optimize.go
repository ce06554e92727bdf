// Package optimize rewrites a plan into one with the same rows that runs faster.
package optimize

import (
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/plug"
)

// Tree returns a tree with the same output columns and rows as root.
func Tree(_ plug.Session, root plan.Node) (plan.Node, error) { return root, nil }

// Rows estimates how many rows a node yields.
func Rows(plan.Node) float64 { return 1 }
