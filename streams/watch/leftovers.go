package watch

import (
	"encoding/binary"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/upkeep"
)

// noteSpaces has a key for each watcher that has something in storage: its ID and its space.
const noteSpaces kv.SpaceID = 14

// sweeperID is the job that erases what the last run of the server left. No object has it.
const sweeperID catalog.OID = 9140

func noteKey(id catalog.OID, space kv.SpaceID) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(nil, uint32(id)), uint64(space))
}

func noteSpace(txn *storage.Txn, id catalog.OID, space kv.SpaceID) error {
	return txn.Put(noteSpaces, noteKey(id, space), nil)
}

func erase(f *run.Frame, id catalog.OID, space kv.SpaceID) error {
	if err := upkeep.Release(f, id); err != nil {
		return err
	}
	f.Txn().RetireSpace(space, 0)
	return f.Txn().Delete(noteSpaces, noteKey(id, space))
}

func (s *service) sweep(task *follow.Task) error {
	return administer(task, func(f *run.Frame) error {
		view := f.Txn().Store().View()
		defer view.Release()
		notes := view.Scan(noteSpaces, kv.Span{}, kv.Forward)
		defer notes.Close()
		for notes.Next() {
			key := notes.Record().Key
			id, space := catalog.OID(binary.BigEndian.Uint32(key)), kv.SpaceID(binary.BigEndian.Uint64(key[4:]))
			if s.has(id) {
				continue
			}
			if err := erase(f, id, space); err != nil {
				return err
			}
		}
		return notes.Err()
	})
}

// administer runs a transaction that needs neither the client's role nor its database to exist.
func administer(task *follow.Task, work func(*run.Frame) error) error {
	worker, err := task.Engine.NewWorker(catalog.RelationalAI, catalog.BootstrapRole, nil)
	if err != nil {
		return err
	}
	defer worker.Close()
	return worker.Transact(task.Context(), storage.ReadCommitted, work)
}
