package types

import (
	"github.com/freshetdb/freshet/sql/pgerr"
)

// Codec is the behaviour of one SQL type, written over the Go type that holds its values.
//
// The key and stored forms reach the disk, so they never change. Keys sort bytewise as Compare
// does, are equal exactly when Compare says so, and none is a prefix of another. Hashing goes by the key.
// A type held as int64 must order as int64 does, since operators compare those without asking.
type Codec[T Native] struct {
	Parse        func(env Env, text string) (T, error)
	AppendText   func(env Env, buf []byte, v T) []byte
	ParseBinary  func(env Env, data []byte) (T, error)
	AppendBinary func(env Env, buf []byte, v T) []byte
	AppendStored func(buf []byte, v T) []byte
	LoadStored   func(data string) (T, error)
	// AppendJSON is nil unless to_json gives something other than the text form in a string.
	AppendJSON func(env Env, buf []byte, v T) []byte

	// Compare and AppendKey are nil for a type without = and <.
	Compare   func(a, b T) int
	AppendKey func(buf []byte, v T) []byte

	// The rest are nil for a type without modifiers. Fit and Format never see NoMod, and Format
	// gives the type's whole name.
	ParseMod func(args []int) (Mod, error)
	Fit      func(v T, mod Mod, explicit bool) (T, error)
	Format   func(mod Mod) string
}

// forms is a codec with its Go type erased: once for a Value, once for a position of a Vector.
type forms struct {
	parse        func(env Env, text string) (Value, error)
	appendText   func(env Env, buf []byte, v Value) []byte
	parseBinary  func(env Env, data []byte) (Value, error)
	appendBinary func(env Env, buf []byte, v Value) []byte
	appendStored func(buf []byte, v Value) []byte
	loadStored   func(data string) (Value, error)
	appendJSON   func(env Env, buf []byte, v Value) []byte
	compare      func(a, b Value) int
	appendKey    func(buf []byte, v Value) []byte
	parseMod     func(args []int) (Mod, error)
	fit          func(v Value, mod Mod, explicit bool) (Value, error)
	format       func(mod Mod) string

	parseAt        func(env Env, v *Vector, i int, text string) error
	parseBinaryAt  func(env Env, v *Vector, i int, data []byte) error
	fitAt          func(v *Vector, i int, mod Mod) error
	appendTextAt   func(env Env, buf []byte, v *Vector, i int) []byte
	appendBinaryAt func(env Env, buf []byte, v *Vector, i int) []byte
	appendStoredAt func(buf []byte, v *Vector, i int) []byte
	loadStoredAt   func(v *Vector, i int, data string) error
	appendKeyAt    func(buf []byte, v *Vector, i int) []byte
	comparer       func(a, b *Vector) func(i, j int32) int
}

// Define gives a type its behaviour.
func Define[T Native](t *Type, c Codec[T]) {
	t.forms = forms{parseMod: c.ParseMod, format: c.Format}
	c.eraseForValues(&t.forms)
	c.eraseForVectors(&t.forms)
}

func (c *Codec[T]) eraseForValues(f *forms) {
	f.parse = func(env Env, text string) (Value, error) { return boxed(c.Parse(env, text)) }
	f.appendText = func(env Env, buf []byte, v Value) []byte { return c.AppendText(env, buf, As[T](v)) }
	f.parseBinary = func(env Env, data []byte) (Value, error) { return boxed(c.ParseBinary(env, data)) }
	f.appendBinary = func(env Env, buf []byte, v Value) []byte { return c.AppendBinary(env, buf, As[T](v)) }
	f.appendStored = func(buf []byte, v Value) []byte { return c.AppendStored(buf, As[T](v)) }
	f.loadStored = func(data string) (Value, error) { return boxed(c.LoadStored(data)) }
	if c.AppendJSON != nil {
		f.appendJSON = func(env Env, buf []byte, v Value) []byte { return c.AppendJSON(env, buf, As[T](v)) }
	}
	if c.Compare != nil {
		f.compare = func(a, b Value) int { return c.Compare(As[T](a), As[T](b)) }
		f.appendKey = func(buf []byte, v Value) []byte { return c.AppendKey(buf, As[T](v)) }
	}
	if c.Fit != nil {
		f.fit = func(v Value, mod Mod, explicit bool) (Value, error) { return boxed(c.Fit(As[T](v), mod, explicit)) }
	}
}

