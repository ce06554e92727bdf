package types

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// NewEnum makes an enum type and its array type. The labels must be in sort order.
func NewEnum(oid, arrayOID OID, name string, labels []Label) *Type {
	t := &Type{OID: oid, Name: name, Display: name, Category: CategoryEnum, Rep: RepFloat, Size: 4, Labels: labels}
	c := floatCodec()
	c.Parse = func(_ Env, text string) (float64, error) { return t.labelOrder(text) }
	c.AppendText = func(_ Env, buf []byte, order float64) []byte { return append(buf, t.labelName(order)...) }
	c.ParseBinary = func(_ Env, data []byte) (float64, error) {
		if err := CheckText(string(data)); err != nil {
			return 0, err
		}
		return t.labelOrder(string(data))
	}
	c.AppendBinary = c.AppendText
	Define(t, c)
	Define(newArrayType(arrayOID, t), arrayCodec(t))
	return t
}

func (t *Type) labelOrder(name string) (float64, error) {
	for _, label := range t.Labels {
		if label.Name == name {
			return label.Order, nil
		}
	}
	return 0, pgerr.New(pgerr.InvalidTextRepresentation, "invalid input value for enum %s: \"%s\"", t.Display, name)
}

func (t *Type) labelName(order float64) string {
	i, found := slices.BinarySearchFunc(t.Labels, order, func(l Label, order float64) int {
		return cmp.Compare(l.Order, order)
	})
	if !found {
		return ""
	}
	return t.Labels[i].Name
}
