package settings

import (
	"strings"
	"time"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
)

// maxCustomSettings bounds the dotted names that one session can invent.
const maxCustomSettings = 10_000

// Values are one session's settings. Changes are undone by [Values.RollbackTo], and those made
// with SET LOCAL also by [Values.Commit].
type Values struct {
	slots []slot
	// custom has the settings with dotted names, which exist once they have been set.
	custom map[string]*Setting
	undo   []change
	// undoBytes is the memory of the changes since the transaction began.
	undoBytes int
	// version counts changes, so that what is derived from the values can be kept between them.
	version uint64
}

type slot struct {
	// current is in force; lasting will be once the transaction commits; reset is what RESET gives.
	current, lasting, reset string
}

type change struct {
	index  int
	before slot
}

// NewValues has every setting at its default.
func NewValues() *Values {
	v := &Values{slots: make([]slot, len(all)), version: 1}
	for _, setting := range all {
		v.Init(setting, setting.Default)
	}
	return v
}

// Init gives a setting the canonical value that the session starts with, and that RESET restores.
func (v *Values) Init(setting *Setting, value string) {
	v.slots[setting.index] = slot{value, value, value}
	v.version++
}

// Lookup finds a built-in or custom setting. It returns nil if there is none.
func (v *Values) Lookup(name string) *Setting {
	if setting := Lookup(name); setting != nil {
		return setting
	}
	return v.custom[strings.ToLower(name)]
}

// Dotted gives the values of the custom settings that have dotted names.
func (v *Values) Dotted() map[string]string {
	values := map[string]string{}
	for name, setting := range v.custom {
		if strings.Contains(name, ".") {
			values[name] = v.Get(setting)
		}
	}
	return values
}

// Declare is Lookup for a setting about to be set: a new dotted name becomes a custom setting. So does
// one of PostgreSQL's tuning settings, which has no effect.
func (v *Values) Declare(name string) (*Setting, error) {
	if setting := v.Lookup(name); setting != nil {
		return setting, nil
	}
	if parts, err := syntax.ParseName(name); (err != nil || len(parts) < 2) && !onlyTunes(name) {
		return nil, undeclarable(name)
	}
	if len(v.custom) >= maxCustomSettings {
		return nil, pgerr.New(pgerr.ProgramLimitExceeded, "a session can have at most %d custom settings",
			maxCustomSettings)
	}
	if v.custom == nil {
		v.custom = map[string]*Setting{}
	}
	setting := &Setting{Name: name, Kind: String, Context: User, Unlisted: true, index: len(v.slots)}
	v.custom[strings.ToLower(name)], v.slots = setting, append(v.slots, slot{})
	return setting, nil
}

// Get returns the value in force.
func (v *Values) Get(setting *Setting) string { return v.slots[setting.index].current }

// ResetValue returns what RESET would give.
func (v *Values) ResetValue(setting *Setting) string { return v.slots[setting.index].reset }

// Put sets a canonical value, until the end of the transaction if local.
func (v *Values) Put(setting *Setting, value string, local bool) {
	s := &v.slots[setting.index]
	if s.current == value && (local || s.lasting == value) {
		return
	}
	const changeBytes = 64
	v.undo, v.undoBytes = append(v.undo, change{setting.index, *s}), v.undoBytes+changeBytes+len(s.current)
	s.current = value
	if !local {
		s.lasting = value
	}
	v.version++
}

// Override is a value that is in force for one call of a routine.
type Override struct {
	index, mark int
	hidden      slot
}

// Override sets a canonical value until Restore. It adds nothing to undo, however many calls there are.
func (v *Values) Override(setting *Setting, value string) Override {
	o := Override{setting.index, len(v.undo), v.slots[setting.index]}
	if value != o.hidden.current {
		v.slots[o.index].current = value
		v.version++
	}
	return o
}

// Restore ends an override, and any SET LOCAL since. A plain SET stays, until it is rolled back.
func (v *Values) Restore(o Override) {
	unhide := func(s *slot) {
		if s.current = s.lasting; s.lasting == o.hidden.lasting {
			s.current = o.hidden.current
		}
	}
	for i := o.mark; i < len(v.undo); i++ {
		if v.undo[i].index == o.index {
			unhide(&v.undo[i].before)
		}
	}
	before := v.slots[o.index]
	if unhide(&v.slots[o.index]); v.slots[o.index] != before {
		v.version++
	}
}

// ResetAll is RESET ALL.
func (v *Values) ResetAll() {
	for _, setting := range all {
		if !setting.Kept {
			v.Put(setting, v.ResetValue(setting), false)
		}
	}
	for _, setting := range v.custom {
		v.Put(setting, v.ResetValue(setting), false)
	}
}

// Mark returns the present point within a transaction. Zero is its start.
func (v *Values) Mark() int { return len(v.undo) }

// RollbackTo undoes the changes made since the mark.
func (v *Values) RollbackTo(mark int) {
	for i := len(v.undo) - 1; i >= mark; i-- {
		v.slots[v.undo[i].index] = v.undo[i].before
		v.version++
	}
	v.undo = v.undo[:mark]
	if mark == 0 {
		v.forgetChanges()
	}
}

// Commit ends the transaction, keeping what SET did and dropping what SET LOCAL did.
func (v *Values) Commit() {
	for _, c := range v.undo {
		v.slots[c.index].current = v.slots[c.index].lasting
		v.version++
	}
	v.forgetChanges()
}

func (v *Values) forgetChanges() { v.undo, v.undoBytes = nil, 0 }

// Bytes estimates the memory of the values, and of the means to undo their changes.
func (v *Values) Bytes() int {
	bytes := v.undoBytes
	for i := range v.slots {
		bytes += len(v.slots[i].current)
	}
	return bytes
}

// Version changes whenever a value does.
func (v *Values) Version() uint64 { return v.version }

// Duration reads a time-out.
func (v *Values) Duration(setting *Setting) time.Duration {
	return time.Duration(setting.Number(v.Get(setting))) * time.Millisecond
}

// On reads a Bool.
func (v *Values) On(setting *Setting) bool { return v.Get(setting) == "on" }
