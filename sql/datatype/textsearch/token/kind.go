package token

// Kind is what a token looks like. The numbers are PostgreSQL's.
type Kind uint8

// The kinds.
const (
	ASCIIWord Kind = iota + 1
	Word
	NumWord
	Email
	URL
	Host
	Scientific
	Version
	NumPart
	Part
	ASCIIPart
	Blank
	Tag
	Protocol
	NumCompound
	ASCIICompound
	Compound
	URLPath
	File
	Decimal
	Signed
	Unsigned
	Entity

	LastKind = Entity
)

var kindNames = [...]struct{ alias, description string }{
	ASCIIWord:     {"asciiword", "Word, all ASCII"},
	Word:          {"word", "Word, all letters"},
	NumWord:       {"numword", "Word, letters and digits"},
	Email:         {"email", "Email address"},
	URL:           {"url", "URL"},
	Host:          {"host", "Host"},
	Scientific:    {"sfloat", "Scientific notation"},
	Version:       {"version", "Version number"},
	NumPart:       {"hword_numpart", "Hyphenated word part, letters and digits"},
	Part:          {"hword_part", "Hyphenated word part, all letters"},
	ASCIIPart:     {"hword_asciipart", "Hyphenated word part, all ASCII"},
	Blank:         {"blank", "Space symbols"},
	Tag:           {"tag", "XML tag"},
	Protocol:      {"protocol", "Protocol head"},
	NumCompound:   {"numhword", "Hyphenated word, letters and digits"},
	ASCIICompound: {"asciihword", "Hyphenated word, all ASCII"},
	Compound:      {"hword", "Hyphenated word, all letters"},
	URLPath:       {"url_path", "URL path"},
	File:          {"file", "File or path name"},
	Decimal:       {"float", "Decimal notation"},
	Signed:        {"int", "Signed integer"},
	Unsigned:      {"uint", "Unsigned integer"},
	Entity:        {"entity", "XML entity"},
}

// Alias is the kind's name in ts_token_type.
func (k Kind) Alias() string { return kindNames[k].alias }

// Description is what ts_token_type says of the kind.
func (k Kind) Description() string { return kindNames[k].description }

// IsSearchable is false of markup and of what lies between words.
func (k Kind) IsSearchable() bool { return k != Blank && k != Tag && k != Protocol && k != Entity }

// IsRepeatedInParts reports whether the next tokens are the same text again, in pieces.
func (k Kind) IsRepeatedInParts() bool {
	return k == URL || k == NumCompound || k == ASCIICompound || k == Compound
}

// IsNumber reports whether the token has only digits and their punctuation.
func (k Kind) IsNumber() bool {
	return k == Scientific || k == Version || k == Decimal || k == Signed || k == Unsigned
}