func (c *Codec[T]) eraseForVectors(f *forms) {
	f.parseAt = func(env Env, v *Vector, i int, text string) (err error) {
		Data[T](v)[i], err = c.Parse(env, text)
		return err
	}
	f.parseBinaryAt = func(env Env, v *Vector, i int, data []byte) (err error) {
		Data[T](v)[i], err = c.ParseBinary(env, data)
		return err
	}
	if c.Fit != nil {
		f.fitAt = func(v *Vector, i int, mod Mod) (err error) {
			value := &Data[T](v)[i]
			*value, err = c.Fit(*value, mod, false)
			return err
		}
	}
	f.loadStoredAt = func(v *Vector, i int, data string) (err error) {
		Data[T](v)[i], err = c.LoadStored(data)
		return err
	}
	f.appendTextAt = func(env Env, buf []byte, v *Vector, i int) []byte { return c.AppendText(env, buf, Data[T](v)[i]) }
	f.appendBinaryAt = func(env Env, buf []byte, v *Vector, i int) []byte {
		return c.AppendBinary(env, buf, Data[T](v)[i])
	}
	f.appendStoredAt = func(buf []byte, v *Vector, i int) []byte { return c.AppendStored(buf, Data[T](v)[i]) }
	f.appendKeyAt = func(buf []byte, v *Vector, i int) []byte { return c.AppendKey(buf, Data[T](v)[i]) }
	f.comparer = func(a, b *Vector) func(i, j int32) int {
		left, right := a.data.(*typedColumn[T]), b.data.(*typedColumn[T])
		return func(i, j int32) int { return c.Compare(left.values[i], right.values[j]) }
	}
}

func boxed[T Native](x T, err error) (Value, error) {
	if err != nil {
		return Null, err
	}
	return Of(x), nil
}

// Parse reads a value's text form, which must already be valid text: see [CheckText].
func (t *Type) Parse(env Env, text string) (Value, error) { return t.forms.parse(env, text) }

// AppendText appends the text form of a value that is not NULL.
func (t *Type) AppendText(env Env, buf []byte, v Value) []byte {
	return t.forms.appendText(env, buf, v)
}

// Text is the text form of a value that is not NULL.
func (t *Type) Text(env Env, v Value) string { return string(t.AppendText(env, nil, v)) }

// ParseBinary reads the protocol's binary form. The result does not alias data.
func (t *Type) ParseBinary(env Env, data []byte) (Value, error) {
	return t.forms.parseBinary(env, data)
}

// AppendBinary appends the protocol's binary form of a value that is not NULL.
func (t *Type) AppendBinary(env Env, buf []byte, v Value) []byte {
	return t.forms.appendBinary(env, buf, v)
}

// AppendStored appends the exact form on disk of a value that is not NULL. It may be empty, and
// does not record its own length.
func (t *Type) AppendStored(buf []byte, v Value) []byte { return t.forms.appendStored(buf, v) }

// LoadStored reads what AppendStored wrote. The result may alias data.
func (t *Type) LoadStored(data string) (Value, error) { return t.forms.loadStored(data) }

// Ordered reports whether the type has = and <, and with them Compare and AppendKey.
func (t *Type) Ordered() bool {
	if t.Elem != nil {
		return t.Elem.Ordered()
	}
	return t.forms.compare != nil
}

// Compare orders two values that are not NULL.
func (t *Type) Compare(a, b Value) int { return t.forms.compare(a, b) }

// AppendKey appends bytes that sort as the value does. They are the same exactly for equal values,
// and no key is a prefix of another, so keys may be joined. The value must not be NULL.
func (t *Type) AppendKey(buf []byte, v Value) []byte { return t.forms.appendKey(buf, v) }

// HasMod reports whether the type takes a modifier.
func (t *Type) HasMod() bool {
	if t.Elem != nil && !t.IsDomain() {
		return t.Elem.HasMod()
	}
	return t.forms.parseMod != nil
}

