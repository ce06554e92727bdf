package geo

import (
	"encoding/hex"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/peterstace/simplefeatures/geom"
)

var sridPrefix = regexp.MustCompile(`^SRID ?= ?-?\d+ ?; ?`)

// Parse reads well-known text, in any case and with any white space, and what PostGIS prints: its extended text, and
// binary in hexadecimal. An SRID is dropped, since no function here depends on one.
func Parse(text string) (*Shape, error) {
	if err := checkNesting(text, "(", ")"); err != nil {
		return nil, err
	}
	body := strings.ToUpper(strings.Join(strings.Fields(text), " "))
	body = body[len(sridPrefix.FindString(body)):]
	read := readWKT
	if strings.HasPrefix(body, "0") || strings.HasPrefix(body, `\X`) {
		read = readHex
	}
	geometry, err := read(body)
	return checked(text, geometry, err)
}

func readHex(text string) (geom.Geometry, error) {
	data, err := hex.DecodeString(strings.TrimPrefix(text, `\X`))
	if err != nil {
		return geom.Geometry{}, errors.New("the binary form must be pairs of hexadecimal digits")
	}
	return readWKB(data)
}

var curvedKinds = []string{"CIRCULARSTRING", "CURVE", "SURFACE", "TRIANGLE", "TIN(", "TIN "}

func readWKT(text string) (geom.Geometry, error) {
	geometry, err := geom.UnmarshalWKT(isoTags[impliedTag(text)].Replace(text), geom.NoValidate{})
	if err != nil && slices.ContainsFunc(curvedKinds, func(kind string) bool { return strings.Contains(text, kind) }) {
		return geometry, errCurved()
	}
	return geometry, err
}

// impliedTag is the dimensions that PostGIS leaves unsaid, going by the numbers in the first vertex.
func impliedTag(text string) string {
	start := max(strings.IndexAny(text, "0123456789"), 0)
	length := max(strings.IndexAny(text[start:], ",)"), 0)
	switch len(strings.Fields(text[start : start+length])) {
	case 3:
		if before := strings.TrimRight(text[:start], "(-+. "); strings.HasSuffix(before, "M") {
			return " M"
		}
		return " Z"
	case 4:
		return " ZM"
	}
	return ""
}

// isoTags write each kind's dimensions as ISO does, and give the implied ones to a kind that has none.
var isoTags = func() map[string]*strings.Replacer {
	replacers := map[string]*strings.Replacer{}
	for _, implied := range []string{"", " Z", " M", " ZM"} {
		var pairs []string
		for _, kind := range []string{"POINT", "LINESTRING", "POLYGON", "GEOMETRYCOLLECTION"} {
			for _, tag := range []string{"ZM", "Z", "M"} {
				pairs = append(pairs, kind+" "+tag, kind+" "+tag, kind+tag, kind+" "+tag)
			}
			pairs = append(pairs, kind, kind+implied)
		}
		replacers[implied] = strings.NewReplacer(pairs...)
	}
	return replacers
}()
