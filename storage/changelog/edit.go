package changelog

// cursor returns a cursor as the given edits, and then the group's, leave it.
func (w *Writer) cursor(name string, edits CursorEdits) (Cursor, bool) {
	edit, edited := edits[name]
	if !edited {
		edit, edited = w.edits[name]
	}
	switch {
	case !edited:
		return w.Cursors.Get(name)
	case edit == nil:
		return Cursor{}, false
	}
	return *edit, true
}

// Edit adds to the edits of the next commit, or refuses that. It stages nothing.
func (w *Writer) Edit(edits CursorEdits, op *CursorOp) error {
	old, found := w.cursor(op.Name, edits)
	edits[op.Name] = &op.Cursor
	switch op.Kind {
	case CursorCreate:
		if found {
			return ErrCursorExists
		}
		op.At.Position = w.head.Position + 1
		return checkPayload(op.Payload)
	case CursorMove:
		op.Log = old.Log
		return checkMove(old, found, op.At, op.Payload)
	}
	edits[op.Name] = nil
	return nil
}

// StageCursors carries out a commit's edits.
func (w *Writer) StageCursors(edits CursorEdits) {
	for name, edit := range edits {
		if old, found := w.cursor(name, nil); found {
			w.logs[old.Log].cursors--
		}
		w.edits[name] = edit
		if edit == nil {
			w.batch.Delete(cursorKey(name))
		} else {
			w.batch.Set(cursorKey(name), edit.encode())
			w.turnOn(edit.Log).cursors++
		}
	}
}

// SaveAcks adds the acknowledged cursors to the batch, except those that the group edits.
func (w *Writer) SaveAcks() { w.Cursors.saveAcks(w.batch, w.edits) }
