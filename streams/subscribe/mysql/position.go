package mysql

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// The kinds of position, as they are stored. The first two are also the library's names for the servers.
const (
	mysqlFlavor   = gomysql.MySQLFlavor
	mariaDBFlavor = gomysql.MariaDBFlavor
	inFile        = "file"
)

// position is the GTIDs of all earlier transactions or, if its kind is inFile, a place in the binlog's files.
type position struct {
	kind   string
	gtids  gomysql.GTIDSet
	file   string
	offset uint32
}

func gtidPosition(flavor, set string) (position, error) {
	gtids, err := gomysql.ParseGTIDSet(flavor, strings.ReplaceAll(set, "\n", ""))
	return position{kind: flavor, gtids: gtids}, err
}

func filePosition(file, offset string) (position, error) {
	number, err := strconv.ParseUint(offset, 10, 32)
	return position{kind: inFile, file: file, offset: uint32(number)}, err
}

func parsePosition(text string) (p position, err error) {
	kind, rest, _ := strings.Cut(text, ":")
	switch colon := strings.LastIndexByte(rest, ':'); {
	case kind == mysqlFlavor || kind == mariaDBFlavor:
		p, err = gtidPosition(kind, rest)
	case kind == inFile && colon > 0:
		p, err = filePosition(rest[:colon], rest[colon+1:])
	}
	if err != nil || p.kind == "" {
		return position{}, pgerr.New(pgerr.InvalidTextRepresentation, `invalid position in a binlog: "%s"`, text).
			WithHint("Write it as the subscription's error does, such as 'mariadb:0-1-42'.")
	}
	return p, nil
}

func (p position) String() string {
	if p.kind == inFile {
		return fmt.Sprintf("%s:%s:%d", inFile, p.file, p.offset)
	}
	return p.kind + ":" + p.gtids.String()
}

func (p position) Reached(other source.Position) bool {
	switch mark := other.(position); {
	case p.kind != mark.kind:
		return false
	case p.kind == inFile:
		// The files are numbered, and the number may gain a digit.
		return cmp.Or(len(p.file)-len(mark.file), cmp.Compare(p.file, mark.file),
			cmp.Compare(p.offset, mark.offset)) >= 0
	default:
		return p.gtids.Contain(mark.gtids)
	}
}
