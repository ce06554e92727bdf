package textsearch

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/freshetdb/freshet/sql/datatype/textsearch/token"
)

// This file makes queries of people's words: to_tsquery and its kin.

// phrase joins the lexemes of an operand's text with an operator. They take the operand's weights and prefix.
func (a *analyzer) phrase(written *node, op operator) (tree *node, _ error) {
	distance := 0
	err := a.eachWord(written.lexeme, func(_ token.Token, lexeme string, counts bool) error {
		if counts {
			distance++
		}
		if lexeme == "" {
			return nil
		}
		tree = join(op, distance, tree, &node{lexeme: lexeme, weights: written.weights, prefix: written.prefix})
		if distance, a.words = 0, a.words+1; a.words > maxNodes {
			return errQueryTooLarge()
		}
		return nil
	})
	return cmp.Or(tree, &node{op: stopWord}), err
}

func (a *analyzer) operatorQuery(text string) (string, error) {
	return parseQuery(text, func(written *node) (*node, error) { return a.phrase(written, followedBy) })
}

func (a *analyzer) plainQuery(text string) (string, error)  { return a.joinedQuery(text, and) }
func (a *analyzer) phraseQuery(text string) (string, error) { return a.joinedQuery(text, followedBy) }

func (a *analyzer) joinedQuery(text string, op operator) (string, error) {
	tree, err := a.phrase(&node{lexeme: text}, op)
	if err != nil {
		return "", err
	}
	return packWithoutStopWords(tree)
}

// webQuery reads what people type into a search box: words, "phrases", or and -. No text is a syntax error.
func (a *analyzer) webQuery(text string) (string, error) {
	var choices, wanted *node
	r := reader{rest: text}
	for r.takeAny(spaces + operatorCharacters); r.rest != ""; r.takeAny(spaces + operatorCharacters) {
		if wanted != nil && startsWithOr(r.rest) {
			choices, wanted, r.rest = join(or, 0, choices, wanted), nil, r.rest[len("or"):]
		}
		term, err := a.webTerm(&r)
		if err != nil {
			return "", err
		}
		wanted = join(and, 0, wanted, term)
	}
	return packWithoutStopWords(join(or, 0, choices, wanted))
}

func startsWithOr(text string) bool {
	if len(text) <= len("or") || !strings.EqualFold(text[:len("or")], "or") {
		return false
	}
	next, size := utf8.DecodeRuneInString(text[len("or"):])
	return next != '-' && next != '_' && !token.IsAlphanumeric(next) && strings.Trim(text[len("or")+size:], spaces) != ""
}

func (a *analyzer) webTerm(r *reader) (*node, error) {
	negations := strings.Count(r.takeAny(spaces+operatorCharacters+"-"), "-")
	if a.words += 1 + negations; a.words > maxNodes {
		return nil, errQueryTooLarge()
	}
	text := r.rest
	if r.take(`"`) {
		text, r.rest, _ = strings.Cut(r.rest, `"`)
	} else if end := strings.IndexAny(text[min(1, len(text)):], spaces+operatorCharacters+`":`); end >= 0 {
		text, r.rest = text[:end+1], text[end+1:]
	} else {
		r.rest = ""
	}
	term, err := a.phrase(&node{lexeme: text}, followedBy)
	for range negations {
		term = &node{op: not, right: term}
	}
	return term, err
}

func packWithoutStopWords(tree *node) (string, error) {
	if tree != nil {
		tree, _, _ = tree.withoutStopWords()
	}
	return tree.pack()
}

// withoutStopWords also gives the distance that has gone from each end, which a phrase around the node must make up.
// If all of it has gone, each is the whole.
func (n *node) withoutStopWords() (kept *node, before, after int) {
	switch n.op {
	case operand:
		return n, 0, 0
	case stopWord:
		return nil, 0, 0
	case not:
		if n.right, before, after = n.right.withoutStopWords(); n.right == nil {
			return nil, before, after
		}
		return n, before, after
	}
	left, before, leftAfter := n.left.withoutStopWords()
	right, rightBefore, after := n.right.withoutStopWords()
	gap := leftAfter + n.distance + rightBefore
	switch kept = join(n.op, gap, left, right); {
	case n.op == followedBy && kept == nil:
		return nil, gap, gap
	case n.op == followedBy && left == nil:
		return kept, gap, after
	case n.op == followedBy && right == nil:
		return kept, before, gap
	case n.op == followedBy:
		return kept, before, after
	case kept == nil:
		return nil, max(before, after), max(before, after)
	case left == nil:
		return kept, rightBefore, after
	case right == nil:
		return kept, before, leftAfter
	}
	return kept, 0, 0
}
