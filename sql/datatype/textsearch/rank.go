package textsearch

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// Ranks are computed in PostgreSQL's precision, step by step, so that they are the same to the last digit.

// The bits of the argument that says how to normalise a rank.
const (
	byLogOfWords = 1 << iota
	byWords
	bySpread
	byLexemes
	byLogOfLexemes
	belowOne
)

// ranking is one call's arguments.
type ranking struct {
	// weights has what a word of each weight counts for.
	weights [4]float32
	vector
	query         *node
	normalization int64
	stop          builtin.Interruption
}

func rankFunctions() (functions []builtin.Function) {
	for _, args := range [][]*types.Type{
		{Vector, Query}, {Vector, Query, types.Int4},
		{types.Float4.Array, Vector, Query}, {types.Float4.Array, Vector, Query, types.Int4},
	} {
		functions = append(functions,
			builtin.Fn("ts_rank", types.Float4, ranker((*ranking).byFrequency), args...),
			builtin.Fn("ts_rank_cd", types.Float4, ranker((*ranking).byCovers), args...))
	}
	return functions
}

func ranker(rank func(*ranking) float32) builtin.Scalar {
	return builtin.PerCall(func(call *builtin.Call) builtin.Scalar {
		var last lastQuery
		r := &ranking{stop: builtin.InterruptionOf(call.Env)}
		return builtin.OnValues(func(_ *builtin.Call, args []types.Value) (types.Value, error) {
			r.weights = [...]float32{0.1, 0.2, 0.4, 1}
			if call.Args[0] != Vector {
				if err := r.setWeights(types.As[*types.Array](args[0])); err != nil {
					return types.Null, err
				}
				args = args[1:]
			}
			r.vector, r.query = vector(args[0].Text()), last.unpack(args[1].Text())
			if len(args) > 2 {
				r.normalization = args[2].Int()
			}
			if r.vector == "" || r.query == nil {
				return types.Of(0.0), nil
			}
			return types.Of(float64(rank(r))), r.stop()
		})
	})
}

func (r *ranking) setWeights(given *types.Array) error {
	switch {
	case len(given.Dims) != 1:
		return pgerr.New(pgerr.ArraySubscriptError, "array of weight must be one-dimensional")
	case len(given.Values) < len(r.weights):
		return pgerr.New(pgerr.ArraySubscriptError, "array of weight is too short")
	case slices.ContainsFunc(given.Values, types.Value.IsNull):
		return pgerr.New(pgerr.NullValueNotAllowed, "array of weight must not contain nulls")
	}
	for i := range r.weights {
		if weight := given.Values[i].Float(); weight > 1 {
			return pgerr.New(pgerr.InvalidParameterValue, "weight out of range")
		} else if weight >= 0 {
			r.weights[i] = float32(weight)
		}
	}
	return nil
}

// byFrequency is ts_rank. A query that wants several words ranks by how near they are, and another by how often.
func (r *ranking) byFrequency() float32 {
	operands := r.query.operands()
	slices.SortStableFunc(operands, func(a, b *node) int { return strings.Compare(a.lexeme, b.lexeme) })
	operands = slices.CompactFunc(operands, func(a, b *node) bool { return a.lexeme == b.lexeme })
	if len(operands) > 1 && (r.query.op == and || r.query.op == followedBy) {
		return r.normalized(r.nearness(operands))
	}
	var rank float32
	for _, operand := range operands {
		for _, list := range r.matching(operand) {
			const sumOfInverseSquares = 1.64493406685
			rank = float32(float64(rank) + float64(r.frequency(list))/sumOfInverseSquares)
		}
	}
	return r.normalized(rank / float32(len(operands)))
}

// frequency counts a lexeme's nth position by the inverse of n squared, but its heaviest in full.
func (r *ranking) frequency(list positions) float32 {
	if list == "" {
		return r.weights[0]
	}
	sum, heaviest, discounted := float32(0), float32(-1), float32(0)
	for i := range list.len() {
		weight := r.weights[list.at(i).weight()]
		share := weight / float32((i+1)*(i+1))
		if sum += share; weight > heaviest {
			heaviest, discounted = weight, share
		}
	}
	return heaviest + sum - discounted
}

func (r *ranking) nearness(operands []*node) float32 {
	rank := float32(-1)
	var earlier []positions
	for _, operand := range operands {
		var own []positions
		for _, list := range r.matching(operand) {
			own = append(own[:0], list)
			for i := 0; i < len(earlier) && r.stop() == nil; i++ {
				rank = r.addPairs(rank, list, earlier[i])
			}
		}
		earlier = append(earlier, own...)
	}
	if rank < 0 {
		return 1e-20
	}
	return rank
}

// addPairs takes a lexeme that has no positions to be at the end.
func (r *ranking) addPairs(rank float32, a, b positions) float32 {
	const atTheEnd, farthest = "\x3f\xff", 100
	for p := range cmp.Or(a, atTheEnd).all {
		for q := range cmp.Or(b, atTheEnd).all {
			distance, closeness := max(p.place()-q.place(), q.place()-p.place()), float32(1e-30)
			if distance == 0 && a != "" && b != "" {
				continue
			}
			if 0 < distance && distance <= farthest {
				closeness = float32(1 / (1.005 + 0.05*math.Exp(float64(distance)/1.5-2)))
			}
			pair := float32(math.Sqrt(float64(r.weights[p.weight()] * r.weights[q.weight()] * closeness)))
			if rank >= 0 {
				pair = float32(1 - (1-float64(rank))*(1-float64(pair)))
			}
			rank = pair
		}
	}
	return rank
}

func (r *ranking) normalized(rank float32) float32 {
	if r.normalization == 0 {
		return rank
	}
	lexemes, words := r.counts()
	divide := func(bit int64, divisor float64) {
		if r.normalization&bit != 0 {
			rank = float32(float64(rank) / divisor)
		}
	}
	divide(byLogOfWords, math.Log2(float64(words+1)))
	divide(byWords, float64(words))
	divide(byLexemes, float64(lexemes))
	divide(byLogOfLexemes, math.Log2(float64(lexemes+1)))
	divide(belowOne, float64(rank+1))
	return rank
}
