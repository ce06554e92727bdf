package gateway

import (
	"bytes"
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"reflect"
	"unicode/utf8"
)

// parseConfig refuses unknown and repeated keys, since a misspelt or overridden "apikey" would leave the server open.
// Its errors are in the terms of the file, and quote no value, which might be a secret.
func parseConfig(text []byte) (config Config, err error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return config, errors.New(`the file is empty: it needs at least {"port": 4444, "datasource": […]}`)
	}
	err = json.Unmarshal(text, &config, json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true),
		jsonv1.MatchCaseSensitiveDelimiter(true))
	if fault, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		at := min(int(fault.ByteOffset), len(text))
		return config, fmt.Errorf("line %d: %s", lineAt(text, at), describeSyntax(fault, text[:at], text[at:]))
	}
	if fault, ok := errors.AsType[*json.SemanticError](err); ok {
		return config, fmt.Errorf("line %d: %s", lineAt(text, int(fault.ByteOffset)), describeMeaning(fault))
	}
	return config, err
}

func lineAt(text []byte, offset int) int {
	return 1 + int(countLineEnds(string(text[:min(offset, len(text))])))
}

func describeSyntax(fault *jsontext.SyntacticError, before, rest []byte) string {
	next, size := utf8.DecodeRune(rest)
	switch {
	case errors.Is(fault, io.ErrUnexpectedEOF):
		return "the file ends too soon: a quote, bracket or brace is not closed"
	case errors.Is(fault, jsontext.ErrDuplicateName):
		return fmt.Sprintf("%q is given twice", fault.JSONPointer.LastToken())
	case next == 0 || next == utf8.RuneError && size == 1:
		return "the text is not UTF-8: save the file as UTF-8"
	case next == '/' || next == '#':
		return "JSON has no comments"
	case next == '\\':
		return `a backslash must be doubled, as in "C:\\data"`
	case next == '\'' || next == '“' || next == '”':
		return `JSON takes only straight double quotes (")`
	case next == ',' && closes(rest[1:]) || closes(rest) && bytes.HasSuffix(bytes.TrimSpace(before), []byte(",")):
		return "a comma must not follow the last item"
	case next == '\n' || next == '\r':
		return "a quote is not closed"
	case next == '"' || next == '{':
		return "a comma or a colon is missing"
	}
	return fmt.Sprintf("this is not JSON: %q is out of place", next)
}

func closes(text []byte) bool {
	text = bytes.TrimSpace(text)
	return bytes.HasPrefix(text, []byte("}")) || bytes.HasPrefix(text, []byte("]"))
}

var wantedForms = map[reflect.Kind]string{
	reflect.Int:     "a whole number, without quotes",
	reflect.Float64: "a number, without quotes",
	reflect.Bool:    "true or false, without quotes",
	reflect.String:  "text in quotes",
	reflect.Slice:   "a list in brackets: […]",
	reflect.Struct:  "an object in braces: {…}",
}

func describeMeaning(fault *json.SemanticError) string {
	subject := fmt.Sprintf("%q", fault.JSONPointer.LastToken())
	switch {
	case errors.Is(fault, json.ErrUnknownName):
		return subject + " is not a known key"
	case fault.GoType == reflect.TypeFor[Config]():
		subject = "the config"
	case fault.GoType == reflect.TypeFor[Datasource]():
		subject = "each datasource"
	}
	return subject + " must be " + wantedForms[fault.GoType.Kind()]
}
