package lock

import "hash/maphash"

// Kind separates the name spaces of tags.
type Kind uint8

// The kinds of thing that can be locked.
const (
	KindTable    Kind = iota + 1 // a relation or other catalog object, by OID
	KindRow                      // a row, by space and row id
	KindKey                      // a unique key, by space and hash
	KindKeySpace                 // all the unique keys of a space
	KindName                     // a name within a parent object
	KindAdvisory                 // an application's number
	KindSet                      // many rows or keys of a space, which the manager itself has gathered
)

func (k Kind) joinsSets() bool { return k == KindRow || k == KindKey }

// Tag names what is locked. Of a row or a key, A is its space and B its id.
type Tag struct {
	Kind Kind
	A, B uint64
}

var seed = maphash.MakeSeed()

// Table is the tag of a relation or another catalog object.
func Table(oid uint64) Tag { return Tag{Kind: KindTable, A: oid} }

// Name is the tag of a name within a parent, such as a schema. Names and keys are hashed: a collision costs a
// needless wait, never a missed one.
func Name(parent uint64, name string) Tag { return Tag{KindName, parent, maphash.String(seed, name)} }

// Key is the tag of one unique key of a space.
func Key(space uint64, key []byte) Tag { return Tag{KindKey, space, maphash.Bytes(seed, key)} }

// Mode is the strength of a lock. One tag takes either table modes or row modes, never both.
type Mode uint8

// PostgreSQL's eight table modes and four row modes, each group weakest first. Names, keys and advisory ids use
// Share and Exclusive.
const (
	AccessShare Mode = iota + 1
	RowShare
	RowExclusive
	ShareUpdateExclusive
	Share
	ShareRowExclusive
	Exclusive
	AccessExclusive

	ForKeyShare
	ForShare
	ForNoKeyUpdate
	ForUpdate
)

var modeNames = [...]string{
	AccessShare: "AccessShareLock", RowShare: "RowShareLock", RowExclusive: "RowExclusiveLock",
	ShareUpdateExclusive: "ShareUpdateExclusiveLock", Share: "ShareLock", ShareRowExclusive: "ShareRowExclusiveLock",
	Exclusive: "ExclusiveLock", AccessExclusive: "AccessExclusiveLock",
	ForKeyShare: "ForKeyShare", ForShare: "ForShare", ForNoKeyUpdate: "ForNoKeyUpdate", ForUpdate: "ForUpdate",
}

// String returns the mode's name as pg_locks spells it.
func (m Mode) String() string { return modeNames[m] }

type modeSet uint16

func (m Mode) set() modeSet { return 1 << m }

// between returns the modes from weakest to strongest, both included.
func between(weakest, strongest Mode) modeSet { return strongest.set()<<1 - weakest.set() }

var conflicts = [...]modeSet{
	AccessShare:          AccessExclusive.set(),
	RowShare:             between(Exclusive, AccessExclusive),
	RowExclusive:         between(Share, AccessExclusive),
	ShareUpdateExclusive: between(ShareUpdateExclusive, AccessExclusive),
	Share:                between(RowExclusive, AccessExclusive) &^ Share.set(),
	ShareRowExclusive:    between(RowExclusive, AccessExclusive),
	Exclusive:            between(RowShare, AccessExclusive),
	AccessExclusive:      between(AccessShare, AccessExclusive),
	ForKeyShare:          ForUpdate.set(),
	ForShare:             between(ForNoKeyUpdate, ForUpdate),
	ForNoKeyUpdate:       between(ForShare, ForUpdate),
	ForUpdate:            between(ForKeyShare, ForUpdate),
}

// Wait says what to do about a lock that cannot be had at once.
type Wait uint8

const (
	// Block waits in line.
	Block Wait = iota
	// NoWait fails with ErrNotAvailable. SKIP LOCKED is NoWait with that error ignored.
	NoWait
)
