package monitor

import (
	"encoding/json"
	"reflect"
	"testing"
)

// Each field is set alone, so a new one fails here until encode knows of it.
func TestEveryFieldOfTheProgressIsStored(t *testing.T) {
	var p progress
	var try func(reflect.Value)
	try = func(field reflect.Value) {
		switch field.Kind() {
		case reflect.Struct:
			for i := range field.NumField() {
				try(field.Field(i))
			}
			return
		case reflect.Bool:
			field.SetBool(true)
		case reflect.String:
			field.SetString(`a "b"`)
		case reflect.Slice:
			field.Set(reflect.Append(field, reflect.ValueOf(255).Convert(field.Type().Elem())))
		default:
			field.Set(reflect.ValueOf(1<<30 + 7).Convert(field.Type()))
		}
		var stored progress
		if err := json.Unmarshal(p.encode(), &stored); err != nil || !reflect.DeepEqual(stored, p) {
			t.Errorf("%+v came back as %+v: %v", p, stored, err)
		}
		field.SetZero()
	}
	try(reflect.ValueOf(&p).Elem())
}
