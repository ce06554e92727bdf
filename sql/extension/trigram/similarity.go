package trigram

import (
	"slices"
	"strconv"
	"unicode"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/types"
)

// measure is one way to tell how like a text another is, from 0 to 1.
type measure struct {
	name, setting string
	// Each pair is an operator, and the one that takes its operands the other way round, if that differs.
	similar, distance [2]string
	of                func(c *comparer, sought, text string) float32
}

var (
	whole = measure{
		"similarity", "pg_trgm.similarity_threshold", [2]string{"%"}, [2]string{"<->"}, (*comparer).wholeSimilarity,
	}
	word = measure{
		"word_similarity", "pg_trgm.word_similarity_threshold", [2]string{"<%", "%>"}, [2]string{"<<->", "<->>"},
		func(c *comparer, sought, text string) float32 { return c.bestExtent(sought, text, false) },
	}
	strictWord = measure{
		"strict_word_similarity", "pg_trgm.strict_word_similarity_threshold", [2]string{"<<%", "%>>"},
		[2]string{"<<<->", "<->>>"},
		func(c *comparer, sought, text string) float32 { return c.bestExtent(sought, text, true) },
	}
)

func (m measure) threshold(env types.Env) float64 {
	text, _ := env.Setting(m.setting)
	threshold, _ := strconv.ParseFloat(text, 64) // the setting is canonical
	return threshold
}

func (m measure) functions() []builtin.Function {
	declare := func(name string, result *types.Type, scalar builtin.Scalar) builtin.Function {
		return builtin.Fn(name, result, scalar, types.Text, types.Text)
	}
	same := func(_ types.Env, similarity float32) float64 { return float64(similarity) }
	distance := func(_ types.Env, similarity float32) float64 { return float64(1 - similarity) }
	similar := func(env types.Env, similarity float32) bool { return float64(similarity) >= m.threshold(env) }
	functions := []builtin.Function{declare(m.name, types.Float4, measuring(m, false, same))}
	for i, suffix := range [...]string{"_op", "_commutator_op"} {
		if m.similar[i] == "" {
			break
		}
		for _, name := range []string{m.similar[i], m.name + suffix} {
			functions = append(functions, declare(name, types.Bool, measuring(m, i == 1, similar)).With(builtin.Stable))
		}
		distanceName := m.name + "_dist" + suffix
		if m.similar[1] == "" {
			distanceName = m.name + "_dist"
		}
		for _, name := range []string{m.distance[i], distanceName} {
			functions = append(functions, declare(name, types.Float4, measuring(m, i == 1, distance)))
		}
	}
	return functions
}

func measuring[R types.Native](m measure, swapped bool, result func(types.Env, float32) R) builtin.Scalar {
	return builtin.PerCall(func(call *builtin.Call) builtin.Scalar {
		c := &comparer{stop: builtin.InterruptionOf(call.Env)}
		return builtin.Binary(func(sought, text string) (R, error) {
			if swapped {
				sought, text = text, sought
			}
			return result(call.Env, m.of(c, sought, text)), c.stop()
		})
	})
}

// comparer keeps the trigrams of a call's last two arguments, one of which is as a rule the same for every row.
type comparer struct {
	texts [2]string
	sets  [2][]trigram
	stop  builtin.Interruption
}

func (c *comparer) set(argument int, text string) []trigram {
	if c.texts[argument] != text {
		c.texts[argument], c.sets[argument] = text, setOf(c.sets[argument], text)
	}
	return c.sets[argument]
}

func indexIn(set []trigram, t trigram) (int, bool) {
	return slices.BinarySearchFunc(set, t.order(), func(t trigram, order int) int { return t.order() - order })
}

// overlap counts the distinct trigrams of a text, and those of them that are sought.
type overlap struct{ distinct, shared int }

func (o *overlap) count(isSought bool, sign int) {
	if o.distinct += sign; isSought {
		o.shared += sign
	}
}

// similarity is the share of all the trigrams that both have.
func (o overlap) similarity(sought int) float32 {
	if o.shared == 0 {
		return 0
	}
	return float32(o.shared) / float32(sought+o.distinct-o.shared)
}

func (c *comparer) wholeSimilarity(a, b string) float32 {
	var o overlap
	sought := c.set(0, a)
	for _, t := range c.set(1, b) {
		_, isSought := indexIn(sought, t)
		o.count(isSought, 1)
	}
	return o.similarity(len(sought))
}

// step is a trigram of a text, by its place in the text's set.
type step struct {
	edge
	id     int
	sought bool
}

const stepBytes = 24

// extent is a run of a text's trigrams that grows at its end and shrinks at its start.
type extent struct {
	overlap
	steps []step
	// latest has, for each trigram in the extent, one more than its last place in steps. For the others it has zero.
	latest []int
}

// bestExtent is the greatest similarity of one text to a run of another's trigrams, or if strict of its whole words.
// As in PostgreSQL the search is greedy: a start that has once been given up is not tried again.
func (c *comparer) bestExtent(a, b string, strict bool) (best float32) {
	valuesize.Require(len(b) * stepBytes)
	sought, own := c.set(0, a), c.set(1, b)
	e, start := extent{latest: make([]int, len(own))}, 0
	for t, at := range trigrams(b, unicode.ToLower) {
		next := step{edge: at}
		next.id, _ = indexIn(own, t)
		if _, next.sought = indexIn(sought, t); !strict {
			next.first, next.last = true, next.sought
		}
		if !strict && !next.sought && len(e.steps) == 0 {
			continue
		}
		if e.steps = append(e.steps, next); e.latest[next.id] == 0 {
			e.count(next.sought, 1)
		}
		if e.latest[next.id] = len(e.steps); next.last && c.stop() == nil {
			start = e.trim(start, len(sought))
			best = max(best, e.similarity(len(sought)))
		}
	}
	return best
}

// trim moves the start to where the similarity is greatest, and returns it.
func (e *extent) trim(start, sought int) int {
	rest, best := e.overlap, start
	for i := start; i < len(e.steps); i++ {
		s := e.steps[i]
		if s.first && rest.similarity(sought) > e.similarity(sought) {
			e.overlap, best = rest, i
		}
		if e.latest[s.id] == i+1 {
			rest.count(s.sought, -1)
		}
	}
	for i := start; i < best; i++ {
		if id := e.steps[i].id; e.latest[id] == i+1 {
			e.latest[id] = 0
		}
	}
	return best
}
