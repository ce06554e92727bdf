package textsearch

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/datatype/textsearch/language"
	"github.com/freshetdb/freshet/sql/datatype/textsearch/token"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

func headlineFunctions() (functions []builtin.Function) {
	for _, t := range []*types.Type{types.Text, types.JSON, types.JSONB} {
		compute := func(call *builtin.Call, l *language.Language, args []types.Value) (types.Value, error) {
			return headlineOf(newAnalyzer(call.Env, l), t, args)
		}
		functions = slices.Concat(functions, configurable("ts_headline", t, compute, t, Query),
			configurable("ts_headline", t, compute, t, Query, types.Text))
	}
	return functions
}

func headlineOf(a *analyzer, t *types.Type, args []types.Value) (types.Value, error) {
	h := &headline{analyzer: a, query: unpack(args[1].Text()), headlineOptions: defaultHeadline}
	if len(args) > 2 {
		if err := h.read(args[2].Text()); err != nil {
			return types.Null, err
		}
	}
	if t == types.Text {
		return boxed(h.of(args[0].Text()))
	}
	document, err := documentOf(args[0])
	if err != nil {
		return types.Null, err
	}
	printed, err := appendMapped(nil, document, h.of)
	if t == types.JSON || err != nil {
		return types.Of(string(printed)), err
	}
	document, err = jsonb.Parse(string(printed))
	return types.Of(document), err
}

// headline picks the excerpts of a text that best show a query's words.
type headline struct {
	*analyzer
	headlineOptions
	query  *node
	pieces pieces
}

// piece is a token of the text.
type piece struct {
	token.Token
	// lexeme is empty unless the query mentions it.
	lexeme string
	place  int
	shown  bool
	// repeated marks a copy. A word has a piece for each time that the query mentions it, and takes that much room.
	repeated bool
}

const pieceBytes = 56

// length is 1 for what counts as a word of a headline, and interest for one of the query's. Otherwise each is 0.
func (p *piece) length() int {
	return int(byteOf(p.Kind != token.Blank && p.Kind != token.Tag && !p.Kind.IsRepeatedInParts()))
}

func (p *piece) interest() int { return int(byteOf(p.lexeme != "" && !p.repeated)) }

// pieces is a document in which weights do not matter.
type pieces []piece

func (list pieces) has(operand *node) bool {
	return slices.ContainsFunc(list, func(p piece) bool { return operand.names(p.lexeme) })
}

func (list pieces) places(operand *node) (places []int, known bool) {
	for _, p := range list {
		if operand.names(p.lexeme) {
			places = append(places, p.place)
		}
	}
	return slices.Compact(places), true
}

func (h *headline) of(text string) (string, error) {
	if err := h.split(text); err != nil {
		return "", err
	}
	switch {
	case h.maxFragments > 0:
		h.showFragments()
	case h.highlightAll:
		h.show(excerpt{last: len(h.pieces) - 1})
	default:
		h.showBestExcerpt()
	}
	if err := h.stop(); err != nil {
		return "", err
	}
	return h.print()
}

func (h *headline) split(text string) error {
	operands, place := h.query.operands(), 0
	h.pieces = h.pieces[:0]
	return h.eachWord(text, func(t token.Token, lexeme string, counts bool) error {
		place += int(byteOf(counts))
		h.pieces = append(h.pieces, piece{Token: t, place: min(place, maxPlace)})
		for _, operand := range operands {
			switch last := &h.pieces[len(h.pieces)-1]; {
			case !operand.names(lexeme):
			case last.lexeme == "":
				last.lexeme = lexeme
			default:
				h.pieces = append(h.pieces, piece{Token: t, lexeme: lexeme, place: last.place, repeated: true})
			}
		}
		return valuesize.Check(len(h.pieces) * pieceBytes)
	})
}

func (h *headline) show(e excerpt) {
	for i := e.first; i <= e.last; i++ {
		h.pieces[i].shown = !h.pieces[i].repeated
	}
}

func (h *headline) print() (string, error) {
	var out strings.Builder
	fragments, inFragment := 0, false
	for _, p := range h.pieces {
		if p.repeated {
			continue
		}
		if p.shown && !inFragment {
			if fragments++; fragments > 1 {
				out.WriteString(h.delimiter)
			}
		}
		switch inFragment = p.shown; {
		case !p.shown || p.Kind.IsRepeatedInParts():
		case p.Kind == token.Tag && !h.highlightAll:
			out.WriteByte(' ')
		case p.lexeme != "":
			out.WriteString(h.startSelection + p.Text + h.stopSelection)
		default:
			out.WriteString(p.Text)
		}
		if err := valuesize.Check(out.Len()); err != nil {
			return "", err
		}
	}
	return out.String(), nil
}
