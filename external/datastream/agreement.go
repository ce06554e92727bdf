package datastream

import (
	"encoding/json"

	"google.golang.org/grpc/metadata"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// Two Freshets agree on more than the protocol has, in gRPC metadata that a stock peer ignores. The
// client sends an Offer; a server that understands it replies with an Answer in its header.
const (
	offerKey    = "freshet-offer-bin"
	answerKey   = "freshet-answer-bin"
	sqlStateKey = "freshet-sqlstate"

	// maxBlindOfferBytes keeps a request's headers under the 8 kB at which a stock server resets the
	// stream. In place of a longer offer goes one without columns, to which a Freshet answers Resend.
	maxBlindOfferBytes = 5000
	// MaxHeaderBytes has room for the offer of the widest table, with the longest filter in JSON's escapes.
	MaxHeaderBytes = 8 << 20
)

// Offer is what a client would like. Its JSON is part of the protocol between releases.
type Offer struct {
	// Columns are all of the table's, in order.
	Columns []OfferedColumn `json:"columns"`
	// Zone and DateStyle are the session's settings, by which dates and times are read.
	Zone      string `json:"zone"`
	DateStyle string `json:"datestyle"`
	// Filter, unless empty, replaces the request's, which has only what is safe whatever the source's types.
	Filter string `json:"filter,omitempty"`
	// SkipHeader is the table's header option.
	SkipHeader bool `json:"header,omitempty"`
	// Limit, unless zero, is how many of the rows that pass the filter are wanted.
	Limit int64 `json:"limit,omitempty"`
	// Origins says that shaped records may have the marks of a [rowtext.Origin].
	Origins bool `json:"origins,omitempty"`
}

// OfferedColumn is a column as the client will read it.
type OfferedColumn struct {
	Name   string    `json:"n"`
	Type   types.OID `json:"t"`
	Mod    types.Mod `json:"m"`
	Unused bool      `json:"u,omitempty"`
}

// Answer is what a server is doing.
type Answer struct {
	// Shaped says that the records have only the columns in use, and that there is no header.
	Shaped bool `json:"shaped"`
	// Filtered says that the filter is being applied.
	Filtered bool `json:"filtered"`
	// Resend says that no rows follow, and asks for a new call with the whole offer.
	Resend bool `json:"resend,omitempty"`
}

// blindMetadata is the offer as it can be sent to a server that may not be a Freshet.
func (o *Offer) blindMetadata() metadata.MD {
	if md := encodeMetadata(offerKey, o); len(md[offerKey][0]) <= maxBlindOfferBytes {
		return md
	}
	return encodeMetadata(offerKey, &Offer{})
}

// Metadata is the answer as a stream's header.
func (a *Answer) Metadata() metadata.MD { return encodeMetadata(answerKey, a) }

// OfferIn finds a client's offer, which is nil for a stock client.
func OfferIn(md metadata.MD) (*Offer, error) { return decodeMetadata[Offer](md, offerKey) }

// SQLStateTrailer gives an Error frame the SQLSTATE that the client would have reported had it read the
// bad record itself.
func SQLStateTrailer(code pgerr.Code) metadata.MD { return metadata.Pairs(sqlStateKey, string(code)) }

func encodeMetadata[T Offer | Answer](key string, value *T) metadata.MD {
	text, _ := json.Marshal(value) // Neither type has anything that could fail.
	return metadata.Pairs(key, string(text))
}

func decodeMetadata[T Offer | Answer](md metadata.MD, key string) (value *T, err error) {
	if texts := md.Get(key); len(texts) > 0 {
		err = json.Unmarshal([]byte(texts[0]), &value)
	}
	return value, err
}
