package bulk

import (
	"hash/crc32"
	"slices"
	"unsafe"

	"github.com/freshetdb/freshet/storage/format"
)

// SectionWriter adds a section to a spill file. It keeps its first error for Finish to return.
type SectionWriter struct {
	*Section
	pending []byte
	err     error
}

// NewSectionWriter starts a section for the writes after one number, up to another.
func NewSectionWriter(file *File, after, upTo Seq) *SectionWriter {
	return &SectionWriter{Section: &Section{file: file, after: after, UpTo: upTo}}
}

// Add takes entries by key, and then newest first.
func (w *SectionWriter) Add(e Entry) {
	w.begin(e.Key)
	w.pending = appendEntryHead(w.pending, e.Seq-w.after, e.Deleted, e.RowID)
	w.pending = format.AppendBytes(format.AppendBytes(w.pending, e.Key), e.Value)
}

func (w *SectionWriter) addEncoded(key, encoded []byte) {
	w.begin(key)
	w.pending = append(w.pending, encoded...)
}

// begin makes ready for an entry.
func (w *SectionWriter) begin(key []byte) {
	if len(w.pending) >= sectionBlockBytes {
		w.flush()
	}
	if len(w.pending) == 0 {
		w.blocks = append(w.blocks, block{firstKey: slices.Clone(key)})
	}
	w.lastKey = append(w.lastKey[:0], key...)
	w.Count++
}

func (w *SectionWriter) flush() {
	const perBlock = 64
	b, size := &w.blocks[len(w.blocks)-1], len(w.pending)
	b.offset = w.file.end.Add(int64(size)) - int64(size)
	b.size, b.checksum = uint32(size), crc32.Checksum(w.pending, castagnoli)
	if w.err == nil {
		_, w.err = w.file.WriteAt(w.pending, b.offset)
	}
	w.charge(perBlock + len(b.firstKey))
	w.pending, w.largestBlock = w.pending[:0], max(w.largestBlock, size)
}

// charge counts what the section keeps off the disk.
func (w *SectionWriter) charge(bytes int) {
	if w.err == nil {
		w.err = w.file.charge(bytes)
	}
	if w.err == nil {
		w.indexBytes += bytes
	}
}

// Finish ends a section that has at least one entry.
func (w *SectionWriter) Finish() error {
	w.flush()
	w.charge(int(unsafe.Sizeof(Section{})) + len(w.lastKey))
	if w.err != nil {
		w.release()
	}
	return w.err
}
