package eval

import "github.com/freshetdb/freshet/sql/types"

// minRowsToShare is the smallest batch in which repeats are looked for.
const minRowsToShare = 64

// repeats lets a call of one coded column, and otherwise of constants, be made once for each code in a batch.
type repeats struct {
	// arg is the position of the argument that varies.
	arg int
	// first[code+1] is one more than the batch's first row with that code. Between batches all are zero.
	first    []int32
	distinct types.Selection
	sources  []int32
	out      *types.Vector
}

// repeatsOf gives nil unless exactly one argument varies, and is of a type whose functions are slow enough to gain.
func repeatsOf(args []Node, argTypes []*types.Type) *repeats {
	varying := -1
	for n, arg := range args {
		if _, same := arg.(*uniform); same {
			continue
		}
		if varying >= 0 || !argTypes[n].CanBeLarge() {
			return nil
		}
		varying = n
	}
	if varying < 0 {
		return nil
	}
	return &repeats{arg: varying}
}

func (r *repeats) suits(args []*types.Vector, rows types.Selection) bool {
	return r != nil && args[r.arg].Book != nil && len(rows) >= minRowsToShare
}

func (r *repeats) apply(f *function, args []*types.Vector, rows types.Selection) (*types.Vector, error) {
	coded := args[r.arg]
	r.findFirsts(coded.Codes, rows)
	results, err := f.apply(args, r.distinct)
	if err != nil {
		return nil, err
	}
	if r.out == nil {
		r.out = types.NewVector(results.Type)
	}
	r.out.Reset(0)
	r.out.Gather(results, r.sources)
	// The constants may differ in the next batch, so these codes hold for this one alone.
	r.out.Book, r.out.Codes = new(types.Codebook), r.sources
	return r.out, nil
}

func (r *repeats) findFirsts(codes []int32, rows types.Selection) {
	r.distinct, r.sources = r.distinct[:0], r.sources[:0]
	for range rows.Span() {
		r.sources = append(r.sources, -1)
	}
	for _, i := range rows {
		at := int(codes[i]) + 1
		if at >= len(r.first) {
			r.first = append(r.first, make([]int32, at+1-len(r.first))...)
		}
		if r.first[at] == 0 {
			r.first[at], r.distinct = i+1, append(r.distinct, i)
		}
		r.sources[i] = r.first[at] - 1
	}
	for _, i := range r.distinct {
		r.first[codes[i]+1] = 0
	}
}
