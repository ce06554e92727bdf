package bind

import (
	"errors"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// failure is the panic that carries an error to the package's boundary.
type failure struct{ err error }

// nowhere is the location of what has no place in the text.
const nowhere int32 = -1

func catch(err *error) {
	switch caught := recover().(type) {
	case nil:
	case failure:
		*err = caught.err
	default:
		panic(caught)
	}
}

// problem is for `panic(problem(...))`, where the compiler must see that control ends.
func problem(code pgerr.Code, at int32, format string, args ...any) failure {
	return failure{pgerr.New(code, format, args...).At(at)}
}

func (f failure) hint(format string, args ...any) failure {
	return failure{pgerr.From(f.err).WithHint(format, args...)}
}

func fail(code pgerr.Code, at int32, format string, args ...any) {
	panic(problem(code, at, format, args...))
}

func unsupported(at int32, format string, args ...any) failure {
	return failure{pgerr.Unsupported(format, args...).At(at)}
}

// check fails with an error from another package, pointing it at a location.
func check(err error, at int32) {
	if err == nil {
		return
	}
	if _, known := errors.AsType[*pgerr.Error](err); known {
		err = pgerr.From(err).At(at)
	}
	panic(failure{err})
}

// inStoredText is deferred while binding stored text, whose locations mean nothing to the client.
func inStoredText() {
	switch caught := recover().(type) {
	case nil:
	case failure:
		if known, ok := errors.AsType[*pgerr.Error](caught.err); ok {
			known.Position = 0
		}
		panic(caught)
	default:
		panic(caught)
	}
}
