package plug

import "reflect"

// Locals is the state that features keep for one session, such as the last value of each sequence.
// Its zero value is empty, and DISCARD ALL sets it back to that.
type Locals struct{ byType map[reflect.Type]any }

// Local returns the session's one value of type T, which starts as T's zero value.
func Local[T any](session Session) *T {
	locals, key := session.Locals(), reflect.TypeFor[T]()
	value, found := locals.byType[key].(*T)
	if !found {
		if locals.byType == nil {
			locals.byType = map[reflect.Type]any{}
		}
		value = new(T)
		locals.byType[key] = value
	}
	return value
}
