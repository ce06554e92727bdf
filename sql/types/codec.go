package types

import (
	"github.com/freshetdb/freshet/sql/pgerr"
)

// codec is the behaviour of one SQL type, written over the Go type that holds its values.
//
// The key and stored forms reach the disk, so they never change. Keys sort bytewise as compare
// does, are equal exactly when compare says so, and none is a prefix of another.
type codec[T Native] struct {
	parse        func(env Env, text string) (T, error)
	appendText   func(env Env, buf []byte, v T) []byte
	parseBinary  func(env Env, data []byte) (T, error)
	appendBinary func(env Env, buf []byte, v T) []byte
	appendStored func(buf []byte, v T) []byte
	loadStored   func(data string) (T, error)

	// compare and appendKey are nil for a type without = and <.
	compare   func(a, b T) int
	appendKey func(buf []byte, v T) []byte

	// The rest are nil for a type without modifiers. fit and format never see NoMod, and format
	// gives the type's whole name.
	parseMod func(args []int) (Mod, error)
	fit      func(v T, mod Mod, explicit bool) (T, error)
	format   func(mod Mod) string
}

// forms is a codec with its Go type erased: once for a Value, once for a position of a Vector.
type forms struct {
	parse        func(env Env, text string) (Value, error)
	appendText   func(env Env, buf []byte, v Value) []byte
	parseBinary  func(env Env, data []byte) (Value, error)
	appendBinary func(env Env, buf []byte, v Value) []byte
	appendStored func(buf []byte, v Value) []byte
	loadStored   func(data string) (Value, error)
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

// define gives a type its behaviour.
func define[T Native](t *Type, c codec[T]) {
	t.forms = forms{parseMod: c.parseMod, format: c.format}
	c.eraseForValues(&t.forms)
	c.eraseForVectors(&t.forms)
}

func (c *codec[T]) eraseForValues(f *forms) {
	f.parse = func(env Env, text string) (Value, error) { return boxed(c.parse(env, text)) }
	f.appendText = func(env Env, buf []byte, v Value) []byte { return c.appendText(env, buf, As[T](v)) }
	f.parseBinary = func(env Env, data []byte) (Value, error) { return boxed(c.parseBinary(env, data)) }
	f.appendBinary = func(env Env, buf []byte, v Value) []byte { return c.appendBinary(env, buf, As[T](v)) }
	f.appendStored = func(buf []byte, v Value) []byte { return c.appendStored(buf, As[T](v)) }
	f.loadStored = func(data string) (Value, error) { return boxed(c.loadStored(data)) }
	if c.compare != nil {
		f.compare = func(a, b Value) int { return c.compare(As[T](a), As[T](b)) }
		f.appendKey = func(buf []byte, v Value) []byte { return c.appendKey(buf, As[T](v)) }
	}
	if c.fit != nil {
		f.fit = func(v Value, mod Mod, explicit bool) (Value, error) { return boxed(c.fit(As[T](v), mod, explicit)) }
	}
}

func (c *codec[T]) eraseForVectors(f *forms) {
	f.parseAt = func(env Env, v *Vector, i int, text string) (err error) {
		Data[T](v)[i], err = c.parse(env, text)
		return err
	}
	f.parseBinaryAt = func(env Env, v *Vector, i int, data []byte) (err error) {
		Data[T](v)[i], err = c.parseBinary(env, data)
		return err
	}
	if c.fit != nil {
		f.fitAt = func(v *Vector, i int, mod Mod) (err error) {
			value := &Data[T](v)[i]
			*value, err = c.fit(*value, mod, false)
			return err
		}
	}
	f.loadStoredAt = func(v *Vector, i int, data string) (err error) {
		Data[T](v)[i], err = c.loadStored(data)
		return err
	}
	f.appendTextAt = func(env Env, buf []byte, v *Vector, i int) []byte { return c.appendText(env, buf, Data[T](v)[i]) }
	f.appendBinaryAt = func(env Env, buf []byte, v *Vector, i int) []byte {
		return c.appendBinary(env, buf, Data[T](v)[i])
	}
	f.appendStoredAt = func(buf []byte, v *Vector, i int) []byte { return c.appendStored(buf, Data[T](v)[i]) }
	f.appendKeyAt = func(buf []byte, v *Vector, i int) []byte { return c.appendKey(buf, Data[T](v)[i]) }
	f.comparer = func(a, b *Vector) func(i, j int32) int {
		left, right := a.data.(*typedColumn[T]), b.data.(*typedColumn[T])
		return func(i, j int32) int { return c.compare(left.values[i], right.values[j]) }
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

func errBinaryFormat() error {
	return pgerr.New(pgerr.InvalidBinaryRepresentation, "incorrect binary data format")
}

func errStoredFormat(typeName string) error {
	return pgerr.New(pgerr.DataCorrupted, "stored value of type %s is malformed", typeName)
}

func errSyntax(t *Type, text string) *pgerr.Error {
	return pgerr.New(pgerr.InvalidTextRepresentation, "invalid input syntax for type %s: \"%s\"", t.Display, text)
}
