package kafka

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// offsets has the next to read in each partition. One that it lacks is at zero.
type offsets map[int32]int64

// position is some offsets and the steps since, so that each record can have one at little cost.
type position struct {
	base  offsets
	steps []step
}

type step struct {
	partition int32
	next      int64
}

func (p *position) offsets() offsets {
	all := offsets{}
	maps.Copy(all, p.base)
	for _, s := range p.steps {
		all[s.partition] = s.next
	}
	return all
}

func (p *position) Reached(mark source.Position) bool {
	own := p.offsets()
	for partition, offset := range mark.(*position).offsets() {
		if own[partition] < offset {
			return false
		}
	}
	return true
}

func (p *position) String() string {
	var parts []string
	all := p.offsets()
	for _, partition := range slices.Sorted(maps.Keys(all)) {
		parts = append(parts, fmt.Sprintf("%d:%d", partition, all[partition]))
	}
	return strings.Join(parts, ",")
}

func (*topic) ParsePosition(text string) (source.Position, error) {
	parsed, err := parseOffsets(text)
	return &position{base: parsed}, err
}

func parseOffsets(text string) (offsets, error) {
	parsed := offsets{}
	for part := range strings.SplitSeq(text, ",") {
		left, right, _ := strings.Cut(strings.TrimSpace(part), ":")
		partition, badPartition := strconv.ParseUint(left, 10, 31)
		offset, badOffset := strconv.ParseUint(right, 10, 63)
		if badPartition != nil || badOffset != nil {
			return nil, pgerr.New(pgerr.InvalidTextRepresentation, `"%s" is not a partition:offset`, part)
		}
		parsed[int32(partition)] = int64(offset)
	}
	return parsed, nil
}

// Place names a record as SKIP does.
func Place(record *source.Record) string {
	return fmt.Sprintf("%d:%d", record.Partition, record.Offset)
}

// IsOneRecord reports whether a parsed position is the Place of a record.
func IsOneRecord(p source.Position) bool { return len(p.(*position).base) == 1 }