// ParseMod encodes the numbers written after a type's name.
func (t *Type) ParseMod(args []int) (Mod, error) {
	switch {
	case len(args) == 0:
		return NoMod, nil
	case !t.HasMod():
		return NoMod, pgerr.New(pgerr.SyntaxError, "type modifier is not allowed for type \"%s\"", t.Name)
	}
	return t.forms.parseMod(args)
}

// Fit rounds, pads or refuses a value so that it meets a modifier. Only an explicit cast truncates.
func (t *Type) Fit(v Value, mod Mod, explicit bool) (Value, error) {
	if mod < 0 || v.IsNull() || t.forms.fit == nil {
		return v, nil
	}
	return t.forms.fit(v, mod, explicit)
}

// Format names the type with its modifier, as format_type does.
func (t *Type) Format(mod Mod) string {
	if mod < 0 || !t.HasMod() {
		return t.Display
	}
	return t.forms.format(mod)
}

// Spell is Format for SQL that will be read again, where no modifier must come to mean none.
func (t *Type) Spell(mod Mod) string {
	switch {
	case mod >= 0:
	case t.IsArray():
		return t.Elem.Spell(mod) + "[]"
	case t.Unlimited != "" && !t.IsDomain():
		return t.Unlimited
	}
	return t.Format(mod)
}

func (t *Type) String() string { return t.Display }

// Parse is [Type.Parse] into one position.
func (v *Vector) Parse(env Env, i int, text string) error {
	v.Nulls[i] = false
	return v.Type.forms.parseAt(env, v, i, text)
}

// ParseBinary is [Type.ParseBinary] into one position.
func (v *Vector) ParseBinary(env Env, i int, data []byte) error {
	v.Nulls[i] = false
	return v.Type.forms.parseBinaryAt(env, v, i, data)
}

// Fit is [Type.Fit] of one position that is not NULL, as an assignment does it.
func (v *Vector) Fit(i int, mod Mod) error {
	if mod < 0 || v.Type.forms.fitAt == nil {
		return nil
	}
	return v.Type.forms.fitAt(v, i, mod)
}

// LoadStored is [Type.LoadStored] into one position.
func (v *Vector) LoadStored(i int, data string) error {
	v.Nulls[i] = false
	return v.Type.forms.loadStoredAt(v, i, data)
}

// AppendText is [Type.AppendText] of one position.
func (v *Vector) AppendText(env Env, buf []byte, i int) []byte {
	return v.Type.forms.appendTextAt(env, buf, v, i)
}

// AppendBinary is [Type.AppendBinary] of one position.
func (v *Vector) AppendBinary(env Env, buf []byte, i int) []byte {
	return v.Type.forms.appendBinaryAt(env, buf, v, i)
}

// AppendStored is [Type.AppendStored] of one position.
func (v *Vector) AppendStored(buf []byte, i int) []byte {
	return v.Type.forms.appendStoredAt(buf, v, i)
}

// AppendKey is [Type.AppendKey] of one position.
func (v *Vector) AppendKey(buf []byte, i int) []byte { return v.Type.forms.appendKeyAt(buf, v, i) }

// Comparer orders a position of v against a position of other, neither of them NULL. It stays
// valid as the vectors grow.
func (v *Vector) Comparer(other *Vector) func(i, j int32) int { return v.Type.forms.comparer(v, other) }

// ErrBinaryFormat refuses a malformed binary form.
func ErrBinaryFormat() error {
	return pgerr.New(pgerr.InvalidBinaryRepresentation, "incorrect binary data format")
}

func errStoredFormat(typeName string) error {
	return pgerr.New(pgerr.DataCorrupted, "stored value of type %s is malformed", typeName)
}

// ErrStored refuses a malformed stored form.
func ErrStored(t *Type) error { return errStoredFormat(t.Name) }

// ErrSyntax refuses a malformed text form.
func ErrSyntax(t *Type, text string) *pgerr.Error {
	return pgerr.New(pgerr.InvalidTextRepresentation, "invalid input syntax for type %s: \"%s\"", t.Display, text)
}
